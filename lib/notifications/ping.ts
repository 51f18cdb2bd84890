import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Ping } from "../contract/subscriptions.ts";
import { iso } from "../contract/time.ts";
import { ATTEMPT_TIMEOUT_MS } from "../platform/config.ts";
import type { Uses } from "../platform/services.ts";
import { type DeliveryItem, getDelivery, insertDelivery, pingKey } from "../store/items/deliveries.ts";
import type { SubscriptionRef } from "../store/items/subscriptions.ts";
import { lastSeqOf } from "./publish.ts";
import { queued } from "./transitions.ts";

const TYPE = "subscription.test";
const WAIT_MS = ATTEMPT_TIMEOUT_MS + 5_000;
const LOOK_EVERY_MS = 100;

export const isPing = ({ type }: DeliveryItem): boolean => type === TYPE;

export const pingOf = (
  { eventId, createdAt }: Pick<DeliveryItem, "eventId" | "createdAt">,
  subscriptionId: string,
): Ping => ({
  id: eventId,
  seq: 0,
  type: TYPE,
  timestamp: iso(createdAt),
  data: { subscriptionId },
});

/** Sends a test the way a notification goes, so from the same role and network, and waits for its one attempt. */
export async function sendPing(
  services: Uses<"table" | "notifications" | "ring" | "config" | "now" | "closing">,
  ref: SubscriptionRef,
): Promise<DeliveryItem> {
  const now = services.now();
  // The time comes first so that tests sort in the order they were sent.
  const id = `ping_${now.toString(16).padStart(12, "0")}${randomBytes(6).toString("hex")}`;
  const key = pingKey(ref, await lastSeqOf(services, ref.tenant), id);
  let delivery = queued(key, pingOf({ eventId: id, createdAt: now }, ref.id), now, services.config);
  await insertDelivery(services.table, delivery);
  await services.ring([key]);

  const deadline = performance.now() + WAIT_MS;
  while (delivery.status === "pending" && performance.now() < deadline && !services.closing.aborted) {
    await sleep(LOOK_EVERY_MS);
    delivery = (await getDelivery(services.table, key)) ?? delivery;
  }
  return delivery;
}
