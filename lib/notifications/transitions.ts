import type { Attempt } from "../contract/subscriptions.ts";
import type { Message } from "../destinations/destination.ts";
import { LEASE_MS, LOG_KEPT_MS, MAX_HOPS, MAX_LOGGED_ATTEMPTS } from "../destinations/limits.ts";
import type { Config } from "../platform/config.ts";
import { MAX_RING_DELAY_SECONDS, type Ring } from "../platform/doorbell.ts";
import { type DeliveryItem, isExpired } from "../store/items/deliveries.ts";
import { dueMark } from "../store/table/due.ts";
import { type ItemKey, TTL_ATTRIBUTE } from "../store/table/schema.ts";

/** Within the longest delay of a message, with room for a sweep that is late. */
const RING_AHEAD_MS = 10 * 60_000;

type Timing = Pick<Config, "ringAgainAfterMs">;

/** What becomes of a delivery next. */
export type Transition =
  | { status: "pending"; notBefore: number }
  | { status: "delivered" }
  | { status: "failed"; reason: DeliveryItem["reason"] };

/** A new delivery. Whoever stores it rings for it. */
export function queued(
  key: ItemKey,
  { id, seq, type, data }: Message,
  now: number,
  { ringAgainAfterMs }: Timing,
): DeliveryItem {
  const { instanceId, sessionId, runId, timelineSeq } = data as NonNullable<DeliveryItem["origin"]>;
  // Not `now`, which a worker whose clock is a little behind would find to be in the future.
  const fresh = { status: "pending", tries: 0, notBefore: 0 } as const;
  return {
    ...key,
    eventId: id,
    seq,
    type,
    origin: { instanceId, sessionId, runId, timelineSeq },
    createdAt: now,
    attempts: [],
    ...fresh,
    ...dueMark(key, now + ringAgainAfterMs),
  };
}

/** `fresh` with the log of the delivery that it replaces. An attempt under way ends first, so that two never overlap. */
export function requeued(fresh: DeliveryItem, earlier: DeliveryItem | undefined, replayId: string): DeliveryItem {
  if (earlier?.eventId !== fresh.eventId || isExpired(earlier, fresh.createdAt)) return { ...fresh, replayId };
  if (earlier.lease) return { ...earlier, replayId, tries: 0, isHeld: undefined };
  const { createdAt, attempts, attemptsDropped } = earlier;
  return { ...fresh, replayId, createdAt, attempts, attemptsDropped };
}

export const isReady = (item: DeliveryItem, now: number): boolean => item.status === "pending" && item.notBefore <= now;

/** If the worker dies, the delivery is due again when the lease ends, and that attempt has cost it nothing. */
export const leased = (item: DeliveryItem, lease: string, now: number): DeliveryItem => ({
  ...stepped(item, { status: "pending", notBefore: now + LEASE_MS }, now),
  lease,
});

/** A pending delivery is always due and never expires. A finished one is the reverse. */
export function stepped(item: DeliveryItem, step: Transition, now: number): DeliveryItem {
  const { lease, dueShard, dueAt, rings, isInLine, isUnrung, ...rest } = item;
  if (step.status === "pending") return { ...rest, ...step, ...dueMark(item, step.notBefore) };
  return { ...rest, ...step, [TTL_ATTRIBUTE]: Math.ceil((now + LOG_KEPT_MS) / 1000) };
}

const secondsUntil = (time: number, now: number): number => Math.max(Math.ceil((time - now) / 1000), 0);

/** Whether a message sent now can be for this delivery's time: SQS delays only so long, and Lambda cuts long chains. */
const canRing = ({ notBefore, tries, waits = 0 }: DeliveryItem, now: number): boolean =>
  secondsUntil(notBefore, now) <= MAX_RING_DELAY_SECONDS && (tries + waits + 1) % MAX_HOPS > 0;

/** The message that brings a waiting delivery back, if one can. Otherwise the sweep does. */
export function ringsFor(item: DeliveryItem | undefined, now: number): Ring[] {
  if (item?.status !== "pending" || item.lease || !canRing(item, now)) return [];
  return [{ pk: item.pk, sk: item.sk, delaySeconds: secondsUntil(item.notBefore, now) }];
}

/**
 * A delivery that is to come back on the second. The sweep would bring a minute's worth back together, so it is
 * only a fallback, or rings well ahead where no message can be sent yet.
 */
export function deferred(item: DeliveryItem, notBefore: number, now: number, config: Timing): DeliveryItem {
  const next = stepped(item, { status: "pending", notBefore }, now);
  if (canRing(next, now)) return { ...next, dueAt: notBefore + config.ringAgainAfterMs };
  return { ...next, isUnrung: true, dueAt: Math.max(notBefore - RING_AHEAD_MS, now) };
}

/** `item` sent to wait once more, for the time that it was given. */
export function inLine(item: DeliveryItem, notBefore: number, now: number, config: Timing): DeliveryItem {
  return { ...deferred({ ...item, waits: (item.waits ?? 0) + 1 }, notBefore, now, config), isInLine: true };
}

/** An unrung delivery once the sweep has rung ahead for it, which starts a new chain. Undefined if that was too early. */
export function rungAhead(item: DeliveryItem, now: number, config: Timing): DeliveryItem | undefined {
  const next = deferred({ ...item, waits: (item.waits ?? 0) + 1 }, item.notBefore, now, config);
  return secondsUntil(item.notBefore, now) > MAX_RING_DELAY_SECONDS ? undefined : { ...next, isInLine: item.isInLine };
}

/** `item` once the attempt that held `lease` has ended. One that outlived its lease is logged, and decides nothing. */
export function attempted(
  item: DeliveryItem,
  { lease, replayId }: { lease: string; replayId?: string },
  { attempt, step }: { attempt: Attempt; step: Transition },
  now: number,
): DeliveryItem | undefined {
  if (item.attempts.some((logged) => logged.lease === lease)) return undefined;
  const all = [...item.attempts, { ...attempt, lease }].sort((a, b) => a.at.localeCompare(b.at));
  const attempts = all.slice(-MAX_LOGGED_ATTEMPTS);
  const attemptsDropped = (item.attemptsDropped ?? 0) + all.length - attempts.length || undefined;
  const logged = { ...item, attempts, attemptsDropped };
  if (item.lease !== lease) return logged;
  if (item.replayId !== replayId) return stepped(logged, { status: "pending", notBefore: now }, now);
  return stepped({ ...logged, tries: item.tries + 1 }, step, now);
}
