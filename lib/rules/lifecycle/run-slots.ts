import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";

/** The run that a live producer is reporting now. */
export const isLive = ({ state }: PendingCommit, run: Run | undefined): boolean =>
  run !== undefined && run === state.run && !run.end && !run.silent;

/** A backfill may add rows and counts to a live run, but may not change its state. */
export const isProtected = (pending: PendingCommit, run: Run | undefined): boolean =>
  pending.context.backfill === true && isLive(pending, run);

/** The run that an event with no `runId` means. */
export function currentRun(pending: PendingCommit): Run | undefined {
  const { run, aside: backfillRun } = pending.state;
  if (!pending.context.backfill) return run;
  return backfillRun ?? (isLive(pending, run) ? undefined : run);
}

/** Whether a backfill's run that starts `at` must not replace the session's last run, which is newer or may go on. */
export function opensBackfillRun({ state: { run }, context }: PendingCommit, at: number): boolean {
  if (!context.backfill || !run || run.silent) return false;
  return !run.end || isInferred(run) || at < run.startedAt;
}

/** The open runs that must end before a run can start `at`. */
export function displacedRuns(pending: PendingCommit, at: number): Run[] {
  const { run, aside: backfillRun } = pending.state;
  const rivals = [pending.context.backfill ? backfillRun : undefined, opensBackfillRun(pending, at) ? undefined : run];
  return rivals.filter((rival): rival is Run => rival !== undefined && !rival.end);
}

/** Puts a new run in the session's state, as the last run or as the backfill's. The run that was there is moved out. */
export function setCurrentRun(pending: PendingCommit, run: Run): void {
  const { state } = pending;
  const slot = opensBackfillRun(pending, run.startedAt) ? "aside" : "run";
  if (state.aside?.end) pending.retire("aside");
  pending.retire(slot);
  state[slot] = run;
}

/**
 * When a live event names the backfill's open run, that becomes the session's last run, unless the last is open too.
 */
export function adopt(pending: PendingCommit, run: Run): void {
  const { state } = pending;
  delete run.silent;
  if (run !== state.aside || run.end || !state.run?.end) return;
  pending.retire("run");
  state.run = run;
  delete state.aside;
}

export const isInferred = ({ end }: Run): boolean => end?.inferred === true || end?.status === "lost";
