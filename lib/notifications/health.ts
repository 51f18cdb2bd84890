import type { SendResult } from "../destinations/driver.ts";
import { DISABLE_AFTER_MS } from "../destinations/limits.ts";
import type { Disabling, SubscriptionItem } from "../store/items/subscriptions.ts";
import { dueMark } from "../store/table/due.ts";

/** The subscription after an attempt's outcome, or undefined if that changes nothing, as is usual. */
export function afterOutcome(
  item: SubscriptionItem,
  { result }: SendResult,
  now: number,
): SubscriptionItem | undefined {
  if (item.disabled || result === "undeliverable") return undefined;
  if (result === "gone") return disabled(item, { reason: "gone", at: now });

  // Had it gone on failing it would be disabled by now, so a start this old was followed by silence.
  const isRecent = item.failingSince !== undefined && now - item.failingSince < 2 * DISABLE_AFTER_MS;
  const failingSince = result === "delivered" ? undefined : isRecent ? item.failingSince : now;
  if (now - (failingSince ?? now) >= DISABLE_AFTER_MS) return disabled(item, { reason: "failing", at: now });

  const hangs = result === "timeout" || undefined;
  return failingSince === item.failingSince && hangs === item.hangs ? undefined : { ...item, failingSince, hangs };
}

/** The disabling and the debt to announce it are one write. */
const disabled = (item: SubscriptionItem, disabling: Disabling): SubscriptionItem => ({
  ...item,
  disabled: disabling,
  unannounced: [...(item.unannounced ?? []), { ...disabling, epoch: item.epoch }],
  ...dueMark(item, disabling.at),
});

/** With a clean record, as when it is enabled or pointed elsewhere. */
export const freshStart = (item: SubscriptionItem): SubscriptionItem => ({
  ...item,
  epoch: item.epoch + 1,
  failingSince: undefined,
  hangs: undefined,
  pacing: undefined,
});
