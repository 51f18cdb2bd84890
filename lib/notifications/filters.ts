import type { Notification } from "../contract/notifications.ts";
import { kindNamed } from "../destinations/kinds.ts";
import { filtersOf, type SubscriptionItem } from "../store/items/subscriptions.ts";

/** A filter has nothing to say of a notification that lacks its subject, as one about no run lacks labels. */
export function matches(subscription: SubscriptionItem, notification: Notification): boolean {
  const { types, statuses, instanceId, labels } = filtersOf(subscription);
  const { type, data } = notification;
  if (!types.includes(type) || kindNamed(subscription.shown.kind).takes?.(notification) === false) return false;
  if (statuses && type === "run.finished" && !statuses.includes(data.status)) return false;
  if (instanceId && "instanceId" in data && data.instanceId !== instanceId) return false;
  return !("labels" in data) || Object.entries(labels).every(([name, value]) => data.labels[name] === value);
}

/** Whether it is sent without a replay. By seq, since clocks differ and can be put back. */
export const isOwed = (subscription: SubscriptionItem, notification: Notification): boolean =>
  notification.seq > subscription.createdAtSeq && matches(subscription, notification);
