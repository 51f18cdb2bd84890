import {
  type AgentEvent,
  INTERRUPTED,
  type RunEnding,
  type StreamAdapter,
  type StreamFormat,
} from "../../capture/adapter.ts";
import { spokenText } from "../../capture/content.ts";
import { isObject, type Json, numbers, object, text, time } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { claudeError, DEFERRED, isInterrupt, isMessage, toolEvents } from "./messages.ts";
import { streamSpend } from "./usage.ts";

const SYSTEM_SUBTYPES = /^(?:init|status|api_retry|compact_boundary|hook_(?:started|response)|task_[a-z]+)$/;

const unknownType = unlessAmong(`
  system assistant user result stream_event rate_limit_event tool_progress tool_use_summary auth_status keep_alive
  control_request control_response control_cancel_request prompt_suggestion`);

/** Other programs print objects with a `type` and a `session_id` too, so each type must have its own shape. */
function hasShape(record: Json): boolean {
  const message = object(record.message);
  const subtype = text(record.subtype) ?? "";
  if (isMessage(record)) return message.role === record.type && "content" in message;
  if (record.type === "system") return SYSTEM_SUBTYPES.test(subtype);
  if (record.type === "result")
    return /^(?:success|error_\w+)$/.test(subtype) && ("result" in record || "is_error" in record);
  return record.type === "stream_event" ? isObject(record.event) : isObject(record.rate_limit_info);
}

/** `claude -p --output-format stream-json --verbose`. An agent that imitates it has `permission_mode` in its `init`. */
export const claudeStream: StreamFormat = {
  name: "claude-stream",
  agent: "claude",
  recognises: (record) =>
    hasShape(record) &&
    !("sessionId" in record || "parentUuid" in record || "permission_mode" in record) &&
    ("session_id" in record || "parent_tool_use_id" in record || (record.subtype === "init" && "tools" in record)),
  unknownType: (record) => unknownType(record.type),
  sessionOf: (record) => text(record.session_id),
  begins: (record, sessionId) =>
    record.type === "system" && !!sessionId && (record.session_id ?? sessionId) !== sessionId,
  create,
};

function create(meter: Meter): StreamAdapter {
  const spend = streamSpend(meter);
  /** What each background subagent was asked to do. */
  const subagents = new Map<unknown, string>();
  let ending: RunEnding | undefined;
  /** The error that the engine has not recovered from. */
  let reported: string | undefined;
  /** A refusal by the usage limit. Its message follows in another record. */
  let limit: { resetsAt: number | undefined } | undefined;

  function fail(message: string, code?: unknown): AgentEvent[] {
    const error = { ...claudeError(message, code), ...(limit && { ...limit, class: "usage_limit" as const }) };
    const isNew = message !== reported;
    limit = undefined;
    reported = message;
    ending = { status: "failed", detail: message };
    return isNew ? [error] : [];
  }

  function assistant(record: Json): AgentEvent[] {
    const said = spokenText(object(record.message));
    const code = text(record.error);
    // Claude Code carries on by itself after a reply that was too long.
    if (code) return code === "max_output_tokens" ? [] : fail(said || code, code);
    ending = reported = limit = undefined;
    return [...(said ? [{ type: "chat_assistant", content: said } as const] : []), ...toolEvents(record)];
  }

  function user(record: Json): AgentEvent[] {
    const said = spokenText(object(record.message));
    if (isInterrupt(said)) ending = INTERRUPTED;
    else if (said && record.isReplay === true) return [{ type: "command", content: said }];
    return toolEvents(record);
  }

  function result(record: Json): AgentEvent[] {
    const usage = { ...numbers(record.usage), ...numbers({ total_cost_usd: record.total_cost_usd }) };
    const subtype = text(record.subtype) ?? "success";
    const errors = Array.isArray(record.errors) ? record.errors.flatMap((error) => text(error) ?? []) : [];
    const detail = text(record.result) ?? text(errors.join("\n"));
    let events: AgentEvent[] = [];
    let stated: RunEnding = { status: "failed", detail: detail ?? subtype };
    if (text(record.terminal_reason)?.startsWith("aborted")) stated = INTERRUPTED;
    else if ([record.terminal_reason, record.stop_reason].includes("tool_deferred")) stated = DEFERRED;
    else if (record.terminal_reason === "hook_stopped")
      stated = { status: "cancelled", detail: "A hook stopped the turn" };
    else if (subtype === "success" && record.is_error !== true) stated = { status: "succeeded", detail };
    // A run that used up its turns or budget failed, but its engine did not.
    else if (!subtype.startsWith("error_max_")) events = fail(detail?.trim() ?? reported ?? subtype);
    limit = undefined;
    ending = { ...stated, usage };
    return events;
  }

  /** The result can say success although a subagent was stopped before it had finished. */
  function task(record: Json): AgentEvent[] {
    if (record.subtype === "task_started" && record.task_type !== "local_bash") {
      subagents.set(record.task_id, text(record.description) ?? "no description");
    }
    const status = text(object(record.patch).status);
    const description = subagents.get(record.task_id);
    if (!description || (status !== "killed" && status !== "failed")) return [];
    return [
      {
        type: "system",
        content: `A subagent ${status === "killed" ? "was killed" : "failed"} before it finished: ${description}`,
      },
    ];
  }

  return {
    read(record) {
      spend(record);
      if (record.subtype === "task_started" || record.subtype === "task_updated") return task(record);
      // A subagent's prose and errors reach the main agent as a call's result.
      if (text(record.parent_tool_use_id)) return toolEvents(record);
      if (record.type === "assistant") return assistant(record);
      if (record.type === "user") return user(record);
      if (record.type === "result") return result(record);
      if (record.type === "system" && record.subtype === "init") ending = undefined;
      const { status, isUsingOverage, resetsAt } = object(record.rate_limit_info);
      if (status === "rejected" && isUsingOverage !== true) limit = { resetsAt: time(resetsAt) };
      return [];
    },
    release: () => (limit ? fail("Claude Code's usage limit is reached") : []),
    ending: () => ending,
  };
}
