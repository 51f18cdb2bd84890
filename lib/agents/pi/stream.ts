import {
  type AgentEvent,
  INTERRUPTED,
  type RunEnding,
  type StreamAdapter,
  type StreamFormat,
} from "../../capture/adapter.ts";
import { contentText, spokenText } from "../../capture/content.ts";
import { addCounts, amount, type Json, numbers, object, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { describePiCall, errorIn, isHeader, requestIn } from "./messages.ts";

const unknownType = unlessAmong(`
  session agent_start agent_end agent_settled turn_start turn_end message_start message_update message_end queue_update
  tool_execution_start tool_execution_update tool_execution_end auto_retry_start auto_retry_end entry_appended
  compaction_start compaction_end auto_compaction_start auto_compaction_end session_info_changed thinking_level_changed`);

/** `pi --mode json` */
export const piStream: StreamFormat = {
  name: "pi",
  agent: "pi",
  recognises: (record) =>
    (record.type === "agent_start" && Object.keys(record).length === 1) ||
    (record.type === "tool_execution_start" && "toolCallId" in record) ||
    isHeader(record),
  unknownType: (record) => unknownType(record.type),
  sessionOf: (record) => (record.type === "session" ? text(record.id) : undefined),
  begins: (record) => record.type === "session",
  create,
};

function toolEvent(record: Json, folder: string | undefined): AgentEvent[] {
  const callId = text(record.toolCallId);
  const tool = text(record.toolName);
  if (!callId) return [];
  if (record.type === "tool_execution_start")
    return [
      {
        type: "tool_start",
        callId,
        tool: tool ?? "unknown",
        args: record.args,
        ...describePiCall(tool, record.args, folder),
      },
    ];
  const result = contentText(object(record.result).content ?? record.result);
  const ok = typeof record.isError === "boolean" ? !record.isError : null;
  return [{ type: "tool_call", callId, tool, ok, result, durationMs: amount(record.durationMs) }];
}

function create(meter: Meter): StreamAdapter {
  let folder: string | undefined;
  let requests = 0;
  /** The model in use. It writes the summaries too, which do not name it. */
  let current: Json = {};
  let ending: RunEnding | undefined;
  /** What the last assistant message would make of the attempt. */
  let attempt: RunEnding | undefined;
  /** An attempt's error, until it is known whether Pi tries again. */
  let held: string | undefined;
  let usage: Record<string, number> | undefined;
  let compacting = false;
  /** Pi has said that it will not try again, though it still does if it can compact the context. */
  let hasGivenUp = false;

  function release(): AgentEvent[] {
    if (compacting) return [];
    const message = held;
    held = undefined;
    if (message === undefined) return [];
    ending = { status: "failed", detail: message };
    return [{ type: "engine_error", message }];
  }

  function spend(spender: Json): void {
    if (spender.usage) meter.note({ ...requestIn(spender), key: String(requests++) });
  }

  function message(message: Json): AgentEvent[] {
    const said = spokenText(message);
    if (message.role === "user") return said ? [{ type: "command", content: said }] : [];
    spend(message);
    if (message.role !== "assistant") return [];
    current = { model: message.model, provider: message.provider };
    const spent = object(message.usage);
    usage = addCounts(usage, { ...numbers(spent), ...numbers({ cost: object(spent.cost).total }) });
    held = errorIn(message);
    if (held) attempt = { status: "failed", detail: held };
    else attempt = message.stopReason === "aborted" ? INTERRUPTED : { status: "succeeded", detail: said || undefined };
    return said && !held ? [{ type: "chat_assistant", content: said }] : [];
  }

  return {
    read(record) {
      switch (record.type) {
        case "session":
          folder = text(record.cwd);
          return [];
        case "message_end":
          return message(object(record.message));
        case "tool_execution_start":
        case "tool_execution_end":
          return toolEvent(record, folder);
        case "agent_start":
        case "auto_retry_start": {
          const earlier = hasGivenUp && record.type === "agent_start" ? release() : [];
          ending = attempt = held = undefined;
          hasGivenUp = false;
          return earlier;
        }
        case "agent_end":
          if (record.willRetry === true) attempt = held = undefined;
          ending = attempt;
          hasGivenUp = record.willRetry === false;
          return [];
        case "compaction_start":
        case "auto_compaction_start":
          compacting = true;
          return [];
        case "compaction_end":
        case "auto_compaction_end":
          compacting = false;
          spend({ ...current, ...object(record.result) });
          if (record.willRetry === true) ending = attempt = held = undefined;
          return release();
        case "auto_retry_end":
          return release();
        case "agent_settled":
          if (record.aborted === true) ending = INTERRUPTED;
          return release();
        default:
          return [];
      }
    },
    release,
    ending: () => ending && { ...ending, usage },
  };
}
