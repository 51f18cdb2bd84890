import type { Notification } from "../contract/notifications.ts";
import type { Uses } from "../platform/services.ts";
import { type DeliveryItem, deliveryKey, insertDelivery } from "../store/items/deliveries.ts";
import type { SubscriptionItem } from "../store/items/subscriptions.ts";
import { settled } from "../store/table/settled.ts";
import { holdSecondsOf } from "./delay.ts";
import { isOwed } from "./filters.ts";
import { noteMiss } from "./missed.ts";
import { deferred, queued, ringsFor } from "./transitions.ts";

const WRITES_AT_ONCE = 20;
const WIDE_DELIVERIES = 60;

const pairsOf = (notifications: readonly Notification[], subscriptions: readonly SubscriptionItem[]) =>
  notifications.flatMap((notification) =>
    subscriptions
      .filter((item) => !item.disabled && isOwed(item, notification))
      .map((item) => ({ item, notification })),
  );

/** Whether these would make many deliveries. */
export const isWide = (notifications: readonly Notification[], subscriptions: readonly SubscriptionItem[]): boolean =>
  pairsOf(notifications, subscriptions).length > WIDE_DELIVERIES;

/** Makes a delivery for each subscription that wants each notification. Safe to repeat. */
export async function fanOut(
  { table, ring, config, now }: Uses<"table" | "ring" | "config" | "now">,
  notifications: readonly Notification[],
  subscriptions: readonly SubscriptionItem[],
): Promise<void> {
  function deliveryOf({ item, notification }: ReturnType<typeof pairsOf>[number]): DeliveryItem {
    const delivery = queued(deliveryKey(item, notification.seq), notification, now(), config);
    const holdSeconds = holdSecondsOf(item, notification);
    if (!holdSeconds) return delivery;
    const held = deferred(delivery, now() + holdSeconds * 1000, now(), config);
    return item.delaySeconds ? { ...held, isHeld: true } : held;
  }

  for (const pairs = pairsOf(notifications, subscriptions); pairs.length; ) {
    const deliveries = pairs.splice(0, WRITES_AT_ONCE).map(deliveryOf);
    await settled(deliveries.map((delivery) => insertDelivery(table, delivery)));
    await ring(deliveries.flatMap((delivery) => ringsFor(delivery, now())));
  }
  await settled(
    subscriptions.map(async (item) => {
      const first = item.disabled && notifications.find((notification) => isOwed(item, notification));
      if (first) await noteMiss(table, item, first.seq);
    }),
  );
}
