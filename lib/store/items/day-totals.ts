import { LRUCache } from "lru-cache";
import { digest } from "../../contract/digest.ts";
import { createBatcher } from "../table/batcher.ts";
import { type Revised, replace, untilStored } from "../table/revise.ts";
import { tombstoneExpiry } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import { countedRecordIn, KEYS_BETWEEN, type KeyRange, monthlyKey, type RunItem, type RunKey } from "./run-records.ts";
import type { InstanceRef } from "./tenants.ts";
import { BLOCK_RUNS, type Entry, entryId, entryOf, type PackedBlock, pack, unpack, unpackIds } from "./totals-block.ts";

/** Part of the stored format. One instance's totals read only its own shard, however many instances there are. */
const SHARDS = 16;
export const TOTALS_PREFIX = "totals#";
const RUNS_A_PATCH = 100;
/** About 150 KB. The local service has one thread, and other requests wait while a reply is decoded. */
const BLOCKS_A_QUERY = 16;
const CACHED_BLOCKS = 100;

interface Block extends Revised, Partial<PackedBlock> {
  /** It has held `BLOCK_RUNS` runs, and never takes another, even after a removal. */
  isFull?: true;
}

/** A partition of blocks. */
export interface Shard {
  tenant: string;
  pk: string;
}

const shardAt = (tenant: string, index: number): Shard => ({ tenant, pk: `${TOTALS_PREFIX}${tenant}#${index}` });

export const shardOf = ({ tenant, instanceId }: InstanceRef): Shard =>
  shardAt(tenant, Number.parseInt(digest([instanceId], 4), 16) % SHARDS);

/** The shards that hold the runs of one instance, or of all. */
export const shardsOf = (tenant: string, instanceId?: string): Shard[] =>
  instanceId ? [shardOf({ tenant, instanceId })] : Array.from({ length: SHARDS }, (_, index) => shardAt(tenant, index));

export const dayOf = (key: string): string => key.slice(0, "YYYY-MM-DD".length);

/** The block that takes a run if `parent` is full. Its key has one more digit of the run's key. */
export const childOf = (parent: string, key: RunKey): string =>
  key.slice(0, parent.length + key.slice(parent.length).search(/[\da-f]/) + 1);

/**
 * A compact copy of the run records, with only what totals need. In each shard, a day's runs go in the block
 * `2026-03-01` until it is full, then in `2026-03-01T0`, `T1` or `T2`, then in a block for their hour, and so on. So a
 * block stays small, a run has one possible place, and nothing is ever moved between items.
 */
export class DayTotals {
  /** The ids in full blocks. They never gain one, so a run that is not among them needs no read of that block. */
  private readonly fullBlocks = new LRUCache<string, ReadonlySet<string>>({ max: CACHED_BLOCKS });

  private readonly patchSoon = createBatcher<{ shard: Shard; key: RunKey; now: number }, void>(
    RUNS_A_PATCH,
    async (_day, runs) => {
      const { shard, key, now } = runs[0] as (typeof runs)[number];
      await this.patchTree(shard, dayOf(key), [...new Set(runs.map((run) => run.key))], now);
      return [];
    },
  );

  constructor(private readonly table: Table) {}

  /**
   * Makes a run's entry agree with its record, or removes it if there is no record. Idempotent, and safe in any order.
   */
  sync(instance: InstanceRef, key: RunKey, now: number): Promise<void> {
    const shard = shardOf(instance);
    return this.patchSoon(`${shard.pk} ${dayOf(key)}`, { shard, key, now });
  }

  /** A shard's entries, a block at a time. They cover whole days, so some may lie outside `range`. */
  async *read(shard: Shard, { from, to }: KeyRange): AsyncGenerator<Entry[]> {
    const values = { ":pk": shard.pk, ":from": dayOf(from), ":to": `${dayOf(to)}~` };
    const query = { keys: KEYS_BETWEEN, values, only: ["sk", "body", "numbers"], limit: BLOCKS_A_QUERY };
    for await (const block of this.table.each<Block>(query)) {
      yield intactEntries(block) ?? [...(await this.recover(shard, block.sk)).values()];
    }
  }

