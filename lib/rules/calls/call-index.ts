import type { CallInput } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type CallRow, UNKNOWN_TOOL } from "../commit/state.ts";
import { currentRun } from "../lifecycle/run-slots.ts";

/**
 * A call's current row: its start while it is open, then its receipt. With no run given, the call
 * that last used this id.
 */
export function findCall(pending: PendingCommit, callId: string, runId?: string): CallRow | undefined {
  const latestSeq = pending.pointer(["call", callId]);
  if (!latestSeq) return undefined;
  const latest = pending.row<CallRow>(latestSeq);
  if (runId === undefined || latest.runId === runId) return latest;
  const seq = pending.pointer(["call", callId, runId]);
  return seq ? pending.row<CallRow>(seq) : undefined;
}

/** Points a call's id at its current row. The key includes the run only once a second run has used the same id. */
export function rememberCall(pending: PendingCommit, row: CallRow): void {
  const previous = findCall(pending, row.callId);
  if (previous && previous.runId !== row.runId) pending.setPointer(["call", row.callId, previous.runId], previous.seq);
  pending.setPointer(["call", row.callId], row.seq);
}

/** The current row of the call that an event is about, unless that call is new. */
export function knownCall(pending: PendingCommit, { runId, body }: CallInput): CallRow | undefined {
  if (runId !== undefined) return findCall(pending, body.callId, runId);
  const current = currentRun(pending);
  const open = current?.end ? undefined : current;
  const inOpenRun = open && findCall(pending, body.callId, open.id);
  if (inOpenRun) return inOpenRun;

  const past = findCall(pending, body.callId);
  if (past?.type !== "tool_call" || body.id === undefined || body.source === "transcript") return past;
  // Some producers number their calls from zero in each run, so a known call id with a new event id may be a new call.
  const differs = (own: string | null | undefined, known: string | null): boolean =>
    Boolean(own && known && own !== known);
  if (differs(body.tool, past.tool === UNKNOWN_TOOL ? null : past.tool) || differs(body.args, past.args))
    return undefined;
  const isAwaited = body.type === "tool_start" ? !past.startSeq : past.settled === "synthetic";
  return open && !isAwaited ? undefined : past;
}
