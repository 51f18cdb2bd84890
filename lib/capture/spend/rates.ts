import type { Price } from "../../contract/prices.ts";
import type { Tokens } from "../../contract/usage.ts";

/** Gateways and clouds put their own name before a model's. */
export const bareName = (model: string): string => model.replace(/^.*\//, "").replace(/^(?:[a-z-]+\.)?anthropic\./, "");

export const priceIn = (prices: ReadonlyMap<string, Price>, model: string): Price | undefined =>
  prices.size > 0 ? (prices.get(model) ?? prices.get(bareName(model))) : undefined;

/** What tokens cost, in dollars. `cacheWriteHour` is the part of `cacheWrite` that is kept for an hour. */
export function costAt(price: Price, tokens: Tokens & { cacheWriteHour?: number }): number {
  const { input, output, cached = input, cacheWrite = input, cacheWriteHour = cacheWrite } = price;
  const hourly = Math.min(tokens.cacheWriteHour ?? 0, tokens.cacheWrite);
  const perMillion =
    (tokens.input - tokens.cached - tokens.cacheWrite) * input +
    tokens.cached * cached +
    (tokens.cacheWrite - hourly) * cacheWrite +
    hourly * cacheWriteHour +
    tokens.output * output;
  return perMillion / 1e6;
}
