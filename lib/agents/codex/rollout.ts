import { CUT_OFF, INTERRUPTED } from "../../capture/adapter.ts";
import { spokenText } from "../../capture/content.ts";
import { type Json, object, objects, serialise, text, time } from "../../capture/json.ts";
import type { SessionReader, SessionRef } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { digest } from "../../contract/digest.ts";
import { classifyError } from "../../contract/error-class.ts";
import { Calls } from "./calls.ts";
import { codexErrorText, fullWindowsResetAt } from "./error.ts";
import { copyFinder } from "./threads.ts";
import { isInteractive } from "./tools.ts";
import { requestFinder } from "./usage.ts";

const CALL_ITEM = /_(?:call|output)$/;

/** The oldest files have a bare header, and then bare items. */
export const isBareHeader = (record: Json): boolean =>
  "instructions" in record && "id" in record && "timestamp" in record;

/** Codex hands the model its context as messages from the user. */
function isContext(said: string): boolean {
  const tag = /^<([a-z]+[_ ][a-z_ ]+|skill)>/.exec(said)?.[1];
  return tag ? said.endsWith(`</${tag}>`) : said.startsWith("# AGENTS.md instructions");
}

const isUserShell = (payload: Json): boolean =>
  [payload.source, object(payload.item).source].includes("user_shell") ||
  (payload.role === "user" && spokenText(payload).startsWith("<user_shell_command>"));

function spoken(item: Json): string {
  if (item.type !== "message" || (item.role !== "user" && item.role !== "assistant")) return "";
  const isOwn = (part: Json): boolean => item.role !== "user" || !isContext(text(part.text)?.trim() ?? "");
  return spokenText({ content: objects(item.content).filter(isOwn) });
}

export function codexRollout(log: TurnLog, ref: SessionRef | undefined): SessionReader {
  const calls = new Calls(log);
  const requestIn = requestFinder();
  let isCopy: ((record: Json) => boolean) | undefined;
  let provider: string | undefined;
  let resetsAt: number | undefined;
  let marksTurns = false;
  /** An error that older versions record apart from the end of its turn. */
  let lastError: unknown;
  /** The user ran a `!` command in this turn. Codex makes a turn of one, though it asks no model. */
  let ranUserShell = false;

  function header(meta: Json): void {
    const git = object(meta.git);
    const about = {
      sessionId: text(meta.id),
      cwd: text(meta.cwd),
      interactive: isInteractive(meta.originator) && meta.source !== "exec",
    };
    Object.assign(log.about, { ...about, remote: text(git.repository_url), branch: text(git.branch) });
    isCopy = copyFinder(meta, ref?.path);
  }

  function open(record: Json, turnId?: unknown): void {
    calls.flush();
    lastError = undefined;
    ranUserShell = false;
    resetsAt = undefined;
    const runId = text(turnId) ?? digest([log.runId ?? "", serialise(record)]);
    log.open(runId);
  }

  function end(payload: Json): void {
    calls.flush();
    if (ranUserShell && log.discard()) return;
    const answer = text(payload.last_agent_message);
    const error = payload.error ?? (answer ? undefined : lastError);
    const message = codexErrorText(error);
    if (payload.type === "turn_aborted") log.finish(INTERRUPTED);
    else if (error)
      log.finish(
        { status: "failed", detail: message },
        { type: "engine_error", message, resetsAt: classifyError(message) === "usage_limit" ? resetsAt : undefined },
      );
    else log.finish({ status: "succeeded", detail: answer });
  }

  function event(record: Json, payload: Json): void {
    if (payload.type === "task_started") {
      marksTurns = true;
      open(record, payload.turn_id);
    } else if (payload.type === "task_complete" || payload.type === "turn_aborted") end(payload);
    else if (payload.type === "error") lastError = payload;
    else calls.readEvent(payload.type === "item_completed" ? object(payload.item) : payload);
  }

  function item(record: Json, item: Json): void {
    const content = spoken(item);
    if (!content && !CALL_ITEM.test(text(item.type) ?? "")) return;
    const isPrompt = item.role === "user";
    if (!log.runId || (isPrompt && !marksTurns)) open(record);
    if (content) calls.release();
    if (content) log.add({ type: isPrompt ? "command" : "chat_assistant", content });
    else calls.read(item);
    // With no turn marks, an answer that nothing follows is the only sign of a turn's end.
    if (!marksTurns && log.isOpen) log.guess(content && !isPrompt ? { status: "succeeded", detail: content } : CUT_OFF);
  }

  return {
    read(record) {
      const payload = object(record.payload);
      log.at = time(record.timestamp);
      if (record.type === "session_meta" || isBareHeader(record)) {
        if (!isCopy) header(record.type ? payload : record);
        provider ??= text(payload.model_provider);
        return;
      }
      ranUserShell ||= isUserShell(payload);
      const request = requestIn(record, log.about.sessionId);
      if (record.type === "turn_context") log.about.cwd = text(payload.cwd) ?? log.about.cwd;
      if (payload.rate_limits) resetsAt = fullWindowsResetAt(object(payload.rate_limits));
      if (isCopy?.(record)) log.copied++;
      else if (request) log.spend({ ...request, provider });
      else if (record.type === "event_msg") event(record, payload);
      else item(record, record.type === "response_item" ? payload : record);
    },
    caughtUp: () => calls.release(),
    end() {
      calls.flush();
      if (ranUserShell) log.discard();
    },
  };
}
