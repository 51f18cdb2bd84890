import type { SessionRef } from "../../contract/ids.ts";
import { iso } from "../../contract/time.ts";
import { forgetReplies } from "../../notifications/forget.ts";
import { handleFeedCommit } from "../../notifications/publish.ts";
import type { Services, Uses } from "../../platform/services.ts";
import { settled } from "../../platform/settled.ts";
import type { SessionState, StoredRow } from "../../rules/commit/state.ts";
import { removeRuns, runKeysIn } from "../../runs/project.ts";
import { restamp } from "../../store/items/list-stamps.ts";
import { lookUp, sessionLookup } from "../../store/items/run-lookups.ts";
import { ALL_KEYS } from "../../store/items/run-records.ts";
import { readCommit } from "../../store/log/commit.ts";
import { emptyIds } from "../../store/log/id-set.ts";
import { feedKey } from "../../store/log/notification-log.ts";
import {
  type SessionCommit,
  type SessionCommitItem,
  type SessionContent,
  sessionKey,
  sessionRefOf,
} from "../../store/log/session-log.ts";
import { assertReadable, findSession } from "../read/session.ts";
import { syncSummary } from "../write/summary.ts";
import { announceCommit } from "./announce.ts";
import { withoutText } from "./erased-notification.ts";

const TIME_BUDGET_MS = 20_000;
const REQUEST_BUDGET_MS = 5_000;
const RUNS_A_STEP = 100;
const BLANKS_AT_ONCE = 20;

type Sealing = Uses<"table" | "sessions" | "ring" | "config" | "now">;

/** Appends a commit that refuses every later read, unless `sealOf` gives none. `dispatch` then blanks the rest. */
async function seal(
  services: Sealing,
  ref: SessionRef,
  sealOf: (head: SessionCommit | undefined) => { rows?: StoredRow[]; expired?: SessionState["expired"] } | undefined,
): Promise<void> {
  const now = services.now();
  const { head, wrote } = await services.sessions.append(sessionKey(ref), async ({ head }) => {
    const given = sealOf(head);
    if (!given) return { result: undefined };
    const { rows = [], expired } = given;
    const state = { createdAt: head?.content.state.createdAt ?? now, updatedAt: now, erased: true, expired } as const;
    const dueAt = now + services.config.ringAgainAfterMs;
    return { result: undefined, change: { content: { rows, state }, added: emptyIds(), dropsIds: true, dueAt } };
  });
  if (wrote && head) await services.ring([head]);
  if (head?.content.state.erased) await restamp(services.table, ref);
}

/** Erases a session whose retention period has run out, if `isDue` still holds. A newer event will reopen it. */
export function expireSession(
  services: Sealing,
  ref: SessionRef,
  isDue: (state: SessionState | undefined) => boolean,
): Promise<void> {
  return seal(services, ref, (head) => {
    const state = head?.content.state;
    if (state?.erased || !isDue(state)) return undefined;
    // The seal takes a seq, so that the first commit after it shares its key's seq with no blanked one.
    const seq = (head?.last ?? 0) + 1;
    const at = iso(services.now());
    const row = { type: "system", seq, runId: null, at, createdAt: at, derived: true, content: "" } as const;
    return { rows: [row], expired: { seq, pages: head ? head.pages + 1 : 0, at: state?.updatedAt ?? 0 } };
  });
}

/**
 * Erases a session for good, at a person's request. Its runs leave the lists now, and not only when `dispatch` gets to
 * them.
 */
export async function eraseSession(
  services: Uses<"table" | "sessions" | "runs" | "ring" | "config" | "now" | "logger">,
  ref: SessionRef,
): Promise<void> {
  const session = await findSession(services, ref);
  // One that only retention has erased can still be erased for good. Any other that cannot be read is refused.
  if (!session?.head?.content.state.expired) assertReadable(ref, session);
  await seal(services, ref, (head) => (head?.content.state.erased && !head.content.state.expired ? undefined : {}));
  // The seal is owed work, so `dispatch` removes whatever this leaves.
  await removeListedRuns(services, ref, performance.now() + REQUEST_BUDGET_MS).catch((error: Error) =>
    services.logger.warn("Could not take an erased session's runs off the lists yet", { ...ref, error }),
  );
}

/**
 * Removes the runs that the session's lookup finds, or only those recorded `before` a commit. False if time ran out
 * first.
 */
async function removeListedRuns(
  services: Uses<"table" | "runs" | "now">,
  ref: SessionRef,
  deadline: number,
  before?: string,
): Promise<boolean> {
  for (let to: string | undefined = ALL_KEYS.to; to; ) {
    if (performance.now() > deadline) return false;
    const page = await lookUp(services.table, ref.tenant, [sessionLookup(ref)], { ...ALL_KEYS, to }, RUNS_A_STEP);
    const records = before && (await services.runs.getMany(ref.tenant, page.keys));
    await removeRuns(
      services,
      ref,
      records ? records.filter(({ asOf }) => asOf < before).map(({ sk }) => sk) : page.keys,
    );
    to = page.last;
  }
  return true;
}

/**
 * Removes all that a sealed session stored. False if time ran out first: the seal stays due, and the sweep rings again.
 */
export async function finishErasure(services: Services, sealed: SessionCommit): Promise<boolean> {
  const { expired } = sealed.content.state;
  const deadline = performance.now() + TIME_BUDGET_MS;
  const ref = sessionRefOf(sealed.pk);
  await syncSummary(services, ref);

  // The log names the runs that have no lookup: those from earlier formats, and those that a slow writer still holds.
  const removed = new Set<string>();
  const cleared: SessionCommitItem[] = [];
  const blankCleared = () => settled(cleared.splice(0).map((item) => services.sessions.blank(item)));
  for await (const item of services.sessions.unblanked(sealed)) {
    if (performance.now() > deadline) return false;
    if (item.sk === sealed.sk) break;
    await eraseNotifications(services, ref.tenant, item);
    const commit = readCommit<SessionContent>(item);
    const keys = (commit ? runKeysIn(commit) : []).filter((key) => !removed.has(key) && removed.add(key));
    await removeRuns(services, ref, keys);
    if (cleared.push(item) === BLANKS_AT_ONCE) await blankCleared();
  }
  // The lookup finds the runs that only a damaged commit named. An expired session may have new runs by now.
  if (!(await removeListedRuns(services, ref, deadline, expired && sealed.sk))) return false;
  await blankCleared();
  await services.sessions.deleteIdPages(sealed.pk, expired?.pages);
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
