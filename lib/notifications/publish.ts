import { digest } from "../contract/digest.ts";
import type { Notification } from "../contract/notifications.ts";
import type { Uses } from "../platform/services.ts";
import { listSubscriptions, type SubscriptionItem } from "../store/items/subscriptions.ts";
import { type CommitItem, readCommit } from "../store/log/commit.ts";
import { emptyIds } from "../store/log/id-set.ts";
import {
  feedKey,
  type NotificationCommit,
  type NotificationContent,
  tenantOfFeed,
} from "../store/log/notification-log.ts";
import { createBatcher } from "../store/table/batcher.ts";
import type { ItemKey } from "../store/table/schema.ts";
import { settled } from "../store/table/settled.ts";
import { fanOut, isWide } from "./fan-out.ts";

type Unplaced<N> = N extends unknown ? Omit<N, "seq"> : never;

/** A notification before it has a place in the feed. Its `id` must be the same every time it is published. */
export type NewNotification = Unplaced<Notification>;

export type Publishing = Uses<"table" | "notifications" | "ring" | "config" | "now">;

/** Keeps a commit of the largest notifications well under the item limit. */
const NOTIFICATIONS_A_COMMIT = 16;

const publishers = new WeakMap<Publishing, (tenant: string, notification: NewNotification) => Promise<number>>();

/**
 * Adds to the tenant's feed those that it does not have, and sends them on. Returns the seq of each. The feed is one
 * contended key, so what a function publishes for a tenant at about the same time shares a commit.
 */
export function publish(services: Publishing, tenant: string, batch: readonly NewNotification[]): Promise<number[]> {
  const publishOne =
    publishers.get(services) ??
    createBatcher(NOTIFICATIONS_A_COMMIT, (owner, part: NewNotification[]) => publishCommit(services, owner, part));
  publishers.set(services, publishOne);
  return settled(batch.map((notification) => publishOne(tenant, notification)));
}

async function publishCommit(
  services: Publishing,
  tenant: string,
  part: readonly NewNotification[],
): Promise<number[]> {
  // These have already happened, so their subscribers can be read while they are appended.
  const subscribers = listSubscriptions(services.table, tenant);
  const appended = services.notifications.append(feedKey(tenant), async (view) => {
    const added = emptyIds();
    const rows: Notification[] = [];
    const result = part.map(({ id, ...rest }) => {
      const hash = digest([id]);
      const known = view.pointer(hash) ?? added.pointers.get(hash);
      if (known) return known;
      const seq = (view.head?.last ?? 0) + rows.length + 1;
      rows.push({ id, seq, ...rest } as Notification);
      added.pointers.set(hash, seq);
      return seq;
    });
    const dueAt = services.now() + services.config.ringAgainAfterMs;
    return { result, change: rows.length ? { content: { rows }, added, dueAt } : undefined };
  });
  await settled<unknown>([appended, subscribers]);
  const { result: seqs, head, wrote } = await appended;
  if (!wrote || !head) return seqs;
  // As work of its own, it neither holds up the tenant's next notification nor runs into this function's time limit.
  if (isWide(head.content.rows, await subscribers)) return services.ring([head]).then(() => seqs);
  // One that was enabled meanwhile may have begun a replay that ends before these.
  const isUnsure = (await subscribers).some(({ disabled }) => disabled);
  await handOn(services, head, await (isUnsure ? listSubscriptions(services.table, tenant) : subscribers));
  return seqs;
}

/** Finishes a commit of the feed whose writer did not. */
export async function handleFeedCommit(services: Publishing & Uses<"logger">, key: ItemKey): Promise<void> {
  const item = await services.table.get<CommitItem>(key);
  if (item?.dueAt === undefined) return;
  const commit = readCommit<NotificationContent>(item);
  if (commit) return handOn(services, commit, await listSubscriptions(services.table, tenantOfFeed(key.pk)));
  // No later try would read it. The feed lists its seqs as unreadable.
  services.logger.error("Notifications are damaged, and cannot be delivered", { pk: key.pk, sk: key.sk });
  await services.notifications.markHandled(key);
}

/** The mark is cleared last, so a crash anywhere before leaves the deliveries owed. */
async function handOn(
  services: Publishing,
  commit: NotificationCommit,
  subscribers: SubscriptionItem[],
): Promise<void> {
  await fanOut(services, commit.content.rows, subscribers);
  await services.notifications.markHandled(commit);
}

/** A notification's place in the feed, if it is among those whose ids the feed remembers. */
export async function seqOf(
  { notifications }: Uses<"notifications">,
  tenant: string,
  id: string,
): Promise<number | undefined> {
  return (await notifications.append(feedKey(tenant), async (view) => ({ result: view.pointer(digest([id])) }))).result;
}

export async function lastSeqOf({ notifications }: Uses<"notifications">, tenant: string): Promise<number> {
  return (await notifications.tip(feedKey(tenant))).head?.last ?? 0;
}

export async function notificationAt(
  { notifications }: Uses<"notifications">,
  tenant: string,
  seq: number,
): Promise<Notification | undefined> {
  return (await notifications.rowsAt(feedKey(tenant), [seq])).get(seq);
}
