import type { AgentEvent, RunEnding, StreamAdapter, StreamFormat } from "../../capture/adapter.ts";
import { contentText } from "../../capture/content.ts";
import { type Json, numbers, object, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { NO_TOKENS, sizeOf, tokensSince } from "../../capture/spend/tokens.ts";
import type { Tokens } from "../../contract/usage.ts";
import { codexErrorText } from "./error.ts";
import { succeeded } from "./items.ts";
import { describeChanges, describeCodexCall } from "./tools.ts";
import { codexTokens } from "./usage.ts";

const unknownType = unlessAmong(
  "thread.started turn.started turn.completed turn.failed item.started item.updated item.completed error",
);
const unknownItem = unlessAmong(
  "agent_message reasoning command_execution file_change web_search mcp_tool_call collab_tool_call todo_list error",
);

const isItem = (record: Json): boolean => record.type === "item.started" || record.type === "item.completed";

/** `codex exec --json` */
export const codexExec: StreamFormat = {
  name: "codex-exec",
  agent: "codex",
  recognises: (record) =>
    (record.type === "thread.started" && "thread_id" in record) ||
    (record.type === "turn.started" && Object.keys(record).length === 1) ||
    (record.type === "turn.completed" && "input_tokens" in object(record.usage)) ||
    (record.type === "turn.failed" && "message" in object(record.error)) ||
    (isItem(record) && !unknownItem(object(record.item).type)),
  unknownType(record) {
    const item = isItem(record) && unknownItem(object(record.item).type);
    return item ? `item/${item}` : unknownType(record.type);
  },
  sessionOf: (record) => text(record.thread_id),
  begins: (record) => record.type === "thread.started",
  runningTotal: codexTokens,
  create,
};

function describeCall(item: Json): { tool: string; args: unknown; result?: unknown } | undefined {
  switch (item.type) {
    case "command_execution":
      return { tool: item.type, args: { command: item.command }, result: item.aggregated_output };
    case "file_change":
      return { tool: item.type, args: { changes: item.changes } };
    case "web_search":
      return { tool: item.type, args: { query: item.query, action: item.action } };
    case "mcp_tool_call": {
      const result = object(item.error).message ?? object(item.result).content;
      return { tool: `mcp__${text(item.server) ?? ""}__${text(item.tool) ?? ""}`, args: item.arguments, result };
    }
    case "collab_tool_call": {
      const args = { prompt: item.prompt, receiver_thread_ids: item.receiver_thread_ids };
      return { tool: text(item.tool) ?? item.type, args, result: item.agents_states };
    }
  }
}

function create(meter: Meter, totals: Map<unknown, Tokens>): StreamAdapter {
  let ending: RunEnding | undefined;
  let answer: string | undefined;
  let usage: Record<string, number> | undefined;
  /** Item ids count from 0 in each process, and a wrapper may start several. */
  let threads = 0;
  let threadId: unknown;
  let turns = 0;

  /** A turn states its thread's running total, and does not name the model. */
  function spend(total: Tokens): void {
    const before = totals.get(threadId) ?? NO_TOKENS;
    totals.set(threadId, total);
    const tokens = sizeOf(total) > sizeOf(before) ? tokensSince(total, before) : total;
    meter.note({ ...tokens, key: String(turns++), model: undefined });
  }

  function item(item: Json, completed: boolean): AgentEvent[] {
    const call = describeCall(item);
    const id = text(item.id);
    if (call && id) {
      const { tool, args } = call;
      const details = item.type === "file_change" ? describeChanges(item.changes) : describeCodexCall(tool, args);
      const shared = { callId: threads > 1 ? `${id}.${threads}` : id, tool, args, ...details };
      if (!completed) return [{ type: "tool_start", ...shared }];
      // A command that failed with no exit code and no output was refused, and never started.
      const isRefused = item.status === "failed" && item.exit_code === null && item.aggregated_output === "";
      const denied = item.status === "declined" || isRefused || undefined;
      return [{ type: "tool_call", ...shared, ok: succeeded(item), denied, result: contentText(call.result) }];
    }
    if (!completed) return [];
    if (item.type === "error") return notice(item);
    const said = item.type === "agent_message" ? text(item.text)?.trim() : undefined;
    answer = said || answer;
    return said ? [{ type: "chat_assistant", content: said }] : [];
  }

  return {
    read(record) {
      switch (record.type) {
        case "thread.started":
        case "turn.started":
          if (record.type === "thread.started") threads++;
          threadId = record.thread_id ?? threadId;
          ending = answer = undefined;
          return [];
        case "item.started":
        case "item.completed":
          return item(object(record.item), record.type === "item.completed");
        case "error":
          return notice(record);
        case "turn.completed":
          spend(codexTokens(record.usage));
          usage = numbers(record.usage);
          ending = { status: "succeeded", detail: answer, usage };
          return [];
        case "turn.failed": {
          const message = codexErrorText(record.error);
          ending = { status: "failed", detail: message, usage };
          return [{ type: "engine_error", message }];
        }
        default:
          return [];
      }
    },
    release: () => [],
    ending: () => ending,
  };
}

/** Warnings and reconnects arrive as errors too. Only a failed turn is the engine's. */
const notice = (error: Json): AgentEvent[] =>
  text(error.message) ? [{ type: "system", content: codexErrorText(error) }] : [];
