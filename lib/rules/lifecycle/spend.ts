import { PRICE_SOURCES, type PriceSource, type Spend, type Tokens } from "../../contract/usage.ts";

/** One model's totals in a run. */
export interface ModelUsage extends Tokens {
  model: string;
  costUsd?: number;
  estimated?: true;
  priceSource?: PriceSource;
}

/**
 * Totals only grow, so the greater is the later. The other fields break ties, so that arrival order does not matter.
 */
const rank = ({ input, output, cached, cacheWrite, costUsd, estimated }: ModelUsage): number[] => [
  input + output,
  costUsd === undefined ? 0 : estimated ? 1 : 2,
  costUsd ?? 0,
  output,
  cached,
  cacheWrite,
];

function outranks(a: ModelUsage, b: ModelUsage): boolean {
  const theirs = rank(b);
  const leads = rank(a).map((value, index) => value - (theirs[index] as number));
  return (leads.find((lead) => lead !== 0) ?? 0) > 0;
}

/** The latest totals of each model, by name. */
export function mergeUsage(known: readonly ModelUsage[], reported: readonly ModelUsage[]): ModelUsage[] {
  const latest = new Map(known.map((usage) => [usage.model, usage]));
  for (const usage of reported) {
    const rival = latest.get(usage.model);
    if (!rival || outranks(usage, rival)) latest.set(usage.model, usage);
  }
  return [...latest.values()].sort((a, b) => (a.model < b.model ? -1 : 1));
}

/** The cost is null if any model is unpriced, since a partial sum would be taken for the whole. */
export function spendOf(usage: readonly ModelUsage[] = []): Spend {
  if (!usage.length) return { tokens: null, models: null, costUsd: null, costSource: null };
  const sum = (field: keyof Tokens | "costUsd"): number => usage.reduce((total, each) => total + (each[field] ?? 0), 0);
  const isPriced = usage.every(({ costUsd }) => costUsd !== undefined);
  const source = isPriced && PRICE_SOURCES.find((each) => usage.some((used) => used.priceSource === each));
  return {
    tokens: { input: sum("input"), cached: sum("cached"), cacheWrite: sum("cacheWrite"), output: sum("output") },
    models: usage.map(({ model }) => model),
    costUsd: isPriced ? Number(sum("costUsd").toFixed(9)) : null,
    costSource: !isPriced ? null : usage.some(({ estimated }) => estimated) ? "estimated" : "reported",
    ...(source && { priceSource: source }),
  };
}
