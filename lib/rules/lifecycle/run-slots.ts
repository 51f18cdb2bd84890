import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";

const DAY_MS = 86_400_000;

/** The run that a live producer is reporting now. */
export const isLive = ({ state }: PendingCommit, run: Run | undefined): boolean =>
  run !== undefined && run === state.run && !run.end && !run.silent;

/** A backfill may add rows and counts to a live run, but never change how it stands. */
export const isBarred = (pending: PendingCommit, run: Run | undefined): boolean =>
  pending.context.backfill === true && isLive(pending, run);

/** The run that an event with no `runId` means. */
export function currentRun(pending: PendingCommit): Run | undefined {
  const { run, aside } = pending.state;
  if (!pending.context.backfill) return run;
  return aside ?? (isLive(pending, run) ? undefined : run);
}

/** Whether a run that starts `at` must leave the session's last run in its place: its producer may have more to say. */
export function opensAside({ state: { run }, context }: PendingCommit, at: number): boolean {
  if (!context.backfill || !run || run.silent) return false;
  return !run.end || isInferred(run) || at < run.startedAt;
}

/** The open runs that must end before a run can start `at`. */
export function displacedRuns(pending: PendingCommit, at: number): Run[] {
  const { run, aside } = pending.state;
  const rivals = [pending.context.backfill ? aside : undefined, opensAside(pending, at) ? undefined : run];
  return rivals.filter((rival): rival is Run => rival !== undefined && !rival.end);
}

/** Makes a new run the session's last, or sets it aside. What it replaces becomes an earlier run. */
export function seat(pending: PendingCommit, run: Run): void {
  const { state } = pending;
  const slot = opensAside(pending, run.startedAt) ? "aside" : "run";
  if (!state.run) state.days = [Infinity, -Infinity];
  noteStart(pending, run.startedAt);
  if (state.aside?.end) pending.retire("aside");
  pending.retire(slot);
  state[slot] = run;
}

/** An open run that a live producer takes up becomes the session's last, unless that one is open too. */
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
