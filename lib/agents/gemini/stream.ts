import type { AgentEvent, RunEnding, StreamAdapter, StreamFormat } from "../../capture/adapter.ts";
import { contentText } from "../../capture/content.ts";
import { type Json, numbers, object, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { tokenCount, tokensWithCache } from "../../capture/spend/tokens.ts";
import { SHELL_TOOL, streamedOk } from "./shell.ts";
import { describeGeminiCall, isRefusal } from "./tools.ts";

const unknownType = unlessAmong("init message tool_use tool_result error result");

/** `gemini --output-format stream-json` */
export const geminiStream: StreamFormat = {
  name: "gemini-stream",
  agent: "gemini",
  recognises: (record) =>
    "timestamp" in record &&
    ((record.type === "init" && "session_id" in record && "model" in record) ||
      (record.type === "tool_use" && "tool_id" in record && "tool_name" in record)),
  unknownType: (record) => unknownType(record.type),
  sessionOf: (record) => (record.type === "init" ? text(record.session_id) : undefined),
  begins: (record) => record.type === "init",
  create,
};

function create(meter: Meter): StreamAdapter {
  let ending: RunEnding | undefined;
  let model: string | undefined;
  /** The reply so far. It comes in pieces. */
  let pieces = "";
  let answer: string | undefined;
  let lastError: string | undefined;
  const commands = new Set<string>();

  function said(): AgentEvent[] {
    const content = pieces.trim();
    pieces = "";
    answer = content || answer;
    return content ? [{ type: "chat_assistant", content }] : [];
  }

  function call(record: Json, callId: string): AgentEvent {
    if (record.type === "tool_use") {
      if (record.tool_name === SHELL_TOOL) commands.add(callId);
      const [tool, args] = [text(record.tool_name), record.parameters];
      return { type: "tool_start", callId, tool: tool ?? "unknown", args, ...describeGeminiCall(tool, args) };
    }
    const result = contentText(record.output ?? object(record.error).message);
    const ok = record.status === "success" && (commands.delete(callId) ? streamedOk(result) : true);
    return { type: "tool_call", callId, ok, denied: isRefusal(text(object(record.error).message)), result };
  }

  function result(record: Json): AgentEvent[] {
    const stats = object(record.stats);
    for (const [name, value] of stats.models ? Object.entries(object(stats.models)) : [[model, stats] as const]) {
      const { input_tokens: input, cached, output_tokens, total_tokens } = object(value);
      // Only the total has the tokens spent on thought.
      const output = Math.max(tokenCount(output_tokens), tokenCount(total_tokens) - tokenCount(input));
      meter.state(name, tokensWithCache({ input, cached, output }));
    }
    const usage = numbers(stats);
    const error = object(record.error);
    const message = text(error.message) ?? lastError ?? "The turn failed";
    if (record.status === "success") ending = { status: "succeeded", detail: answer, usage };
    else ending = { status: error.type === "FatalCancellationError" ? "cancelled" : "failed", detail: message, usage };
    // A run that used up its turns failed, but its engine did not.
    const isEngines = ending.status === "failed" && error.type !== "FatalTurnLimitedError";
    return isEngines ? [{ type: "engine_error", message }] : [];
  }

  function read(record: Json): AgentEvent[] {
    const callId = text(record.tool_id);
    if (callId && (record.type === "tool_use" || record.type === "tool_result")) return [call(record, callId)];
    if (record.type === "result") return result(record);
    if (record.type === "init") {
      model = text(record.model);
      ending = answer = lastError = undefined;
    }
    const content = text(record.type === "error" ? record.message : record.type === "message" && record.content);
    if (content && record.type === "error") lastError = content;
    return content ? [{ type: record.type === "error" ? "system" : "command", content }] : [];
  }

  return {
    read(record) {
      if (record.type !== "message" || record.role !== "assistant") return [...said(), ...read(record)];
      pieces += text(record.content) ?? "";
      return [];
    },
    release: said,
    ending: () => ending,
  };
}
