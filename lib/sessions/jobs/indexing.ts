import type { SessionRef } from "../../contract/ids.ts";
import type { Uses } from "../../platform/services.ts";
import { projectRuns } from "../../runs/project.ts";
import { INDEXING_PREFIX, type IndexingItem } from "../../store/items/indexing.ts";
import { INDEXED_FORMAT } from "../../store/items/session-names.ts";
import { summaryIn } from "../../store/items/summaries.ts";
import { rebuildRuns } from "../../store/log/earlier-runs.ts";
import { sessionKey, sessionRefOf } from "../../store/log/session-log.ts";
import { dueMark } from "../../store/table/due.ts";
import { type Listed, listed, listKeys } from "../../store/table/lists.ts";
import { replace } from "../../store/table/revise.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { settled } from "../../store/table/settled.ts";
import { syncSummary } from "../write/summary.ts";

const TIME_BUDGET_MS = 20_000;
const SESSIONS_AT_ONCE = 10;

type Indexing = Uses<"table" | "sessions" | "summaries" | "tenants" | "runs" | "names" | "config" | "now">;

/** Writes all that is derived from a session's log about its runs. Doing it again changes nothing. */
export async function indexSession(services: Indexing, ref: SessionRef): Promise<void> {
  const tip = await services.sessions.tip(sessionKey(ref));
  const { head } = tip;
  if (!head?.content.state.run) return syncSummary(services, ref, { checked: true });
  const heartbeat = summaryIn(tip)?.heartbeat;
  await projectRuns(services, head, await rebuildRuns(services.table, head), { heartbeat, isRebuild: true });
}

/** Indexes a tenant's sessions, newest first, until time runs out. The sweep then rings for the rest. */
export async function continueIndexing(services: Indexing, key: ItemKey): Promise<void> {
  const { table, names, config, now } = services;
  const tenant = key.pk.slice(INDEXING_PREFIX.length);
  const deadline = performance.now() + TIME_BUDGET_MS;
  let job = await table.get<IndexingItem>(key);
  if (job ? job.leasedUntil > now() : await names.isIndexed(tenant)) return;

  /** False if time is up, or another worker has taken over. */
  async function saveProgress(cursor: string | undefined): Promise<boolean> {
    const hasTime = performance.now() < deadline;
    const leasedUntil = now() + (hasTime ? config.ringAgainAfterMs : 0);
    job = await replace(table, job, { ...key, ...dueMark(key, leasedUntil), cursor, leasedUntil });
    return hasTime && job !== undefined;
  }

  async function index(sessions: Listed[]): Promise<void> {
    const refs = sessions.map(({ pk }) => sessionRefOf(pk));
    await settled(refs.map((ref) => indexSession(services, ref)));
    // In order, since the oldest session's name says that all is done.
    for (const ref of refs) await names.add(ref);
  }

  // An earlier release's progress counts for nothing, since it wrote an earlier format.
  if (!(await saveProgress((job?.v ?? 0) < INDEXED_FORMAT ? undefined : job?.cursor))) return;
  const batch: Listed[] = [];
  const list = { index: "byTenant", list: listKeys.sessions(tenant), cursor: job?.cursor, batch: 200 } as const;
  for await (const session of listed(table, list)) {
    if (batch.push(session) < SESSIONS_AT_ONCE) continue;
    await index(batch.splice(0));
    if (!(await saveProgress(session.cursor))) return;
  }
  await index(batch);
  await table.delete(key);
}
