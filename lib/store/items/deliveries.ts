import { Problem } from "../../contract/problem.ts";
import type { Attempt, Delivery, DeliveryStatus } from "../../contract/subscriptions.ts";
import type { DueMark } from "../table/due.ts";
import { type Revised, revise } from "../table/revise.ts";
import { type ItemKey, TTL_ATTRIBUTE } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import type { SubscriptionRef } from "./subscriptions.ts";

/** Items under this prefix, `delivery#<tenant>#<subscription id>`, are rung on the delivery queue. */
export const DELIVERY_PREFIX = "delivery#";
const SEQ_DIGITS = 12;
const READ_AT_ONCE = 250;
const SORT_KEY = /^\d{12}(\.\w{1,64})?$/;

/** One notification on its way to one subscription. It names the notification, whose text stays in the feed. */
export interface DeliveryItem extends Revised, Partial<DueMark> {
  eventId: string;
  seq: number;
  type: string;
  origin?: Partial<Pick<Delivery, "instanceId" | "sessionId" | "runId" | "timelineSeq">>;
  createdAt: number;
  status: DeliveryStatus;
  reason?: NonNullable<Delivery["reason"]>;
  /** The replay that last queued it, if any. */
  replayId?: string;
  /** Attempts recorded since it was last queued. */
  tries: number;
  /** How often it has been sent to wait for a turn. */
  waits?: number;
  /** Pacing has given it a time, so it goes ahead of deliveries that have not waited. */
  isInLine?: true;
  /** `notBefore` is too far off for a delayed queue message. The sweep queues it early, and that worker sends one. */
  isUnrung?: true;
  /** It was held by `delaySeconds`, so it is dropped once its trouble has cleared. */
  isHeld?: true;
  /** It was missed when a replay queued it, and counts as missed until it is delivered. */
  wasMissed?: true;
  /** No attempt starts before this. The sweep moves `dueAt`, and never this. */
  notBefore: number;
  /** The attempt under way, which holds it until `notBefore`. */
  lease?: string;
  attempts: (Attempt & { lease: string })[];
  attemptsDropped?: number;
  [TTL_ATTRIBUTE]?: number;
}

const partitionOf = ({ tenant, id }: SubscriptionRef): string => `${DELIVERY_PREFIX}${tenant}#${id}`;

export const deliveryKey = (ref: SubscriptionRef, seq: number): ItemKey => ({
  pk: partitionOf(ref),
  sk: String(seq).padStart(SEQ_DIGITS, "0"),
});

/** A test has no seq, so it sorts after the feed's newest notification. */
export function pingKey(ref: SubscriptionRef, lastSeq: number, pingId: string): ItemKey {
  const { pk, sk } = deliveryKey(ref, lastSeq);
  return { pk, sk: `${sk}.${pingId}` };
}

/** What a key says, so that all that an attempt needs can be read at once. A test's seq is 0. */
export function readDeliveryKey({ pk, sk }: ItemKey): { ref: SubscriptionRef; seq: number } {
  const [, tenant = "", id = ""] = pk.split("#");
  return { ref: { tenant, id }, seq: sk.includes(".") ? 0 : Number(sk) };
}

export const isExpired = (item: DeliveryItem, now: number): boolean => (item[TTL_ATTRIBUTE] ?? Infinity) * 1000 <= now;

export const getDelivery = (table: Table, key: ItemKey): Promise<DeliveryItem | undefined> => table.get(key);

/** Leaves one that is already there, unless it is for another notification: a restored feed can give a seq out again. */
export async function insertDelivery(table: Table, item: DeliveryItem): Promise<void> {
  await revise<DeliveryItem>(table, item, undefined, (found) => (found?.eventId === item.eventId ? undefined : item));
}

export const reviseDelivery = revise<DeliveryItem>;

/** A subscription's deliveries of the notifications after `afterSeq` and up to `lastSeq`, oldest first. */
export function deliveriesBetween(
  table: Table,
  ref: SubscriptionRef,
  afterSeq: number,
  lastSeq: number,
): AsyncGenerator<DeliveryItem> {
  const [from, to] = [afterSeq + 1, lastSeq].map((seq) => deliveryKey(ref, seq).sk);
  const values = { ":pk": partitionOf(ref), ":from": from, ":to": to };
  return table.each<DeliveryItem>({ keys: "pk = :pk AND sk BETWEEN :from AND :to", values, limit: READ_AT_ONCE });
}

/** A subscription's deliveries, newest first, from after the one whose sort key is `cursor`. */
export function deliveriesOf(
  table: Table,
  ref: SubscriptionRef,
  { cursor, batch }: { cursor?: string; batch: number },
): AsyncGenerator<DeliveryItem> {
  if (cursor !== undefined && !SORT_KEY.test(cursor)) {
    throw new Problem(400, "invalid_cursor", "cursor: pass the nextCursor of an earlier reply, or leave it out.");
  }
  const values = { ":pk": partitionOf(ref), ":before": cursor ?? "~" };
  return table.each<DeliveryItem>({ keys: "pk = :pk AND sk < :before", values, backward: true, limit: batch });
}
