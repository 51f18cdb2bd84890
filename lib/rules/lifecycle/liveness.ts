import type { RunState } from "../../contract/feed.ts";
import type { Heartbeat, Run, Thresholds } from "../commit/state.ts";

/** How many times longer a run may go without progress while a call is open. */
const OPEN_CALL_PATIENCE = 4;
/** How long after a late event the rest of its backlog may take to arrive. */
const CATCH_UP_MS = 60_000;

/** What is known of a run's producer, and the rules to judge it by. */
export interface Watch {
  now: number;
  thresholds: Thresholds;
  heartbeat?: Heartbeat;
}

export const heartbeatOf = (run: Run, heartbeat: Heartbeat | undefined): Heartbeat | undefined =>
  heartbeat?.runId === run.id ? heartbeat : undefined;

const stallAfterMs = (run: Run, watch: Watch): number => run.stallAfterMs ?? watch.thresholds.stallAfterMs;

const lastHeardAt = (run: Run, watch: Watch): number =>
  Math.max(run.lastEventAt, heartbeatOf(run, watch.heartbeat)?.coversUntil ?? 0);

/** Heartbeats prove that the producer is alive, not that the engine is working, so they play no part. */
export const stallsAt = (run: Run, watch: Watch): number =>
  run.lastProgressAt + stallAfterMs(run, watch) * (run.open.length ? OPEN_CALL_PATIENCE : 1);

const offlineAt = (run: Run, watch: Watch): number =>
  heartbeatOf(run, watch.heartbeat) ? lastHeardAt(run, watch) + watch.thresholds.offlineAfterMs : Infinity;

export const lostAt = (run: Run, watch: Watch): number =>
  Math.max(lastHeardAt(run, watch), run.waiting?.until ?? 0) + watch.thresholds.lostAfterMs;

/**
 * When the service's clock may break a run's time limit. If events from inside the limit are still arriving after it,
 * as from a spool, the run's end may be among them, so the run must first fall silent.
 */
export function overdueAt({ maxMs, breaches, startedAt, lastEventAt }: Run): number {
  if (!maxMs || breaches?.maxSeconds) return Infinity;
  const limit = Math.floor(startedAt + maxMs) + 1;
  return lastEventAt < limit ? limit : lastEventAt + CATCH_UP_MS;
}

export function runStateOf(run: Run | undefined, watch: Watch): RunState {
  if (!run) return "idle";
  if (run.end) return "ended";
  if (run.error) return "errored";
  if (run.waiting) return "waiting";
  if (watch.now >= offlineAt(run, watch)) return "offline";
  if (watch.now >= stallsAt(run, watch)) return "stalled";
  return heartbeatOf(run, watch.heartbeat)?.engine === "idle" ? "idle" : "working";
}

/**
 * When an open run must next be looked at. It is never later than a deadline that an ordinary event
 * could set from now on, so appends need not move it. The events that end trouble are marked due.
 */
export function nextCheckAt(run: Run, watch: Watch): number {
  const { now, thresholds } = watch;
  const latest = Math.min(lostAt(run, watch), now + thresholds.lostAfterMs, overdueAt(run));
  if (run.error || run.waiting || run.stall) return Math.min(latest, run.held?.until ?? Infinity);
  const progressDue = run.lastProgressAt + stallAfterMs(run, watch);
  // An open call stretches the deadline, but its result would shorten it again.
  const stall = now < progressDue ? progressDue : Math.min(stallsAt(run, watch), now + stallAfterMs(run, watch));
  return Math.min(latest, stall, offlineAt(run, watch));
}
