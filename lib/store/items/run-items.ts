import { LRUCache } from "lru-cache";
import type { SessionRef } from "../../contract/ids.ts";
import { compress } from "../log/commit.ts";
import { KeyedMutex } from "../table/keyed-mutex.ts";
import { type ItemKey, tombstoneExpiry } from "../table/schema.ts";
import { settled } from "../table/settled.ts";
import type { Table } from "../table/table.ts";
import { DayTotals } from "./day-totals.ts";
import { lookUp, lookupKey, lookupsOf, sessionLookup } from "./run-lookups.ts";
import {
  boundsOf,
  endedKey,
  KEYS_BETWEEN,
  type KeyRange,
  monthlyKey,
  monthOf,
  type RunItem,
  type RunKey,
  type StoredRecord,
} from "./run-records.ts";

/** A tombstone's `asOf`. It sorts after every commit's key. */
const FOR_GOOD = "~";
const CACHED_MONTHS = 1_000;
/** A query is charged for its bytes, and a batch for each key, so past this many keys their whole range is cheaper. */
const MAX_FILTERS_BY_KEY = 50;

/** A Bloom filter of an ended run's text, up to the row `lastSeq`. */
export interface SearchFilter {
  lastSeq: number;
  grams: Uint8Array;
}

type FilterItem = ItemKey & { asOf: string } & Partial<SearchFilter>;

/** What one commit says of one run. */
export interface RunVersion {
  key: RunKey;
  /** The commit's key. */
  asOf: string;
  record: StoredRecord;
  /** Only for an ended run. */
  lastSeq?: number;
  filter?: SearchFilter;
  /** The lookups that are stored already. */
  lookups?: readonly string[];
  isDuplicate?: boolean;
}

/** Records, newest first. There may be more before the sort key `last`. */
export interface RunPage {
  items: RunItem[];
  last?: string;
}

const directoryKey = (tenant: string): string => `runs#${tenant}`;

/** Where the indexes list a tenant's open runs, by their start, and its ended ones, by their end. */
const INDEXED = {
  open: { index: "open", attribute: "openList", list: directoryKey },
  ended: { index: "byTenant", attribute: "tenantList", list: (tenant: string) => `ended#${tenant}` },
} as const;

export function recordItem(
  tenant: string,
  { key, asOf, record, lastSeq, lookups = [], isDuplicate }: RunVersion,
): RunItem {
  const { attribute, list } = INDEXED[record.endedAt ? "ended" : "open"];
  return {
    ...monthlyKey("runs", tenant, key),
    asOf,
    body: compress(JSON.stringify(record)),
    lastSeq,
    isDuplicate,
    lookups: [...new Set([...lookups, ...lookupsOf(record)])],
    [attribute]: list(tenant),
    listedAs: record.endedAt ? endedKey(key, record.endedAt) : key,
  };
}

/** All that is derived from the log about a tenant's runs: records, search filters, lookups and totals. */
export class RunItems {
  readonly totals: DayTotals;
  /** By session. Whoever writes a session's runs takes its turn here, and so builds on the last writer's work. */
  readonly writers = new KeyedMutex();
  private readonly listedMonths = new LRUCache<string, true>({ max: CACHED_MONTHS });

  constructor(private readonly table: Table) {
    this.totals = new DayTotals(table);
  }

  get(tenant: string, key: RunKey): Promise<RunItem | undefined> {
    return this.table.get(monthlyKey("runs", tenant, key));
  }

  /** In the order of `keys`. */
  async getMany(tenant: string, keys: readonly RunKey[]): Promise<RunItem[]> {
    const found = await this.table.getMany<RunItem>([...new Set(keys)].map((key) => monthlyKey("runs", tenant, key)));
    const byKey = new Map(found.map((item) => [item.sk, item]));
    return keys.flatMap((key) => byKey.get(key) ?? []);
  }

  /** Does nothing to a record that reflects a later commit. Whatever leads to a record is stored before it. */
  async put(tenant: string, version: RunVersion, now: number): Promise<void> {
    const { key, asOf, filter } = version;
    const item = recordItem(tenant, version);
    const added = (item.lookups ?? []).filter((lookup) => !version.lookups?.includes(lookup));
    await settled<unknown>([
      this.listMonth(tenant, monthOf(key)),
      ...added.map((lookup) => this.table.put(lookupKey(tenant, lookup, key))),
    ]);
    const [isStored] = await settled([
      this.putUnlessNewer(item),
      ...(filter ? [this.putUnlessNewer({ ...monthlyKey("filters", tenant, key), asOf, ...filter })] : []),
    ]);
    if (!isStored && (await this.get(tenant, key))?.asOf === FOR_GOOD) await this.deleteLookups(tenant, key, added);
    else await this.totals.sync({ tenant, instanceId: version.record.instanceId }, key, now);
  }

