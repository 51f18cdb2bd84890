import type { Notification } from "../contract/notifications.ts";
import { isDropped } from "../destinations/dropped.ts";
import { LOG_KEPT_MS } from "../destinations/limits.ts";
import type { Uses } from "../platform/services.ts";
import { type DeliveryItem, deliveriesBetween } from "../store/items/deliveries.ts";
import { reviseSubscription, type SubscriptionItem } from "../store/items/subscriptions.ts";
import { feedKey } from "../store/log/notification-log.ts";
import { replace } from "../store/table/revise.ts";
import type { Table } from "../store/table/table.ts";
import { isOwed } from "./filters.ts";

/** Notifications that one read may look at. */
export const MAX_COUNTED = 2_000;

/** Further back than the log is kept, nothing says whether a notification was missed. */
export const isAccountable = (item: SubscriptionItem, notification: Notification, now: number): boolean =>
  isOwed(item, notification) && Date.parse(notification.timestamp) >= now - LOG_KEPT_MS;

/** It arrived, or was dropped on purpose. */
const isSettled = ({ status, reason }: DeliveryItem): boolean => status === "delivered" || isDropped(reason);

/** Whether an owed notification with this delivery is missed. One that is on its way for the first time is not. */
export const isMissed = (delivery: DeliveryItem | undefined): boolean =>
  !delivery || (delivery.status === "pending" ? delivery.wasMissed === true : !isSettled(delivery));

/** It has missed nothing up to this seq, or nothing at all if null. */
export const missedAfterOf = ({ missedAfter, createdAtSeq }: SubscriptionItem): number | null =>
  missedAfter === undefined ? createdAtSeq : missedAfter;

/**
 * Moves `missedAfter`, the seq that counting starts from, back to before `seq`. Undefined if it is already there.
 * Unlike a counter this is idempotent, and a subscription that has missed nothing costs no read to count.
 */
export function withMiss(item: SubscriptionItem, seq: number): SubscriptionItem | undefined {
  const isUnmarked = seq > item.createdAtSeq && seq <= (missedAfterOf(item) ?? Infinity);
  return isUnmarked ? { ...item, missedAfter: seq - 1 } : undefined;
}

export async function noteMiss(table: Table, known: SubscriptionItem, seq: number): Promise<void> {
  await reviseSubscription(table, known, (item) => withMiss(item, seq));
}

/**
 * Counts what `isMissed`. `missedAfter` is then moved past all that is settled, so that the next count reads less.
 */
export async function countMissed(
  { table, notifications, now }: Uses<"table" | "notifications" | "now">,
  item: SubscriptionItem,
): Promise<{ missed: number; isPartial: boolean }> {
  const afterSeq = missedAfterOf(item);
  const head = afterSeq === null ? undefined : (await notifications.tip(feedKey(item.tenant))).head;
  if (afterSeq === null || !head || head.last <= afterSeq) return { missed: 0, isPartial: false };

  const lastSeq = Math.min(head.last, afterSeq + MAX_COUNTED);
  const open = new Set<number>();
  for await (const row of notifications.forward(head, afterSeq + 1, lastSeq - afterSeq)) {
    if (isAccountable(item, row, now())) open.add(row.seq);
    if (row.seq === lastSeq) break;
  }
  let pending = 0;
  for await (const delivery of open.size ? deliveriesBetween(table, item, afterSeq, lastSeq) : []) {
    if (isSettled(delivery)) open.delete(delivery.seq);
    else if (!isMissed(delivery) && open.has(delivery.seq)) pending++;
  }

  const [firstOpen = lastSeq + 1] = open;
  const missedAfter = firstOpen > head.last && !item.disabled ? null : firstOpen - 1;
  const moved = missedAfter !== afterSeq && (await replace(table, item, { ...item, missedAfter }));
  // A notification that arrived and failed during the count saw the old `missedAfter`, so it did not set one.
  if (moved && missedAfter === null && (await notifications.tip(head.pk)).head?.last !== lastSeq) {
    await noteMiss(table, moved, lastSeq + 1);
  }
  return { missed: open.size - pending, isPartial: lastSeq < head.last };
}
