import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import { SHORT_SHA_CHARS } from "../../contract/runs.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import { boundsOf, KEYS_BETWEEN, type KeyRange, type RunKey, type StoredRecord } from "./run-records.ts";

/** A lookup is a partition of empty items, whose sort keys are those of the runs that it finds. Its name is a hash. */
export const lookupKey = (tenant: string, lookup: string, key: RunKey): ItemKey => ({
  pk: `lookup#${tenant}#${lookup}`,
  sk: key,
});

export const sessionLookup = ({ instanceId, sessionId }: Omit<SessionRef, "tenant">): string =>
  digest(["session", instanceId, sessionId]);

/** Receipts may hold only the start of a hash, so the lookup is by that, and a reader compares the rest. */
export const commitLookup = (sha: string): string => digest(["commit", sha.slice(0, SHORT_SHA_CHARS)]);

export const pullRequestLookup = (url: string): string => digest(["pr", url.toLowerCase()]);

/** Every lookup that must find this run. */
export const lookupsOf = (record: StoredRecord): string[] => [
  sessionLookup(record),
  ...(record.shas ?? []).map(commitLookup),
  ...(record.changes?.pullRequests ?? []).map(pullRequestLookup),
];

/** The newest runs in `range` that any of `lookups` finds, newest first. There may be more before `last`. */
export async function lookUp(
  table: Table,
  tenant: string,
  lookups: readonly string[],
  range: KeyRange,
  limit: number,
): Promise<{ keys: RunKey[]; last?: RunKey }> {
  const pages = await Promise.all(
    lookups.map((lookup) => {
      const values = { ":pk": lookupKey(tenant, lookup, "").pk, ...boundsOf(range) };
      return table.query<ItemKey>({ keys: KEYS_BETWEEN, values, backward: true, limit });
    }),
  );
  const found = pages.flatMap(({ items }) => items.map(({ sk }) => sk));
  // Any lookup that has more has given `limit` keys, so none of its unread ones is among the newest `limit`.
  const keys = found.sort().reverse().slice(0, limit);
  return { keys, last: found.length > limit || pages.some(({ last }) => last) ? keys.at(-1) : undefined };
}

/** The session's first run after the one with this key. */
export async function nextRunKey(table: Table, ref: SessionRef, key: RunKey): Promise<RunKey | undefined> {
  const values = { ":pk": lookupKey(ref.tenant, sessionLookup(ref), key).pk, ":key": key };
  return (await table.query<ItemKey>({ keys: "pk = :pk AND sk > :key", values, limit: 1 })).items[0]?.sk;
}
