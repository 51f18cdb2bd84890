import { iso } from "../../contract/time.ts";
import { listedOpenSeqs, listOpenCalls } from "../calls/open-calls.ts";
import { reportBreaches } from "../checks/evidence.ts";
import type { Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type Heartbeat, openRunsOf, type Run } from "../commit/state.ts";
import { loseRun } from "./ending.ts";
import { releaseHeld } from "./errors-and-waits.ts";
import { heartbeatOf, lostAt, overdueAt, runStateOf } from "./liveness.ts";
import { announce } from "./notices.ts";
import { currentRun } from "./run-slots.ts";

/** An event shows that its run was still open at the event's own time, however late it arrives. */
export function checkTimeLimit(pending: PendingCommit, { runId, at = pending.now }: Input): void {
  const run = runId === undefined ? currentRun(pending) : pending.runInState(runId);
  if (run?.maxMs && !run.end) reportBreaches(pending, run, at);
}

/**
 * Marks silent runs as stalled, offline or lost. It is a write to the log like any other, so it cannot race a real end.
 */
export function checkDeadlines(pending: PendingCommit, heartbeat: Heartbeat | undefined): void {
  for (const run of openRunsOf(pending.state)) checkRun(pending, run, heartbeat);
}

function checkRun(pending: PendingCommit, run: Run, heartbeat: Heartbeat | undefined): void {
  const liveness = { ...pending.context, heartbeat };
  if (pending.now >= lostAt(run, liveness)) {
    const lastHeard = Math.max(run.lastEventAt, heartbeatOf(run, heartbeat)?.at ?? 0);
    loseRun(pending, run, `Nothing was heard from the run after ${iso(lastHeard)}`);
    return;
  }
  if (pending.now >= overdueAt(run)) reportBreaches(pending, run, pending.now);
  if (run.held && pending.now >= run.held.until) releaseHeld(pending, run);

  const state = runStateOf(run, liveness);
  if (run.stall || (state !== "stalled" && state !== "offline")) return;
  pending.need(listedOpenSeqs(run));
  const fields = {
    reason: state === "offline" ? state : run.open.length ? "long_call" : "no_progress",
    lastProgressAt: iso(run.lastProgressAt),
    ...listOpenCalls(run, (seq) => pending.row(seq)),
  } as const;
  run.stall = state;
  announce(pending, "run.stalled", pending.add({ type: "stalled", derived: true, ...fields }, run.id), fields);
}
