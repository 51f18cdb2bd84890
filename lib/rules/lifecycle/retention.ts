import type { Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";

const REOPENED = "This session's earlier events were erased when its retention period ran out.";

/** These only concern a run that has begun, and often come with no time. */
const REPORTS: readonly string[] = [
  "usage",
  "run_end",
  "heartbeat",
  "verify_result",
  "control_result",
  "control_request",
  "deadline",
];

/** Whether an input belongs to what retention erased. Producers send whole files again, and that must not restore it. */
export function isExpired(pending: PendingCommit, { body, runId, at }: Input): boolean {
  const { expired, run } = pending.state;
  if (!expired) return false;
  const time = at ?? (body.type === "tool_call" ? (body.endedAt ?? body.startedAt) : undefined);
  if (time !== undefined) return time <= expired.at;
  return REPORTS.includes(body.type) && !(runId === undefined ? run : pending.pointer(["run", runId]));
}

/** Lets a session that retention sealed take events again. Its timeline then starts with a note of what is missing. */
export function reopen(pending: PendingCommit): void {
  delete pending.state.erased;
  pending.add({ type: "system", derived: true, content: REOPENED }, null);
}
