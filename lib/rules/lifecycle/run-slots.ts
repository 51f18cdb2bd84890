import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";

const DAY_MS = 86_400_000;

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
  if (!state.run) state.days = [Infinity, -Infinity];
  noteStart(pending, run.startedAt);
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

export function noteStart({ state }: PendingCommit, at: number): void {
  const day = Math.floor(at / DAY_MS);
  state.days &&= [Math.min(state.days[0], day), Math.max(state.days[1], day)];
}

/** The times between which all of a session's runs started, if it has kept track. */
export const startedWithin = (days: readonly [number, number] | undefined): { since: number; until: number } =>
  days ? { since: days[0] * DAY_MS, until: (days[1] + 1) * DAY_MS } : { since: 0, until: Infinity };

export const isInferred = ({ end }: Run): boolean => end?.inferred === true || end?.status === "lost";
