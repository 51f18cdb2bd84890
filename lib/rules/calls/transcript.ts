import type { CallInput, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { CallRow, StoredRow } from "../commit/state.ts";
import { runStartSeq } from "../lifecycle/placement.ts";
import { currentRun } from "../lifecycle/run-slots.ts";
import { findCall } from "./call-index.ts";
import { liveCallsOf } from "./live-calls.ts";

const isLive = (pending: PendingCommit, runId: string | null): boolean =>
  pending.pointer(["live", runId]) !== undefined;

/** A transcript is the record of a run that nobody watched, and only a second opinion on one that somebody did. */
export const isSecondary = (pending: PendingCommit, runId: string | null, { body }: Input): boolean =>
  body.source === "transcript" && isLive(pending, runId);

/** Records which runs have a witness other than a transcript. */
export function noteWitnesses(pending: PendingCommit, rows: readonly StoredRow[]): void {
  for (const row of rows) {
    const isWitness = row.source ? row.source !== "transcript" : "callId" in row;
    if (isWitness && !isLive(pending, row.runId)) pending.setPointer(["live", row.runId], row.seq);
  }
}

/**
 * Readdresses a transcript's report to the live call that it describes, if there is one. Each live call
 * is matched once, so a command that really ran twice stays two calls. `reportedIds` are the call ids
 * in this batch of the transcript: a live call that has one of them is spoken for.
 */
export function matchLiveCall<I extends CallInput>(
  pending: PendingCommit,
  input: I,
  reportedIds: ReadonlySet<string>,
): I {
  const { callId } = input.body;
  const as = (id: string, runId = input.runId): I => ({ ...input, runId, body: { ...input.body, callId: id } });

  const aliasSeq = pending.pointer(["alias", callId]);
  const alias = aliasSeq ? pending.row<CallRow>(aliasSeq) : undefined;
  if (alias?.runId && alias.runId === (input.runId ?? alias.runId)) return as(alias.callId, alias.runId);

  const sameId = findCall(pending, callId, input.runId);
  const runId = sameId?.runId ?? input.runId ?? currentRun(pending)?.id;
  const startSeq = runId && runStartSeq(pending, runId);
  if (!startSeq || !isLive(pending, runId)) return input;

  const isFree = (row: CallRow): boolean => !pending.pointer(["matched", runId, row.callId]);
  if (sameId?.source === "transcript" && isFree(sameId)) return input;
  const isUnclaimed = (row: CallRow): boolean => !reportedIds.has(row.callId) && isFree(row);
  const match =
    sameId && isFree(sameId) ? sameId : liveCallsOf(pending, runId, startSeq).oldestLike(input.body, isUnclaimed);

  // If an earlier report took this id's call by its arguments, this is a second run of that command.
  if (!match) return sameId ? as(`${callId}~2`, runId) : input;
  pending.setPointer(["matched", runId, match.callId], match.seq);
  pending.setPointer(["alias", callId], match.seq);
  return as(match.callId, runId);
}
