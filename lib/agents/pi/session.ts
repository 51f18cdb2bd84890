import { homedir } from "node:os";
import { join } from "node:path";
import { CUT_OFF, INTERRUPTED, type RunEnding } from "../../capture/adapter.ts";
import { contentText, spokenText } from "../../capture/content.ts";
import { type Json, object, objects, serialise, text, time } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { SessionReader, SessionStore } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { digest } from "../../contract/digest.ts";
import { classifyError } from "../../contract/error-class.ts";
import { describePiCall, errorIn, isHeader, requestIn } from "./messages.ts";

/** Pi tries again after a provider's passing fault, and compacts a full context. It gives up on a refusal. */
const isFinal = (error: string): boolean =>
  /^40[0-4]\b/.test(error) &&
  !["context_overflow", "rate_limit", "overloaded", "network", "timeout"].includes(classifyError(error));

const unknownType = unlessAmong(`
  session message model_change thinking_level_change compaction branch_summary custom custom_message label session_info`);

const unknownRole = unlessAmong("user assistant toolResult system bashExecution custom hookMessage");

/** `~/.pi/agent/sessions/<folder>/<time>_<session>.jsonl` */
export const piSessions: SessionStore = {
  name: "pi-session",
  recognises: (record) =>
    isHeader(record) ||
    (record.type === "model_change" && "modelId" in record) ||
    (record.type === "message" && "timestamp" in record && "role" in object(record.message)),
  unknownType(record) {
    const role = record.type === "message" && unknownRole(object(record.message).role);
    return role ? `message/${role}` : unknownType(record.type);
  },
  create,
  roots: (env) => [
    env.PI_CODING_AGENT_SESSION_DIR ||
      join(env.PI_CODING_AGENT_DIR || join(env.HOME || homedir(), ".pi", "agent"), "sessions"),
  ],
  depth: 1,
  files: /\.jsonl$/,
};

function create(log: TurnLog): SessionReader {
  /** A fork begins with entries that are older than itself. */
  let forkedAt: number | undefined;
  let lastResultAt: number | undefined;
  /** The model in use. It writes the summaries too, which do not name it. */
  let current: Json = {};

  function prompt(id: string, message: Json): void {
    // What was typed while a tool ran steers the same turn.
    const steers = log.isOpen && (time(message.timestamp) ?? Number.NaN) <= (lastResultAt ?? Number.NaN);
    if (!steers) log.open(id);
    const content = spokenText(message);
    if (content) log.add({ type: "command", content });
  }

  function reply(id: string, message: Json): void {
    if (!log.isOpen) log.open(id);
    const said = spokenText(message);
    const error = errorIn(message);
    const wasCut = error !== undefined || message.stopReason === "aborted";
    if (said && !error) log.add({ type: "chat_assistant", content: said });
    const calls = wasCut ? [] : objects(message.content).filter(({ type }) => type === "toolCall");
    for (const call of calls) {
      const callId = text(call.id);
      const [tool, args] = [text(call.name), call.arguments];
      if (callId)
        log.add({
          type: "tool_start",
          callId,
          tool: tool ?? "unknown",
          args,
          ...describePiCall(tool, args, log.about.cwd),
        });
    }
    log.spend({ ...requestIn(message), key: id });
    current = { model: message.model, provider: message.provider };

    const answer: RunEnding = { status: "succeeded", detail: said || undefined };
    if (error)
      log[isFinal(error) ? "finish" : "guess"](
        { status: "failed", detail: error },
        { type: "engine_error", message: error },
      );
    else if (wasCut) log.finish(INTERRUPTED);
    else if (calls.length > 0 || message.stopReason === "toolUse") log.guess(CUT_OFF);
    else log[message.stopReason ? "finish" : "guess"](answer);
  }

  function result(id: string, message: Json): void {
    // A tool that asks a model itself reports what it spent.
    if (message.usage) log.spend({ ...requestIn(message), key: id });
    const callId = text(message.toolCallId);
    const ok = typeof message.isError === "boolean" ? !message.isError : null;
    const tool = text(message.toolName);
    if (callId) log.add({ type: "tool_call", callId, tool, ok, result: contentText(message.content) });
  }

  return {
    read(record) {
      log.at = time(record.timestamp);
      if (isHeader(record) && !log.about.sessionId) {
        Object.assign(log.about, { sessionId: text(record.id), cwd: text(record.cwd) });
        forkedAt = record.parentSession || record.branchedFrom ? log.at : undefined;
      }
      const isSummary = record.type === "compaction" || record.type === "branch_summary";
      if (record.type === "model_change") current = { model: record.modelId, provider: record.provider };
      if (record.type !== "message" && !isSummary) return;
      if (forkedAt && log.at && log.at < forkedAt) return void log.copied++;
      const message = object(record.message);
      const id = text(record.id) ?? digest([serialise(record)]);
      if (isSummary) return record.usage ? log.spend({ ...requestIn({ ...current, ...record }), key: id }) : undefined;
      if (message.role === "user") prompt(id, message);
      if (message.role === "assistant") reply(id, message);
      if (message.role === "toolResult") result(id, message);
      if (message.role !== "user") lastResultAt = message.role === "toolResult" ? log.at : undefined;
    },
  };
}
