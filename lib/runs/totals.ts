import type { StatsGroup, Totals } from "../contract/stats.ts";
import type { ModelUsage } from "../rules/lifecycle/spend.ts";
import type { StoredRecord } from "./record.ts";

/** A run's part in a group: the group's key, and the usage that counts there. */
type Share = [key: string | null, usage: readonly ModelUsage[]];

/** Every zone's days begin on one of these. */
const QUARTER_HOUR_MS = 900_000;
/** Whole numbers add up to the same in any order. */
const NANOS = 1e9;

function dayIn(timeZone: string): (time: string) => string {
  const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short" });
  let last = { quarter: Number.NaN, day: "" };
  return (time) => {
    const quarter = Math.floor(Date.parse(time) / QUARTER_HOUR_MS);
    if (quarter !== last.quarter) last = { quarter, day: format.format(Date.parse(time)) };
    return last.day;
  };
}

function sharesBy(groupBy: string, timeZone: string): (record: StoredRecord) => Share[] {
  if (groupBy === "model") return ({ usage }) => usage?.map((each): Share => [each.model, [each]]) ?? [[null, []]];
  const day = dayIn(timeZone);
  const label = groupBy.slice("label.".length);
  const keys: Record<string, (record: StoredRecord) => string | null> = {
    day: ({ startedAt }) => day(startedAt),
    agent: ({ agent }) => agent,
    instance: ({ instanceId }) => instanceId,
    status: ({ status }) => status ?? "open",
  };
  const keyOf = keys[groupBy] ?? (({ labels }) => (Object.hasOwn(labels, label) ? (labels[label] as string) : null));
  return (record) => [[keyOf(record), record.usage ?? []]];
}

const noRuns = (): Totals => ({
  runs: 0,
  failed: 0,
  statuses: { open: 0, succeeded: 0, failed: 0, cancelled: 0, lost: 0 },
  toolCalls: 0,
  tokens: null,
  costUsd: null,
  estimated: 0,
  unpriced: 0,
  unmeasured: 0,
});

function addRun(sum: Totals, { status, toolCalls }: StoredRecord, usage: readonly ModelUsage[]): void {
  sum.runs++;
  sum.statuses[status ?? "open"]++;
  sum.failed = sum.statuses.failed;
  sum.toolCalls += toolCalls.total;
  sum.unmeasured += Number(!usage.length);
  sum.unpriced += Number(usage.some(({ costUsd }) => costUsd === undefined));
  sum.estimated += Number(usage.some(({ estimated }) => estimated));
  for (const each of usage) {
    sum.tokens ??= { input: 0, cached: 0, cacheWrite: 0, output: 0 };
    for (const kind of ["input", "cached", "cacheWrite", "output"] as const) sum.tokens[kind] += each[kind];
    if (each.costUsd === undefined) continue;
    sum.costUsd = (Math.round((sum.costUsd ?? 0) * NANOS) + Math.round(each.costUsd * NANOS)) / NANOS;
  }
}

const byKey = (a: StatsGroup, b: StatsGroup): number => ((a.key ?? "") < (b.key ?? "") ? -1 : 1);
const bySpend = (a: StatsGroup, b: StatsGroup): number =>
  (b.costUsd ?? -1) - (a.costUsd ?? -1) || b.runs - a.runs || byKey(a, b);

/** Adds up runs. Days come oldest first, and other groups dearest first. */
export class Tally {
  readonly total = noRuns();
  private readonly byGroup = new Map<string | null, StatsGroup>();
  private readonly sharesOf: (record: StoredRecord) => Share[];

  constructor(
    private readonly groupBy: string,
    timeZone: string,
  ) {
    this.sharesOf = sharesBy(groupBy, timeZone);
  }

  add(record: StoredRecord): void {
    addRun(this.total, record, record.usage ?? []);
    for (const [key, usage] of this.sharesOf(record)) {
      const group = this.byGroup.get(key) ?? { key, ...noRuns() };
      this.byGroup.set(key, group);
      addRun(group, record, usage);
    }
  }

  groups(): StatsGroup[] {
    return [...this.byGroup.values()].sort(this.groupBy === "day" ? byKey : bySpend);
  }
}
