import type { NotificationOf } from "../contract/notifications.ts";
import type { Message } from "../destinations/destination.ts";
import { kindNamed } from "../destinations/kinds.ts";
import type { Uses } from "../platform/services.ts";
import type { StoredRow } from "../rules/commit/state.ts";
import type { DeliveryItem } from "../store/items/deliveries.ts";
import type { SubscriptionItem } from "../store/items/subscriptions.ts";
import { readCommit } from "../store/log/commit.ts";
import { type SessionCommit, type SessionContent, type SessionLog, sessionKey } from "../store/log/session-log.ts";
import { matches } from "./filters.ts";

const HELD_TYPES = ["run.waiting", "run.stalled", "engine.error"] as const;
/** An error that ends its run within this long is told by the message about the end. */
const ERROR_HOLD_SECONDS = 10;
/** Any sign of work ends a wait, stall or error, so the row that ends it is never far behind it. */
const MAX_ROWS_READ = 1_000;
const EXPECTED_ROWS = 10;

type Trouble = NotificationOf<(typeof HELD_TYPES)[number]>;

/** Whether `delaySeconds` holds it. */
const isTrouble = (message: Message): message is Trouble => HELD_TYPES.some((type) => type === message.type);

const mayMerge = ({ shown }: SubscriptionItem, { type }: Message): boolean =>
  type === "engine.error" && kindNamed(shown.kind).interrupts === true;

/** How long a new delivery waits before its first attempt, in case it need not be sent. */
export function holdSecondsOf(subscription: SubscriptionItem, message: Message): number {
  const delaySeconds = isTrouble(message) ? (subscription.delaySeconds ?? 0) : 0;
  return Math.max(delaySeconds, mayMerge(subscription, message) ? ERROR_HOLD_SECONDS : 0);
}

/** Why a delivery need not be sent after all, going by the session's log: what ended the trouble may not be in the feed. */
export async function reasonToDrop(
  { sessions }: Uses<"sessions">,
  subscription: SubscriptionItem,
  { isHeld, replayId }: DeliveryItem,
  message: Message,
): Promise<"cleared" | "merged" | undefined> {
  const isMergeable = !replayId && mayMerge(subscription, message);
  if (!isTrouble(message) || !(isHeld || isMergeable)) return undefined;
  const { instanceId, sessionId } = message.data;
  const { head } = await sessions.tip(sessionKey({ tenant: subscription.tenant, instanceId, sessionId }));
  if (!head) return undefined;
  const cleared = isHeld && "cleared";
  if (head.content.state.erased) return cleared;

  for await (const row of laterRowsOfRun(sessions, head, message)) {
    const isEnd = row.type === "run_end";
    if (isEnd && isMergeable && (await endingTellsOf(sessions, head.pk, row.seq, subscription, message)))
      return "merged";
    if (clears(row, message)) return cleared;
    if (isEnd && !row.inferred) break;
  }
  return undefined;
}

async function* laterRowsOfRun(
  sessions: SessionLog,
  head: SessionCommit,
  { data: { runId, timelineSeq } }: Trouble,
): AsyncGenerator<StoredRow> {
  for await (const row of sessions.forward(head, timelineSeq + 1, EXPECTED_ROWS)) {
    if (row.seq > timelineSeq + MAX_ROWS_READ) return;
    if (row.runId === runId) yield row;
  }
}

function clears(row: StoredRow, trouble: Trouble): boolean {
  if (row.type === "resumed") return true;
  // A run that is still in an error has no `resumed` row when its wait ends.
  if (trouble.type === "run.waiting" && endsWait(row, trouble.data.reason)) return true;
  // An error or a stall that the run died of has not cleared, and a guess at its ending clears nothing.
  return row.type === "run_end" && !row.inferred && (row.status === "succeeded" || row.status === "cancelled");
}

/** An ended run cannot be answered, and a wait with another reason has its own notification. */
function endsWait(row: StoredRow, reason: string): boolean {
  if (row.type === "waiting") return row.reason !== reason;
  return row.type === "run_end" || row.type === "command" || ("endsWait" in row && row.endsWait === true);
}

/** Whether the ending at `seq` sends this subscription a `run.finished` that names an error of the same class. */
async function endingTellsOf(
  sessions: SessionLog,
  pk: string,
  seq: number,
  subscription: SubscriptionItem,
  error: Trouble,
): Promise<boolean> {
  const item = await sessions.itemAt(pk, seq);
  const notices = (item?.body && readCommit<SessionContent>(item)?.content.notices) || [];
  const notice = notices.find(({ type, data }) => type === "run.finished" && data.timelineSeq === seq);
  if (notice?.type !== "run.finished" || error.type !== "engine.error") return false;
  const { instanceId, sessionId } = error.data;
  const finished = { ...error, ...notice, data: { instanceId, sessionId, ...notice.data } };
  return notice.data.error?.class === error.data.class && matches(subscription, finished);
}