  async markDuplicate(tenant: string, key: RunKey, isDuplicate: boolean): Promise<void> {
    await this.table.update(monthlyKey("runs", tenant, key), {
      update: "SET isDuplicate = :isDuplicate",
      condition: "attribute_exists(body)",
      values: { ":isDuplicate": isDuplicate },
    });
  }

  /** Removes a run for good. Its session's lookup goes last, so that a repeat after a crash finds the run again. */
  async remove(session: SessionRef, key: RunKey, now: number): Promise<void> {
    const { tenant } = session;
    const own = sessionLookup(session);
    const others = (await this.get(tenant, key))?.lookups?.filter((lookup) => lookup !== own);
    await this.deleteLookups(tenant, key, others ?? []);
    const tombstone = { asOf: FOR_GOOD, ...tombstoneExpiry(now) };
    const kinds = ["runs", "filters"] as const;
    await settled(kinds.map((kind) => this.table.put({ ...monthlyKey(kind, tenant, key), ...tombstone })));
    await this.totals.sync(session, key, now);
    await this.deleteLookups(tenant, key, [own]);
  }

  /** The months in `range` in which a run started, newest first. */
  async months(tenant: string, { from, to }: KeyRange): Promise<string[]> {
    const values = { ":pk": directoryKey(tenant), ":from": monthOf(from), ":to": monthOf(to) };
    const months: string[] = [];
    for await (const { sk } of this.table.each({ keys: KEYS_BETWEEN, values, backward: true })) months.push(sk);
    return months;
  }

  async monthPage(tenant: string, month: string, range: KeyRange, limit: number): Promise<RunPage> {
    const values = { ":pk": monthlyKey("runs", tenant, month).pk, ...boundsOf(range) };
    const { items, last } = await this.table.query<RunItem>({ keys: KEYS_BETWEEN, values, backward: true, limit });
    return { items, last: last?.sk as string | undefined };
  }

  /** Open runs by their start, or ended ones by their end. */
  async indexPage(tenant: string, which: keyof typeof INDEXED, range: KeyRange, limit: number): Promise<RunPage> {
    const { index, attribute, list } = INDEXED[which];
    const values = { ":list": list(tenant), ...boundsOf(range) };
    const keys = `${attribute} = :list AND listedAs BETWEEN :from AND :to`;
    const page = await this.table.query<RunItem>({ index, keys, values, backward: true, limit });
    const listed = page.items.map(({ sk }) => sk);
    const records = new Map((await this.getMany(tenant, listed)).map((item) => [item.sk, item]));
    // The index lags, so it may list a run where it no longer belongs.
    const current = page.items.filter(({ sk, listedAs }) => records.get(sk)?.listedAs === listedAs);
    return { items: current.map(({ sk }) => records.get(sk) as RunItem), last: page.last?.listedAs as string };
  }

  async lookupPage(tenant: string, lookups: readonly string[], range: KeyRange, limit: number): Promise<RunPage> {
    const { keys, last } = await lookUp(this.table, tenant, lookups, range, limit);
    return { items: await this.getMany(tenant, keys), last };
  }

  /**
   * The search filters of those runs that have one. `areAdjacent`: the keys are newest first, with few other runs
   * between.
   */
  async filters(tenant: string, keys: readonly RunKey[], areAdjacent = false): Promise<Map<RunKey, SearchFilter>> {
    const [newest = "", oldest = ""] = [keys[0], keys.at(-1)];
    const items: FilterItem[] = [];
    if (areAdjacent && keys.length > MAX_FILTERS_BY_KEY && monthOf(newest) === monthOf(oldest)) {
      const values = { ":pk": monthlyKey("filters", tenant, newest).pk, ":from": oldest, ":to": newest };
      for await (const item of this.table.each<FilterItem>({ keys: KEYS_BETWEEN, values })) items.push(item);
    } else items.push(...(await this.table.getMany<FilterItem>(keys.map((key) => monthlyKey("filters", tenant, key)))));
    return new Map(items.flatMap(({ sk, lastSeq = 0, grams }) => (grams ? [[sk, { lastSeq, grams }]] : [])));
  }

  private async listMonth(tenant: string, month: string): Promise<void> {
    if (this.listedMonths.has(`${tenant} ${month}`)) return;
    await this.table.put({ pk: directoryKey(tenant), sk: month });
    this.listedMonths.set(`${tenant} ${month}`, true);
  }

  private async deleteLookups(tenant: string, key: RunKey, lookups: readonly string[]): Promise<void> {
    await settled(lookups.map((lookup) => this.table.delete(lookupKey(tenant, lookup, key))));
  }

  private putUnlessNewer(item: RunItem | FilterItem): Promise<boolean> {
    return this.table.put(item, {
      condition: "attribute_not_exists(pk) OR asOf <= :asOf",
      values: { ":asOf": item.asOf },
    });
  }
}