  private async patchTree(shard: Shard, prefix: string, keys: readonly RunKey[], now: number): Promise<void> {
    const overflow = await untilStored(() => this.patchBlock(shard, prefix, keys, now));
    for (const child of new Set(overflow.map((key) => childOf(prefix, key)))) {
      const own = overflow.filter((key) => key.startsWith(child));
      await this.patchTree(shard, child, own, now);
    }
  }

  /** Returns the runs that belong in this block's children, or undefined if another writer got there first. */
  private async patchBlock(
    shard: Shard,
    prefix: string,
    keys: readonly RunKey[],
    now: number,
  ): Promise<readonly RunKey[] | undefined> {
    const cacheKey = `${shard.pk} ${prefix}`;
    const mayHold = (key: RunKey): boolean => this.fullBlocks.get(cacheKey)?.has(entryId(key)) ?? true;
    if (!keys.some(mayHold)) return keys;
    const blockKey = { pk: shard.pk, sk: prefix };
    const block = await this.table.get<Block>(blockKey);
    if (block?.isFull) this.fullBlocks.set(cacheKey, new Set(unpackIds(block.ids)));
    if (!keys.some(mayHold)) return keys;

    // The records are read after the block. A writer that holds an outdated record then also holds an old revision.
    const recordKeys = keys.filter(mayHold).map((key) => monthlyKey("runs", shard.tenant, key));
    const items = new Map((await this.table.getMany<RunItem>(recordKeys)).map((item) => [item.sk, item]));
    const intact = block ? intactEntries(block) : [];
    const entries = intact
      ? new Map(unpackIds(block?.ids).map((id, index) => [id, intact[index] as Entry]))
      : await this.recover(shard, prefix);
    const overflow: RunKey[] = [];
    // A damaged block may have been full, and then some runs are in its children.
    let isFull = intact ? block?.isFull : true;
    let hasRemoval = false;
    for (const key of keys) {
      const [id, record] = [entryId(key), countedRecordIn(items.get(key))];
      if (isFull && !entries.has(id)) overflow.push(key);
      else if (record) entries.set(id, entryOf(key, record));
      else {
        entries.delete(id);
        hasRemoval = true;
      }
      if (entries.size >= BLOCK_RUNS) isFull = true;
    }

    const content = entries.size ? pack(entries) : undefined;
    // A removal is written even if the run was absent: the new revision stops a slow writer from adding it.
    const isSame =
      content &&
      block?.body &&
      !Buffer.compare(content.body, block.body) &&
      !Buffer.compare(content.numbers, block.numbers ?? Buffer.of());
    if (isSame && !hasRemoval) return overflow;
    const next = { ...blockKey, ...content, isFull, ...(!content && !isFull && tombstoneExpiry(now)) };
    return (await replace<Block>(this.table, block, next)) && overflow;
  }

  /** The entries of a damaged block: those of the records under its key that no other block holds. */
  private async recover(shard: Shard, prefix: string): Promise<Map<string, Entry>> {
    const under = (pk: string, from: string) => ({
      keys: KEYS_BETWEEN,
      values: { ":pk": pk, ":from": from, ":to": `${from}~` },
    });
    const heldElsewhere = new Set<string>();
    const damagedBelow: string[] = [];
    for await (const block of this.table.each<Block>(under(shard.pk, dayOf(prefix)))) {
      if (intactEntries(block)) for (const id of unpackIds(block.ids)) heldElsewhere.add(id);
      else if (block.sk.length > prefix.length) damagedBelow.push(block.sk);
    }
    const entries = new Map<string, Entry>();
    for await (const item of this.table.each<RunItem>(under(monthlyKey("runs", shard.tenant, prefix).pk, prefix))) {
      const [id, record] = [entryId(item.sk), countedRecordIn(item)];
      if (!record || heldElsewhere.has(id) || damagedBelow.some((below) => item.sk.startsWith(below))) continue;
      if (shardOf({ ...shard, ...record }).pk === shard.pk) entries.set(id, entryOf(item.sk, record));
    }
    return entries;
  }
}

function intactEntries({ body, numbers = Buffer.of() }: Block): Entry[] | undefined {
  try {
    return body ? unpack({ body, numbers }) : [];
  } catch {
    return undefined;
  }
}
