import { MAX_FULL_PAGE_BYTES } from "../contract/limits.ts";
import type { Delivery, DeliveryList, DeliveryStatus } from "../contract/subscriptions.ts";
import { jsonBytes } from "../contract/text.ts";
import { iso } from "../contract/time.ts";
import type { Uses } from "../platform/services.ts";
import { type DeliveryItem, deliveriesOf, isExpired } from "../store/items/deliveries.ts";
import type { SubscriptionRef } from "../store/items/subscriptions.ts";

/** Deliveries that one filtered page may look at before it hands back a cursor. */
const MAX_SCANNED = 2_000;
const FILTERED_BATCH = 500;

export function showDelivery(item: DeliveryItem): Delivery {
  const { eventId, seq, type, status, reason = null, attemptsDropped, createdAt } = item;
  const attempts = item.attempts.map(({ lease, ...attempt }) => attempt);
  const nextAttemptAt = status === "pending" ? iso(Math.max(item.notBefore, createdAt)) : null;
  const origin = { instanceId: null, sessionId: null, runId: null, timelineSeq: null, ...item.origin };
  const log = { attempts, attemptsDropped, nextAttemptAt, createdAt: iso(createdAt) };
  return { eventId, seq, type, ...origin, status, reason, ...log };
}

export async function listDeliveries(
  { table, now }: Uses<"table" | "now">,
  ref: SubscriptionRef,
  { status, limit, cursor }: { status?: DeliveryStatus[]; limit: number; cursor?: string },
): Promise<DeliveryList> {
  const deliveries: Delivery[] = [];
  let [scanned, bytes, nextCursor] = [0, 0, ""];
  for await (const item of deliveriesOf(table, ref, { cursor, batch: status ? FILTERED_BATCH : limit + 1 })) {
    if (scanned++ === MAX_SCANNED) return { deliveries, nextCursor };
    if (!isExpired(item, now()) && (!status || status.includes(item.status))) {
      if (deliveries.length === limit || bytes > MAX_FULL_PAGE_BYTES) return { deliveries, nextCursor };
      deliveries.push(showDelivery(item));
      bytes += jsonBytes(item.attempts);
    }
    nextCursor = item.sk;
  }
  return { deliveries, nextCursor: null };
}
