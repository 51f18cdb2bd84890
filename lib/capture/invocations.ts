import { digest } from "../contract/digest.ts";
import type { Labels } from "../contract/terms.ts";
import type { Tokens } from "../contract/usage.ts";
import { type Adapter, type AgentEvent, CUT_OFF, isToolEvent, type StreamFormat } from "./adapter.ts";
import { sessionLabels } from "./identity.ts";
import { type Json, serialise, text, time } from "./json.ts";
import { openStream } from "./open-stream.ts";
import { repoLabels } from "./repo.ts";

const MAX_PREAMBLE_EVENTS = 100;
const MAX_HELD_EVENTS = 20_000;
const SAYS_LITTLE = new Set<unknown>(["system", "usage"]);

/** An agent may number its calls from 0 in each invocation, so the run's id is made part of theirs. */
export const scopeCall = (event: AgentEvent, runId: string): AgentEvent =>
  isToolEvent(event) && /^item_\d/.test(event.callId)
    ? { ...event, callId: `${runId.slice(0, 8)}:${event.callId}` }
    : event;

/** Moves an event to another run, with the part of its call's id that `scopeCall` added. */
export const moveToRun = (event: AgentEvent, runId: string): AgentEvent =>
  scopeCall(
    { ...event, runId, ...(isToolEvent(event) && { callId: event.callId.replace(/^\w{8}:(?=item_\d)/, "") }) },
    runId,
  );

/** Reads a saved stream as one run for each invocation in it. */
export function invocations(agent: string, format: StreamFormat): Adapter {
  let current: Adapter | undefined;
  let sessionId: string | undefined;
  const totals = new Map<unknown, Tokens>();
  return {
    read(record) {
      const ended = current && format.begins(record, sessionId) ? current.end() : undefined;
      if (ended && format.namesSessionLast) sessionId = undefined;
      if (ended || !current) current = invocation(format, totals, () => sessionLabels(agent, sessionId));
      sessionId = format.sessionOf(record) ?? sessionId;
      return [...(ended ?? []), ...current.read(record)];
    },
    end: () => current?.end() ?? [],
  };
}

/**
 * A resumed session repeats its header, so the run's id hashes the records up to the first that is this invocation's
 * own. A longer version of the file then has the same id.
 */
function invocation(format: StreamFormat, totals: Map<unknown, Tokens>, labels: () => Labels): Adapter {
  const stream = openStream(format, totals);
  /** What waits for the `run_start`. */
  const held: AgentEvent[] = [];
  let runId = "";
  let headerRunId: string | undefined;
  let cwd: string | undefined;
  let at: number | undefined;
  let hasId = false;
  let started = false;
  let recognised = false;

  function emit(events: AgentEvent[], isLast: boolean): AgentEvent[] {
    if (started) return events.map((event) => scopeCall(event, runId));
    held.push(...events);
    hasId ||= held.length > MAX_PREAMBLE_EVENTS || events.some(({ type }) => !SAYS_LITTLE.has(type));
    const awaitsSession = format.namesSessionLast && !labels().agentSession && held.length < MAX_HELD_EVENTS;
    started = isLast || (hasId && !awaitsSession);
    if (!started) return [];
    const prompt = held.find((event) => event.type === "command");
    const objective = prompt && "content" in prompt ? prompt.content : undefined;
    const start = { runId, headerRunId, objective, cwd, labels: { ...labels(), ...repoLabels(cwd, { at }) } };
    return [{ type: "run_start", ...start, at: format.namesSessionLast ? at : undefined }, ...emit(held, isLast)];
  }

  return {
    read(record: Json) {
      recognised ||= format.recognises(record);
      if (!hasId) runId = digest([runId, serialise(record)]);
      headerRunId ??= runId;
      cwd ??= text(record.cwd);
      at ??= time(record.timestamp);
      // A header whose uuid is only its session's id is the same in each invocation.
      hasId ||= recognised && "uuid" in record && record.uuid !== format.sessionOf(record);
      return emit(stream.read(record), false);
    },
    end() {
      if (!hasId && !recognised) return [];
      if (!hasId) runId = headerRunId ?? runId;
      return emit([...stream.release(), { type: "run_end", ...(stream.ending() ?? CUT_OFF) }], true);
    },
  };
}
