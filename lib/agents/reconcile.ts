import { type AgentEvent, isToolEvent } from "../capture/adapter.ts";
import { identityOf, sameTurn, type TurnIdentity } from "../capture/same-turn.ts";
import type { StoredRun } from "./stored-runs.ts";

/** A turn is placed at its first call, or after this many events without one. */
const MAX_UNPLACED_EVENTS = 200;

export interface Reconciler {
  push(event: AgentEvent): AgentEvent[];
  /** What is still held of a last turn that was left open. */
  end(): AgentEvent[];
  /** Turns left out because starting them would have ended a run that is still being recorded. */
  readonly deferred: number;
}

/** Carries on with a run that an import of the recording's bare header has stored. */
export function reconcileWithHeaders(stored: ReadonlyMap<string, StoredRun>): Reconciler {
  let runId: string | undefined;
  return {
    push(event) {
      if (event.type === "run_start")
        runId = stored.has(event.runId ?? "") ? undefined : stored.get(event.headerRunId ?? "")?.runId;
      return [runId ? { ...event, runId } : event];
    },
    end: () => [],
    deferred: 0,
  };
}

/** Files a session's turns under the runs that are already stored for them, which may have ids of their own. */
export function reconcileWithLiveRuns(stored: ReadonlyMap<string, StoredRun>): Reconciler {
  const live = [...stored.values()].filter((run) => run.live);
  const owners = new Map(live.flatMap((run) => [...run.callIds].map((callId) => [callId, run])));
  const taken = new Set<StoredRun>();
  let open = live.find((run) => !run.status);
  let unplaced: AgentEvent[] | undefined;
  let target: StoredRun | "own" | "deferred" = "own";
  /** An end that may be only where the file stops. A later turn confirms it. */
  let unconfirmedEnd: AgentEvent | undefined;
  /** Where each turn went, for what a subagent adds to it during a later one. */
  const placed = new Map<unknown, StoredRun | "own" | "deferred">();
  let lastTurn: string | undefined;
  let deferred = 0;

  /** Work that follows an ending is a run of its own. In sessions stored in format 1, it is part of its turn's run. */
  const storedAround = ({ runId, startedAt = 0 }: TurnIdentity): StoredRun | undefined =>
    stored.has(runId)
      ? undefined
      : [...stored.values()].find((run) => (run.startedAt ?? 0) < startedAt && startedAt <= (run.endedAt ?? 0));

  function place(events: AgentEvent[]): AgentEvent[] {
    const turn = identityOf(events);
    const previous = typeof target === "object" && target.live && target.hasOwnId ? target : undefined;
    const wokenWithin =
      turn.prompt === undefined && !stored.has(turn.runId) ? (previous ?? storedAround(turn)) : undefined;
    const match = sameTurn(turn, live, (run) => taken.has(run) || !run.hasOwnId) ?? wokenWithin;
    const confirmed = unconfirmedEnd && match !== open ? [unconfirmedEnd] : [];
    if (confirmed.length > 0) open = undefined;
    unconfirmedEnd = unplaced = undefined;
    target = match ?? (open && !stored.has(turn.runId) ? "deferred" : "own");
    lastTurn = turn.runId;
    placed.set(lastTurn, target);
    if (match) taken.add(match);
    if (target === "deferred") deferred++;
    const hasPrompt = match?.prompt !== undefined && events[1]?.type === "command";
    return [...confirmed, ...(hasPrompt ? events.toSpliced(1, 1) : events).flatMap(file)];
  }

  function file(event: AgentEvent): AgentEvent[] {
    const owner = isToolEvent(event) ? owners.get(event.callId) : undefined;
    // One turn is two runs when a Stop hook sent the agent back to work.
    if (owner && event.type === "tool_start" && typeof target === "object") target = owner;
    if (owner) return [{ ...event, runId: owner.runId }];
    const run = event.runId === lastTurn ? target : (placed.get(event.runId) ?? "own");
    if (run === "own") return [event];
    if (run === "deferred" || (event.type === "engine_error" && run.errored)) return [];
    const filed = { ...event, runId: run.runId };
    if (event.type !== "run_end") return [filed];
    // How the run was seen to end stands, unless that was a guess.
    if (run !== open) return run.isGuess ? [filed] : [];
    if (event.inferred || run.paused) {
      unconfirmedEnd = filed;
      return [];
    }
    open = undefined;
    return [filed];
  }

  return {
    push(event) {
      if (event.type === "run_start") unplaced = [];
      if (!unplaced) return file(event);
      const full = unplaced.push(event) >= MAX_UNPLACED_EVENTS;
      return full || isToolEvent(event) || event.type === "run_end" ? place(unplaced) : [];
    },
    end: () => (unplaced ? place(unplaced) : []),
    get deferred() {
      return deferred;
    },
  };
}
