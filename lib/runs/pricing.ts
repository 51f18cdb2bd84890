import { costAt, priceIn } from "../capture/spend/rates.ts";
import type { ModelPrice, Price } from "../contract/prices.ts";
import type { ModelUsage } from "../rules/lifecycle/spend.ts";

const MAX_NAMED_MODELS = 20;

/** Prices, for one request's totals, the usage that had no price when it was recorded. */
export class LatePricing {
  readonly #prices: Map<string, Price>;
  readonly #unpricedTokens = new Map<string, number>();

  constructor(prices: readonly ModelPrice[]) {
    this.#prices = new Map(prices.map((price) => [price.model, price]));
  }

  priced<Run extends { usage: readonly ModelUsage[] }>(run: Run): Run {
    if (run.usage.every(({ costUsd }) => costUsd !== undefined)) return run;
    return { ...run, usage: run.usage.map((used) => (used.costUsd === undefined ? this.#estimated(used) : used)) };
  }

  /** The models that still have no price, those with the most tokens first. Undefined if there are none. */
  unpricedModels(): string[] | undefined {
    const models = [...this.#unpricedTokens].sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1));
    return models.length > 0 ? models.slice(0, MAX_NAMED_MODELS).map(([model]) => model) : undefined;
  }

  #estimated(used: ModelUsage): ModelUsage {
    const price = priceIn(this.#prices, used.model);
    if (price) return { ...used, costUsd: costAt(price, used), estimated: true };
    this.#unpricedTokens.set(used.model, (this.#unpricedTokens.get(used.model) ?? 0) + used.input + used.output);
    return used;
  }
}
