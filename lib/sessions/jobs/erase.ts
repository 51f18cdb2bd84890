import type { SessionRef } from "../../contract/ids.ts";
import { forgetReplies } from "../../notifications/forget.ts";
import { handleFeedCommit } from "../../notifications/publish.ts";
import type { Services, Uses } from "../../platform/services.ts";
import { settled } from "../../platform/settled.ts";
import type { SessionState } from "../../rules/commit/state.ts";
import { recordKeysIn, removeRecords } from "../../runs/project.ts";
import { type Scanning, scanRuns } from "../../runs/scan.ts";
import { restamp } from "../../store/items/list-stamps.ts";
import { readCommit } from "../../store/log/commit.ts";
import { emptyIds } from "../../store/log/id-set.ts";
import { feedKey } from "../../store/log/notification-log.ts";
import { type SessionCommitItem, type SessionContent, sessionKey, sessionRefOf } from "../../store/log/session-log.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { syncSummary } from "../write/summary.ts";
import { announceCommit } from "./announce.ts";
import { withoutText } from "./erased-notification.ts";

const TIME_BUDGET_MS = 20_000;
const BLANKS_AT_ONCE = 20;

/** Ends a session's log with a commit that refuses every later read and append. `dispatch` then blanks the rest. */
export async function sealSession(
  services: Uses<"table" | "sessions" | "ring" | "config" | "now">,
  ref: SessionRef,
  applies: (state: SessionState | undefined) => boolean = () => true,
): Promise<void> {
  const now = services.now();
  const { head, wrote } = await services.sessions.append(sessionKey(ref), async ({ head }) => {
    const before = head?.content.state;
    if (before?.erased || !applies(before)) return { result: undefined };
    const state = { createdAt: before?.createdAt ?? now, updatedAt: now, erased: true } as const;
    const dueAt = now + services.config.ringAgainAfterMs;
    return { result: undefined, change: { content: { rows: [], state }, added: emptyIds(), dueAt } };
  });
  if (wrote && head) await services.ring([head]);
  if (head?.content.state.erased) await restamp(services.table, ref);
}

/** Erases a session at a person's request. Its runs leave the lists now, and not when `dispatch` gets to them. */
export async function eraseSession(
  services: Scanning & Uses<"table" | "ring" | "config" | "now">,
  ref: SessionRef,
): Promise<void> {
  const listed: ItemKey[] = [];
  for await (const { found } of scanRuns(services, ref)) listed.push(...found.map(({ key }) => key));
  await sealSession(services, ref);
  await removeRecords(services, listed);
}

/** Removes all that a sealed session stored. False if time ran out first: the seal stays due, and the sweep rings again. */
export async function finishErasure(services: Services, seal: ItemKey): Promise<boolean> {
  const deadline = performance.now() + TIME_BUDGET_MS;
  const ref = sessionRefOf(seal.pk);
  await syncSummary(services, ref);

  const removed = new Set<string>();
  const cleared: SessionCommitItem[] = [];
  const blankCleared = () => settled(cleared.splice(0).map((item) => services.sessions.blank(item)));
  for await (const item of services.sessions.unblanked(seal)) {
    if (performance.now() > deadline) return false;
    if (item.sk === seal.sk) break;
    await eraseNotifications(services, ref.tenant, item);
    const commit = readCommit<SessionContent>(item);
    const keys = (commit ? recordKeysIn(commit) : []).filter(({ sk }) => !removed.has(sk) && removed.add(sk));
    await removeRecords(services, keys);
    if (cleared.push(item) === BLANKS_AT_ONCE) await blankCleared();
  }
  await blankCleared();
  await services.sessions.deleteIdPages(seal.pk);
  return true;
}

/** What the commit still owes goes out first, so that subscribers' filters see it whole. */
async function eraseNotifications(
  services: Uses<"table" | "sessions" | "tenants" | "notifications" | "ring" | "config" | "now" | "metric" | "logger">,
  tenant: string,
  item: SessionCommitItem,
): Promise<void> {
  const owing = item.dueAt !== undefined && readCommit<SessionContent>(item);
  const seqs = owing ? await announceCommit(services, owing) : item.published;
  for (const seq of seqs ?? []) {
    const feedCommit = await services.notifications.itemAt(feedKey(tenant), seq);
    if (feedCommit?.dueAt !== undefined) await handleFeedCommit(services, feedCommit);
    await services.notifications.rewrite(tenant, seq, withoutText);
    await forgetReplies(services, tenant, seq);
  }
}
