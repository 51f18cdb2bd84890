import { CUT_OFF, INTERRUPTED, type RunEnding } from "../../capture/adapter.ts";
import { contentText, mediaNote, spokenText } from "../../capture/content.ts";
import { type Json, object, objects, serialise, text, time } from "../../capture/json.ts";
import { statIfThere } from "../../capture/sessions/json-lines.ts";
import type { SessionReader, SessionRef } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { tokenCount, tokensWithCache } from "../../capture/spend/tokens.ts";
import { digest } from "../../contract/digest.ts";
import { describeQwenCall, isRefusal } from "./tools.ts";

const BACKGROUND_PENDING: RunEnding = { ...CUT_OFF, detail: "The recording stops while background work is pending" };
/** An answer and its calls are one record, and a refused request is not tried again, so little can follow either. */
const SETTLES_MS = 10_000;
const REFUSED = new Set<unknown>([401, 402, 403, 404]);
const USER_SHELL = "I ran the following shell command:\n```";

/** Nothing marks the end of a turn, so each ending is a guess. */
export function qwenSession(log: TurnLog, ref: SessionRef | undefined): SessionReader {
  /** How many subagents this turn has left running, and the answer that it gave meanwhile. */
  let background = 0;
  let answer: RunEnding | undefined;

  function user(id: string, record: Json, content: string): void {
    const isTyped = (record.provenance ?? "real_user") === "real_user" && record.subtype !== "notification";
    if (record.subtype === "notification") background = Math.max(background - 1, 0);
    if (content.startsWith(USER_SHELL)) return;
    if (!log.runId || (isTyped && record.subtype !== "mid_turn_user_message")) {
      if (answer) log.guess(answer);
      // Only a process with a terminal interface writes this file.
      log.about.interactive = ref && !!statIfThere(ref.path.replace(/\.jsonl$/, ".runtime.json"));
      background = 0;
      log.open(id);
    }
    answer = undefined;
    if (content) log.add({ type: isTyped ? "command" : "system", content });
    log.guess(CUT_OFF);
  }

  function assistant(id: string, parts: Json[], said: string): void {
    if (!log.runId) log.open(id);
    if (said) log.add({ type: "chat_assistant", content: said });
    const calls = objects(parts.map(({ functionCall }) => functionCall));
    for (const { id, name, args } of calls) {
      const [callId, tool] = [text(id), text(name)];
      if (!callId) continue;
      log.add({
        type: "tool_start",
        callId,
        tool: tool ?? "unknown",
        args,
        ...describeQwenCall(tool, args, log.about.cwd),
      });
      if (tool === "agent" || tool === "task") log.launch({ callId });
    }
    const ending: RunEnding = said && calls.length === 0 ? { status: "succeeded", detail: said } : CUT_OFF;
    answer = background > 0 && ending !== CUT_OFF ? ending : undefined;
    log.about.settlesMs = SETTLES_MS;
    log.guess(answer ? BACKGROUND_PENDING : ending);
  }

  function results(parts: Json[], { status, resultDisplay }: Json): void {
    const { exitCode, type, status: taskStatus } = object(resultDisplay);
    if (type === "task_execution" && taskStatus === "background") background++;
    for (const { id, response, parts: attached } of objects(parts.map(({ functionResponse }) => functionResponse))) {
      const { output, error } = object(response);
      const media = objects(objects(attached).map(({ inlineData }) => inlineData));
      const result = [
        contentText(output ?? error),
        ...media.map((each) => mediaNote(text(each.mimeType) ?? "file", each)),
      ].join("\n");
      // A subagent's results have no status, and some exit codes other than 0 have that of a success.
      const printedExit = /\nExit Code: (-?\d+)\nSignal: .*\nProcess Group PGID: .*$/.exec(result.slice(-200))?.[1];
      const ok =
        error === undefined && (status ?? "success") === "success" && Number(exitCode ?? printedExit ?? 0) === 0;
      const callId = text(id);
      if (callId) log.add({ type: "tool_call", callId, ok, denied: error ? isRefusal(result) : undefined, result });
    }
    log.guess(status === "cancelled" ? INTERRUPTED : CUT_OFF);
  }

  /** These have every request, a subagent's and a side query's too, so the replies' own counts are not read. */
  function telemetry(id: string, event: Json): void {
    const name = event["event.name"];
    if (name === "qwen-code.api_response") {
      const { input_token_count: input, cached_content_token_count: cached } = event;
      // Providers differ on whether the output includes thought. The total does.
      const output = Math.max(
        tokenCount(event.output_token_count),
        tokenCount(event.total_token_count) - tokenCount(input),
      );
      log.spend({ ...tokensWithCache({ input, cached, output }), key: id, model: text(event.model) });
    }
    const isAnswered = answer || log.ending?.status === "succeeded";
    if (name !== "qwen-code.api_error" || event.subagent_name || isAnswered) return;
    const message = text(event.error_message) ?? text(event.error) ?? "API error";
    log.about.settlesMs = REFUSED.has(event.status_code) ? SETTLES_MS : undefined;
    log.guess({ status: "failed", detail: message }, { type: "engine_error", message });
  }

  return {
    read(record) {
      if (record.forkedFrom) return void log.copied++;
      const id = text(record.uuid) ?? digest([serialise(record)]);
      const [sessionId, agentId] = [text(record.sessionId), text(record.agentId)];
      log.at = time(record.timestamp);
      // A subagent's file states its parent's session, whose runs it must not cut into.
      log.about.sessionId ??= sessionId && agentId ? `${sessionId}.agent-${agentId}` : sessionId;
      log.about.cwd = text(record.cwd) ?? log.about.cwd;
      log.about.branch = text(record.gitBranch) ?? log.about.branch;
      const parts = objects(object(record.message).parts).filter(({ thought }) => !thought);
      const said = spokenText({ content: parts });
      if (record.type === "user") user(id, record, said);
      if (record.type === "assistant") assistant(id, parts, said);
      if (record.type === "tool_result") results(parts, object(record.toolCallResult));
      if (record.subtype === "ui_telemetry") telemetry(id, object(object(record.systemPayload).uiEvent));
    },
  };
}
