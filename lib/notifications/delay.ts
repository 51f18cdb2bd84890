import type { NotificationOf } from "../contract/notifications.ts";
import type { Message } from "../destinations/destination.ts";
import type { Uses } from "../platform/services.ts";
import type { StoredRow } from "../rules/commit/state.ts";
import { sessionKey } from "../store/log/session-log.ts";

const HELD_TYPES = ["run.waiting", "run.stalled", "engine.error"] as const;
/** The first sign of work ends a run's trouble, so the row that says so is never far. */
const MAX_ROWS_READ = 1_000;
const EXPECTED_ROWS = 10;

type Trouble = NotificationOf<(typeof HELD_TYPES)[number]>;

/** Whether `delaySeconds` holds it. */
export const isTrouble = (message: Message): message is Trouble => HELD_TYPES.some((type) => type === message.type);

/** Whether the session's log shows that this trouble is over. The log, since an all-clear may not have been announced. */
export async function hasCleared({ sessions }: Uses<"sessions">, tenant: string, trouble: Trouble): Promise<boolean> {
  const { instanceId, sessionId, runId, timelineSeq } = trouble.data;
  const { head } = await sessions.tip(sessionKey({ tenant, instanceId, sessionId }));
  if (!head) return false;
  if (head.content.state.erased) return true;
  for await (const row of sessions.forward(head, timelineSeq + 1, EXPECTED_ROWS)) {
    if (row.seq > timelineSeq + MAX_ROWS_READ) break;
    if (row.runId !== runId) continue;
    if (row.type === "resumed") return true;
    // A run that is still in an error has no `resumed` row when its wait ends.
    if (trouble.type === "run.waiting" && endsWait(row, trouble.data.reason)) return true;
    // An error or a stall that the run died of has not cleared, and a guess at its ending clears nothing.
    if (row.type === "run_end" && !row.inferred) return row.status === "succeeded" || row.status === "cancelled";
  }
  return false;
}

/** Nobody can answer a run that has ended, and a wait for something else is announced for itself. */
function endsWait(row: StoredRow, reason: string): boolean {
  if (row.type === "waiting") return row.reason !== reason;
  return row.type === "run_end" || row.type === "command" || ("endsWait" in row && row.endsWait === true);
}
