import type { AgentEvent, RunEnding, StreamAdapter, StreamFormat } from "../../capture/adapter.ts";
import { contentText, spokenText } from "../../capture/content.ts";
import { type Json, numbers, object, objects, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { tokensWithCache } from "../../capture/spend/tokens.ts";
import type { Tokens } from "../../contract/usage.ts";
import { describeQwenCall, isRefusal } from "./tools.ts";

const unknownType = unlessAmong("system assistant user result stream_event control_request control_response");

const isInit = (record: Json): boolean => record.subtype === "init" && "qwen_code_version" in record;

/** `qwen --output-format stream-json`. Only its first record tells it from Claude Code's. */
export const qwenStream: StreamFormat = {
  name: "qwen-stream",
  agent: "qwen",
  recognises: isInit,
  unknownType: (record) => unknownType(record.type),
  sessionOf: (record) => text(record.session_id),
  begins: isInit,
  create,
};

/** The fields have Anthropic's names, but the input includes the cache. */
function tokensIn(usage: unknown): Tokens {
  const { input_tokens: input, cache_read_input_tokens: cached, output_tokens: output } = object(usage);
  return tokensWithCache({ input, cached, output });
}

function create(meter: Meter): StreamAdapter {
  let ending: RunEnding | undefined;
  let model: string | undefined;
  let folder: string | undefined;
  let requests = 0;

  function call(block: Json, parentCallId: string | undefined): AgentEvent[] {
    const callId = text(block.id ?? block.tool_use_id);
    if (callId && block.type === "tool_use") {
      const [tool, args] = [text(block.name), block.input];
      return [
        {
          type: "tool_start",
          callId,
          parentCallId,
          tool: tool ?? "unknown",
          args,
          ...describeQwenCall(tool, args, folder),
        },
      ];
    }
    if (!callId || block.type !== "tool_result") return [];
    const [ok, result] = [block.is_error !== true, contentText(block.content)];
    return [{ type: "tool_call", callId, parentCallId, ok, denied: ok ? undefined : isRefusal(result), result }];
  }

  function result(record: Json): AgentEvent[] {
    const usage = numbers(record.usage);
    const message = text(object(record.error).message) ?? text(record.subtype) ?? "The turn failed";
    const hasFailed = record.is_error === true || record.subtype !== "success";
    ending = hasFailed
      ? { status: "failed", detail: message, usage }
      : { status: "succeeded", detail: text(record.result), usage };
    // A run that used up its turns failed, but its engine did not.
    return hasFailed && record.subtype !== "error_max_turns" ? [{ type: "engine_error", message }] : [];
  }

  return {
    read(record) {
      if (isInit(record)) [model, folder] = [text(record.model), text(record.cwd)];
      if (record.type === "result") return result(record);
      const message = object(record.message);
      const parentCallId = text(record.parent_tool_use_id);
      const calls = objects(message.content).flatMap((block) => call(block, parentCallId));
      if (record.type !== "assistant") return calls;
      meter.note({
        ...tokensIn(message.usage),
        key: text(message.id) ?? String(requests++),
        model: text(message.model) ?? model,
      });
      if (parentCallId) return calls;
      ending = undefined;
      const said = spokenText(message);
      // An error is printed as the model's words, and again in the result.
      return said && !said.startsWith("[API Error: ") ? [{ type: "chat_assistant", content: said }, ...calls] : calls;
    },
    release: () => [],
    ending: () => ending,
  };
}
