import type { RunState } from "../../contract/feed.ts";
import type { Heartbeat, Run, Thresholds } from "../commit/state.ts";

/** How many times longer a run may go without progress while a call is open. */
const OPEN_CALL_PATIENCE = 4;
/** How long after a late event the rest of its backlog may take to arrive. */
const CATCH_UP_MS = 60_000;

/** What is known of a run's producer, and the rules to judge it by. */
export interface Liveness {
  now: number;
  thresholds: Thresholds;
  heartbeat?: Heartbeat;
}

export const heartbeatOf = (run: Run, heartbeat: Heartbeat | undefined): Heartbeat | undefined =>
  heartbeat?.runId === run.id ? heartbeat : undefined;

const stallAfterMs = (run: Run, liveness: Liveness): number => run.stallAfterMs ?? liveness.thresholds.stallAfterMs;

const lastHeardAt = (run: Run, liveness: Liveness): number =>
  Math.max(run.lastEventAt, heartbeatOf(run, liveness.heartbeat)?.coversUntil ?? 0);

/** Heartbeats prove that the producer is alive, not that the engine is working, so they play no part. */
export const stallsAt = (run: Run, liveness: Liveness): number =>
  run.lastProgressAt + stallAfterMs(run, liveness) * (run.open.length ? OPEN_CALL_PATIENCE : 1);

const offlineAt = (run: Run, liveness: Liveness): number =>
  heartbeatOf(run, liveness.heartbeat) ? lastHeardAt(run, liveness) + liveness.thresholds.offlineAfterMs : Infinity;

export const lostAt = (run: Run, liveness: Liveness): number =>
  Math.max(lastHeardAt(run, liveness), run.waiting?.until ?? 0) + liveness.thresholds.lostAfterMs;

/**
 * When the service's clock may break a run's time limit. If events from inside the limit are still arriving after it,
 * as from a spool, the run's end may be among them, so the run must first fall silent.
 */
export function overdueAt({ maxMs, breaches, startedAt, lastEventAt }: Run): number {
  if (!maxMs || breaches?.maxSeconds) return Infinity;
  const limit = Math.floor(startedAt + maxMs) + 1;
  return lastEventAt < limit ? limit : lastEventAt + CATCH_UP_MS;
}

export function runStateOf(run: Run | undefined, liveness: Liveness): RunState {
  if (!run) return "idle";
  if (run.end) return "ended";
  if (run.error) return "errored";
  if (run.waiting) return "waiting";
  if (liveness.now >= offlineAt(run, liveness)) return "offline";
  if (liveness.now >= stallsAt(run, liveness)) return "stalled";
  return heartbeatOf(run, liveness.heartbeat)?.engine === "idle" ? "idle" : "working";
}

/**
 * When an open run must next be checked. No ordinary event can bring a deadline before this time, so an append need not
 * update it. An event that ends an error, a wait or a stall can, and its commit is marked due.
 */
export function nextCheckAt(run: Run, liveness: Liveness): number {
  const { now, thresholds } = liveness;
  const latest = Math.min(lostAt(run, liveness), now + thresholds.lostAfterMs, overdueAt(run));
  if (run.error || run.waiting || run.stall) return Math.min(latest, run.held?.until ?? Infinity);
  const progressDue = run.lastProgressAt + stallAfterMs(run, liveness);
  // An open call extends the deadline, but its result may come at any time and restore the shorter one.
  const stall = now < progressDue ? progressDue : Math.min(stallsAt(run, liveness), now + stallAfterMs(run, liveness));
  return Math.min(latest, stall, offlineAt(run, liveness));
}
