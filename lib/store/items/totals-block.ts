import { digest } from "../../contract/digest.ts";
import { RUN_STATUS_FILTERS, type RunStatusFilter } from "../../contract/runs.ts";
import type { Labels } from "../../contract/terms.ts";
import { jsonBytes } from "../../contract/text.ts";
import type { ModelUsage } from "../../rules/lifecycle/spend.ts";
import { compress, decompress } from "../log/commit.ts";
import type { RunKey, StoredRecord } from "./run-records.ts";

/** With `MAX_ENTRY_BYTES`, this keeps a block within DynamoDB's 400 KB even if nothing in it compresses. */
export const BLOCK_RUNS = 256;
const MAX_ENTRY_BYTES = 1_500;
const ID_BYTES = 8;

/** What runs are filtered and grouped by. A block stores each distinct one once, as JSON, so it can gain a field. */
export interface Dimensions {
  instanceId: string;
  labels: Labels;
}

/** All that a total needs of a run. */
export interface CountedRun {
  startedAt: number;
  dimensions: Dimensions;
  status: RunStatusFilter;
  toolCalls: number;
  usage: readonly ModelUsage[];
}

/** A run that is still open, or too large for a block, is only named there. Its figures are read from its record. */
export type Entry = CountedRun | RunKey;

/** `model` is an index into the block's models. */
type PackedUsage = [
  model: number,
  input: number,
  cached: number,
  cacheWrite: number,
  output: number,
  costUsd: number | null,
  estimated: number,
];

/** The start is in milliseconds after the block's `base`. The status is an index into `RUN_STATUS_FILTERS`. */
type PackedRun = [start: number, dimensions: number, status: number, toolCalls: number, usage: PackedUsage[]];

interface Packed {
  base: number;
  dimensions: Dimensions[];
  models: string[];
  entries: (PackedRun | RunKey)[];
}

export function countedRun({ startedAt, instanceId, labels, status, toolCalls, usage = [] }: StoredRecord): CountedRun {
  const dimensions = { instanceId, labels };
  return { startedAt: Date.parse(startedAt), dimensions, status: status ?? "open", toolCalls: toolCalls.total, usage };
}

export function entryOf(key: RunKey, record: StoredRecord): Entry {
  const run = countedRun(record);
  return run.status === "open" || jsonBytes(run) > MAX_ENTRY_BYTES ? key : run;
}

export const entryId = (key: RunKey): string => digest([key], ID_BYTES * 2);

export const unpackIds = (ids: Uint8Array = Buffer.of()): string[] =>
  Buffer.from(ids)
    .toString("hex")
    .match(new RegExp(`.{${ID_BYTES * 2}}`, "g")) ?? [];

/** Numbers the distinct values that it is given. */
class Interned<T> {
  readonly values: T[] = [];
  private readonly indexes = new Map<string, number>();

  indexOf(value: T): number {
    const json = JSON.stringify(value);
    if (!this.indexes.has(json)) this.indexes.set(json, this.values.push(value) - 1);
    return this.indexes.get(json) as number;
  }
}

/** The attributes that hold entries, given by their ids. The ids stay apart, since a total has no use for them. */
export function pack(byId: ReadonlyMap<string, Entry>): { ids: Uint8Array; body: Uint8Array } {
  const [dimensions, models] = [new Interned<Dimensions>(), new Interned<string>()];
  const packUsage = ({ model, input, cached, cacheWrite, output, costUsd, estimated }: ModelUsage): PackedUsage => [
    models.indexOf(model),
    input,
    cached,
    cacheWrite,
    output,
    costUsd ?? null,
    estimated ? 1 : 0,
  ];
  const base = [...byId.values()].find((entry) => typeof entry !== "string")?.startedAt ?? 0;
  const entries = [...byId.values()].map((entry): PackedRun | RunKey => {
    if (typeof entry === "string") return entry;
    const { startedAt, toolCalls, usage } = entry;
    const status = RUN_STATUS_FILTERS.indexOf(entry.status);
    return [startedAt - base, dimensions.indexOf(entry.dimensions), status, toolCalls, usage.map(packUsage)];
  });
  const packed: Packed = { base, dimensions: dimensions.values, models: models.values, entries };
  return { ids: Buffer.from([...byId.keys()].join(""), "hex"), body: compress(JSON.stringify(packed)) };
}

/** The entries, in the order of their ids. Throws if the body is damaged. */
export function unpack(body: Uint8Array): Entry[] {
  const { base, dimensions, models, entries }: Packed = JSON.parse(decompress(body).json.toString());
  const unpackUsage = ([model, input, cached, cacheWrite, output, costUsd, estimated]: PackedUsage): ModelUsage => ({
    model: models[model] as string,
    input,
    cached,
    cacheWrite,
    output,
    costUsd: costUsd ?? undefined,
    estimated: estimated ? true : undefined,
  });
  return entries.map((entry) => {
    if (typeof entry === "string") return entry;
    const [start, shared, status, toolCalls, usage] = entry;
    return {
      startedAt: base + start,
      dimensions: dimensions[shared] as Dimensions,
      status: RUN_STATUS_FILTERS[status] as RunStatusFilter,
      toolCalls,
      usage: usage.map(unpackUsage),
    };
  });
}
