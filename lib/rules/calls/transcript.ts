import type { CallInput, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { CallRow, StoredRow } from "../commit/state.ts";
import { runStartSeq } from "../lifecycle/placement.ts";
import { currentRun } from "../lifecycle/run-slots.ts";
import { findCall } from "./call-index.ts";
import { liveCallsOf } from "./live-calls.ts";

const isLive = (pending: PendingCommit, runId: string | null): boolean =>
  pending.pointer(["live", runId]) !== undefined;

/** A transcript is the main source for a run with no live source. Otherwise it only fills in what that missed. */
export const isSecondary = (pending: PendingCommit, runId: string | null, { body }: Input): boolean =>
  body.source === "transcript" && isLive(pending, runId);

/** Marks each run that has a live source, meaning any source other than a transcript. */
export function noteLiveSources(pending: PendingCommit, rows: readonly StoredRow[]): void {
  for (const row of rows) {
    const isLiveSource = row.source ? row.source !== "transcript" : "callId" in row;
    if (isLiveSource && !isLive(pending, row.runId)) pending.setPointer(["live", row.runId], row.seq);
  }
}

/**
 * Gives a transcript's call the id of the live call that it describes, if there is one. Each live call is matched once,
 * so a command that really ran twice stays two calls. `reportedIds` are the call ids in this batch of the transcript: a
 * live call with one of those is reserved for the report with that id.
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
