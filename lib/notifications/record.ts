import type { Attempt } from "../contract/subscriptions.ts";
import type { Message } from "../destinations/destination.ts";
import type { SendResult } from "../destinations/driver.ts";
import type { Uses } from "../platform/services.ts";
import { type DeliveryItem, reviseDelivery } from "../store/items/deliveries.ts";
import { reviseSubscription, type SubscriptionItem } from "../store/items/subscriptions.ts";
import { afterOutcome } from "./health.ts";
import { withMiss } from "./missed.ts";
import { afterAttempt, pauseAskedBy } from "./pacing.ts";
import { isPing } from "./ping.ts";
import { stepAfter } from "./retry.ts";
import { attempted, ringsFor, type Transition } from "./transitions.ts";

/** An attempt that has ended, with the items as they were when it began. */
interface Ended {
  subscription: SubscriptionItem;
  delivery: DeliveryItem;
  lease: string;
  message: Message;
  outcome: SendResult;
  attempt: Attempt;
}

/** Logs an attempt, and arranges what follows it. */
export async function recordAttempt(
  services: Uses<"table" | "ring" | "config" | "now" | "logger" | "metric">,
  ended: Ended,
): Promise<void> {
  const { table, config, now } = services;
  const { delivery, lease, attempt } = ended;
  const waitMs = isPing(delivery) ? undefined : config.retryScheduleMs[delivery.tries];
  const stepFor = (outcome: SendResult): Transition => stepAfter(outcome, waitMs, now(), Math.random());
  // The subscription first: once the delivery is over, nothing would come back to disable it.
  const step = stepFor(await noteOnSubscription(services, ended, stepFor(ended.outcome).status === "failed"));
  report(services, ended, step);

  const round = { lease, replayId: delivery.replayId };
  const log = (item?: DeliveryItem): DeliveryItem | undefined =>
    item && attempted(item, round, { attempt, step }, now());
  const after = await reviseDelivery(table, delivery, delivery, log);
  await services.ring(ringsFor(after, now()));
}

/** Returns the outcome as it now counts: a 410 from where the subscription no longer points is a plain failure. */
async function noteOnSubscription(
  { table, now, ring, config }: Uses<"table" | "ring" | "config" | "now">,
  { subscription, delivery, lease, outcome }: Ended,
  isGivenUp: boolean,
): Promise<SendResult> {
  const isGone = outcome.result === "gone";
  const after = await reviseSubscription(table, subscription, (item) => {
    let next = item;
    if (isGivenUp && !isPing(delivery)) next = withMiss(next, delivery.seq) ?? next;
    if (item.epoch === subscription.epoch) {
      next = afterAttempt(next, lease, pauseAskedBy(outcome, config), now()) ?? next;
      if (isGone || !isPing(delivery)) next = afterOutcome(next, outcome, now()) ?? next;
    }
    return next === item ? undefined : next;
  });
  if (after?.unannounced) await ring([after]);
  return isGone && after?.epoch !== subscription.epoch ? { result: "failed" } : outcome;
}

function report({ logger, metric, now }: Uses<"now" | "logger" | "metric">, ended: Ended, step: Transition): void {
  const { subscription, delivery, message, outcome, attempt } = ended;
  logger.info("Attempt", {
    tenant: subscription.tenant,
    subscriptionId: subscription.id,
    eventId: message.id,
    attempt: delivery.tries + 1,
    outcome: outcome.result,
    status: outcome.reply?.status,
    durationMs: attempt.durationMs,
  });
  if (isPing(delivery)) return;
  metric("DeliveryAttempts", 1, outcome.result);
  if (step.status === "failed") metric("DeliveriesGivenUp", 1);
  if (step.status === "delivered" && message.type === "run.finished" && !delivery.replayId) {
    metric("DeliveryLatency", now() - Date.parse(message.timestamp));
  }
}
