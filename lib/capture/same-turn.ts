import { scrub } from "../scrub/scrub.ts";
import { type AgentEvent, isToolEvent } from "./adapter.ts";
import { time } from "./json.ts";

/** One turn, as one of its two witnesses saw it: the hooks or the transcript. */
export interface TurnIdentity {
  runId: string;
  prompt: string | undefined;
  startedAt: number | undefined;
  callIds: ReadonlySet<string>;
}

const COMPARED_CHARS = 1_000;
const NEAR_MS = 60_000;

/** Enough of a prompt to know it again, in a form that scrubbing, cutting and spacing do not change. */
export const promptKey = (prompt: string | null | undefined): string | undefined =>
  prompt ? scrub(prompt).trim().slice(0, COMPARED_CHARS).replace(/\s+/g, " ") : undefined;

/** `events` starts with the turn's `run_start`. */
export function identityOf(events: readonly AgentEvent[]): TurnIdentity {
  const [start] = events;
  return {
    runId: start?.runId ?? "",
    prompt: promptKey(start?.type === "run_start" ? start.objective : undefined),
    startedAt: time(start?.at),
    callIds: new Set(events.filter(isToolEvent).map(({ callId }) => callId)),
  };
}

/**
 * The candidate that is the same turn as `turn`. Ids settle it. Failing those it goes by the prompt, which people
 * repeat, so a candidate that is `taken` is passed over, and one from the same minute comes first.
 */
export function sameTurn<T extends TurnIdentity>(
  turn: TurnIdentity,
  candidates: readonly T[],
  taken: (candidate: T) => boolean,
): T | undefined {
  const calls = [...turn.callIds];
  const alike = candidates.filter(
    (other) => turn.prompt !== undefined && other.prompt === turn.prompt && !taken(other),
  );
  return (
    candidates.find(({ runId }) => runId === turn.runId) ??
    candidates.find(({ callIds }) => calls.some((callId) => callIds.has(callId))) ??
    alike.find(({ startedAt }) => Math.abs((startedAt ?? Number.NaN) - (turn.startedAt ?? Number.NaN)) < NEAR_MS) ??
    alike[0]
  );
}
