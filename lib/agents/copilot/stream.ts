import type { AgentEvent, RunEnding, StreamAdapter, StreamFormat } from "../../capture/adapter.ts";
import { isObject, type Json, numbers, text, time } from "../../capture/json.ts";
import { CopilotEvents, unknownType } from "./events.ts";

const isResult = (record: Json): boolean => record.type === "result" && "sessionId" in record && "exitCode" in record;

/** `copilot -p --output-format json`. It has no tokens. */
export const copilotStream: StreamFormat = {
  name: "copilot-stream",
  agent: "copilot",
  recognises: (record) =>
    isResult(record) ||
    (record.ephemeral === true && isObject(record.data) && /^session\.\w+$/.test(text(record.type) ?? "")),
  unknownType,
  sessionOf: (record) => (isResult(record) ? text(record.sessionId) : undefined),
  namesSessionLast: true,
  begins: (_record, sessionId) => sessionId !== undefined,
  create,
};

function create(): StreamAdapter {
  const events = new CopilotEvents();
  let result: Json | undefined;

  function release(): AgentEvent[] {
    const { error } = events;
    events.error = undefined;
    return error ? [error] : [];
  }

  return {
    read(record) {
      result = isResult(record) ? record : undefined;
      const found = [...events.read(record), ...(result ? release() : [])];
      return found.map((event) => ({ ...event, at: time(record.timestamp) }));
    },
    release,
    ending(): RunEnding | undefined {
      const { ending } = events;
      const usage = result && numbers(result.usage);
      if (ending.status === "failed" || ending.status === "cancelled") return { ...ending, usage };
      if (!result) return ending.status === "lost" ? undefined : { ...ending, inferred: true };
      if (result.exitCode !== 0)
        return { status: "failed", detail: `Copilot CLI gave the exit code ${Number(result.exitCode)}`, usage };
      return ending.status === "lost" ? undefined : { ...ending, usage };
    },
  };
}
