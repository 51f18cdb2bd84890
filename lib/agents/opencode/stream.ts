import type { AgentEvent, RunEnding, StreamAdapter, StreamFormat } from "../../capture/adapter.ts";
import { isObject, type Json, object, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import type { Meter } from "../../capture/spend/meter.ts";
import { endsTurn, failure, isOverflow, REJECTED, requestIn, toolEvents, wasRejected } from "./parts.ts";

const unknownType = unlessAmong("step_start step_finish text reasoning tool_use error");

/** `opencode run --format json` */
export const opencodeStream: StreamFormat = {
  name: "opencode-stream",
  agent: "opencode",
  recognises: (record) =>
    !unknownType(record.type) && "sessionID" in record && (isObject(record.part) || "name" in object(record.error)),
  unknownType: (record) => unknownType(record.type),
  sessionOf: (record) => text(record.sessionID),
  begins: (record, sessionId) => !!sessionId && (record.sessionID ?? sessionId) !== sessionId,
  create,
};

function create(meter: Meter): StreamAdapter {
  let ending: RunEnding | undefined;
  let answer: string | undefined;
  /** A full context is an error only if no further step follows. */
  let held: AgentEvent[] = [];
  let steps = 0;

  function fail(error: unknown): AgentEvent[] {
    const wasTold = ending?.status === "failed";
    [ending, ...held] = failure(error);
    return isOverflow(error) ? [] : held.splice(0).filter(() => !wasTold);
  }

  function finish(part: Json): void {
    meter.note({ ...requestIn(part), key: text(part.id) ?? String(steps++) });
    if (endsTurn(part.reason)) ending ??= { status: "succeeded", detail: answer };
  }

  return {
    read(record) {
      const part = object(record.part);
      if (record.type === "error") return fail(record.error);
      if (record.type === "tool_use") {
        if (wasRejected(part)) ending = REJECTED;
        return toolEvents(part);
      }
      if (record.type === "step_finish") finish(part);
      if (record.type === "step_start") {
        ending = answer = undefined;
        held = [];
      }
      const said = record.type === "text" && text(part.text)?.trim();
      answer = said || answer;
      return said ? [{ type: "chat_assistant", content: said }] : [];
    },
    release: () => held.splice(0),
    ending: () => ending,
  };
}
