import { inflateRawSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import { iso } from "../../contract/time.ts";
import { compress } from "../log/commit.ts";
import { DICTIONARY_V1 } from "../log/dictionary.ts";
import { type ItemKey, TTL_ATTRIBUTE } from "../table/schema.ts";
import type { QueryPage, Table } from "../table/table.ts";

export const RUNS_PREFIX = "runs#";
/** Far longer than a writer that is already under way can take. */
const TOMBSTONE_SECONDS = 86_400;
/** Sorts after every commit's key. */
export const FOR_GOOD = "~";
const CACHED_MONTHS = 1_000;

export interface RunRef extends SessionRef {
  runId: string;
  startedAt: number;
}

/** One run's record. With no `body`, it only stops a slow writer from bringing a removed one back. */
export interface RunItem extends ItemKey {
  /** The key of the commit that it reflects. */
  asOf: string;
  instanceId?: string;
  sessionId?: string;
  body?: Uint8Array;
  digest?: SearchDigest;
}

/** What a search needs of an ended run: where its rows stop, and a filter of the text up to there. */
export interface SearchDigest {
  lastSeq: number;
  grams?: Uint8Array;
}

/** Sort keys from `from` up to, and not with, `to`. A time's ISO form is a bound on when runs started. */
export interface KeyRange {
  from: string;
  to: string;
}

const directoryKey = (tenant: string): string => RUNS_PREFIX + tenant;
const monthOf = (sk: string): string => sk.slice(0, "YYYY-MM".length);

/** The sort key is a reader's cursor, which may pass over others' runs, so it names none. */
export function runItemKey({ tenant, instanceId, sessionId, runId, startedAt }: RunRef): ItemKey {
  const sk = `${iso(startedAt)}#${digest([instanceId, sessionId, runId])}`;
  return { pk: `${directoryKey(tenant)}#${monthOf(sk)}`, sk };
}

export const bodyOf = <T>(body: Uint8Array): T =>
  JSON.parse(inflateRawSync(body, { dictionary: DICTIONARY_V1 }).toString());

/** A tenant's run records, in a partition for each month. */
export class RunItems {
  private readonly listedMonths = new LRUCache<string, true>({ max: CACHED_MONTHS });

  constructor(private readonly table: Table) {}

  get(ref: RunRef): Promise<RunItem | undefined> {
    return this.table.get(runItemKey(ref));
  }

  /** Does nothing if the item reflects a later commit. A run with no digest is open. */
  async put(ref: RunRef, asOf: string, record: object, digest?: SearchDigest): Promise<void> {
    const { tenant, instanceId, sessionId } = ref;
    const key = runItemKey(ref);
    if (!this.listedMonths.has(key.pk)) {
      await this.table.put({ pk: directoryKey(tenant), sk: monthOf(key.sk) });
      this.listedMonths.set(key.pk, true);
    }
    const listed = digest ? { digest } : { openList: directoryKey(tenant), listedAs: key.sk };
    await this.putUnlessNewer({
      ...key,
      asOf,
      instanceId,
      sessionId,
      body: compress(JSON.stringify(record)),
      ...listed,
    });
  }

  remove({ pk, sk }: ItemKey, asOf: string, now: number): Promise<void> {
    return this.putUnlessNewer({ pk, sk, asOf, [TTL_ATTRIBUTE]: Math.floor(now / 1000) + TOMBSTONE_SECONDS });
  }

  /** The months in `range` in which a run started, newest first. */
  async months(tenant: string, { from, to }: KeyRange): Promise<string[]> {
    const values = { ":pk": directoryKey(tenant), ":from": monthOf(from), ":to": monthOf(to) };
    const months: string[] = [];
    const query = { keys: "pk = :pk AND sk BETWEEN :from AND :to", values, backward: true };
    for await (const { sk } of this.table.each(query)) months.push(sk);
    return months;
  }

  /** One query's worth of a month, newest first. */
  page(tenant: string, month: string, range: KeyRange, limit?: number): Promise<QueryPage<RunItem>> {
    const values = { ":pk": `${directoryKey(tenant)}#${month}`, ...boundsOf(range) };
    return this.table.query({ keys: "pk = :pk AND sk BETWEEN :from AND :to", values, backward: true, limit });
  }

  /** The same, of the runs that the index lists as open, whatever their month. */
  async openPage(tenant: string, range: KeyRange, limit: number): Promise<QueryPage<RunItem>> {
    const values = { ":list": directoryKey(tenant), ...boundsOf(range) };
    const keys = "openList = :list AND listedAs BETWEEN :from AND :to";
    const { items, last } = await this.table.query({ index: "open", keys, values, backward: true, limit });
    const found = await this.table.getMany<RunItem>(items);
    return { items: found.sort((a, b) => (a.sk < b.sk ? 1 : -1)), last };
  }

  private async putUnlessNewer<T extends RunItem>(item: T): Promise<void> {
    await this.table.put(item, {
      condition: "attribute_not_exists(pk) OR asOf <= :asOf",
      values: { ":asOf": item.asOf },
    });
  }
}

/** BETWEEN includes its end, so a `to` that is an item's key becomes the text just before it. */
function boundsOf({ from, to }: KeyRange): Record<string, string> {
  const before = `${to.slice(0, -1)}${String.fromCharCode(to.charCodeAt(to.length - 1) - 1)}~`;
  return { ":from": from, ":to": before };
}
