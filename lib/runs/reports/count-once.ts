import type { SessionRef } from "../../contract/ids.ts";
import { iso } from "../../contract/time.ts";
import type { Uses } from "../../platform/services.ts";
import { type AgentSession, agentSessionOf, joinReporters } from "../../store/items/reporters.ts";
import { nextRunKey, sessionLookup } from "../../store/items/run-lookups.ts";
import {
  ALL_KEYS,
  type KeyRange,
  type RunItem,
  type RunKey,
  recordIn,
  type StoredRecord,
} from "../../store/items/run-records.ts";
import { momentIn, replaces, START_TOLERANCE_MS, turnOf } from "./turns.ts";

/** How many of a session's runs that start up to a given moment are compared with a turn. */
const NEAREST_RUNS = 6;
const RUNS_A_QUERY = 100;

type Counting = Uses<"table" | "runs" | "now">;

/** The run that counts in place of `record`, if one of the `others` has reported the same turn better. */
export async function betterReport(
  { runs }: Uses<"runs">,
  others: readonly SessionRef[],
  record: StoredRecord,
): Promise<StoredRecord | undefined> {
  const turn = turnOf(record);
  for (const other of others) {
    for (const moment of new Set([turn.start + START_TOLERANCE_MS.open, momentIn(turn)])) {
      const range = { ...ALL_KEYS, to: iso(moment + 1) };
      const { items } = await runs.lookupPage(other.tenant, [sessionLookup(other)], range, NEAREST_RUNS);
      const better = items.flatMap((item) => recordIn(item) ?? []).find((rival) => replaces(rival, record));
      if (better) return better;
    }
  }
  return undefined;
}

/** A session's run records that start in `range`, newest first. */
export async function* recordsOf({ runs }: Uses<"runs">, ref: SessionRef, range = ALL_KEYS): AsyncGenerator<RunItem> {
  for (let to: string | undefined = range.to; to; ) {
    const page = await runs.lookupPage(ref.tenant, [sessionLookup(ref)], { ...range, to }, RUNS_A_QUERY);
    yield* page.items;
    to = page.last;
  }
}

/**
 * Marks or clears a run as a duplicate. After a write it decides again, since a racing writer may have changed what the
 * decision was made from. Totals are synced even with nothing to change, in case an earlier attempt died before that.
 * If only the `changed` sessions have news, a run that counts is compared with those alone.
 */
async function decide(
  services: Counting,
  ref: SessionRef,
  others: readonly SessionRef[],
  key: RunKey,
  changed = others,
): Promise<void> {
  const { runs, now } = services;
  for (let rivals = changed; ; rivals = others) {
    const item = await runs.get(ref.tenant, key);
    const record = recordIn(item);
    if (!record || !agentSessionOf(ref.tenant, record.labels)) return;
    const isDuplicate = Boolean(await betterReport(services, item?.isDuplicate ? others : rivals, record));
    if (isDuplicate === Boolean(item?.isDuplicate)) return runs.totals.sync(ref, key, now());
    await runs.markDuplicate(ref.tenant, key, isDuplicate);
  }
}

/** Decides again for each of the runs of `ref` that starts in `range`, and for the last one before it. */
export async function reconsider(
  services: Counting,
  session: AgentSession,
  ref: SessionRef,
  rivals: readonly SessionRef[],
  range?: KeyRange,
  changed = rivals,
): Promise<void> {
  const earlier = range && { ...ALL_KEYS, to: range.from };
  const items = earlier ? (await services.runs.lookupPage(ref.tenant, [sessionLookup(ref)], earlier, 1)).items : [];
  for await (const item of recordsOf(services, ref, range)) items.push(item);
  for (const item of items) {
    const isOfSession = agentSessionOf(ref.tenant, recordIn(item)?.labels ?? {})?.id === session.id;
    if (isOfSession) await decide(services, ref, rivals, item.sk, changed);
  }
}

/** Call it once a run's record is written. Of all the reports of its turn, one is then left to count. */
export async function countOnce(services: Counting, ref: SessionRef, key: RunKey, record: StoredRecord): Promise<void> {
  const session = agentSessionOf(ref.tenant, record.labels);
  const others = session ? (await joinReporters(services.table, session, ref)).others : [];
  if (!session || !others.length) return;
  await decide(services, ref, others, key);
  // While the run was open it covered all later turns, so those up to the session's next run may have changed too.
  const { start, end = start } = turnOf(record);
  const next = await nextRunKey(services.table, ref, key);
  const until = next && Math.max(Date.parse(next.split("#")[0] as string), end) + START_TOLERANCE_MS.open;
  const range = { from: iso(start - START_TOLERANCE_MS.open), to: until ? iso(until) : ALL_KEYS.to };
  for (const other of others) {
    await reconsider(services, session, other, [ref, ...others.filter((each) => each !== other)], range, [ref]);
  }
}
