import * as z from "zod";
import { MAX_COST_USD, MAX_MODEL_CHARS, MAX_MODELS, MAX_TOKENS } from "./limits.ts";

const count = z
  .int("expected a whole number of tokens")
  .min(0, "expected 0 or more")
  .max(MAX_TOKENS, `expected at most ${MAX_TOKENS}`)
  .default(0);

export const costSource = z.enum(["reported", "estimated"]);

/** Whose prices an estimate is at. The first is the least particular, and speaks for a run that has several. */
export const PRICE_SOURCES = ["list", "tenant", "machine"] as const;
export const priceSource = z.enum(PRICE_SOURCES);

/** One model's totals, as a `usage` event states them. */
const modelUsage = z
  .strictObject({
    input: count.describe("Includes cached and cacheWrite"),
    cached: count,
    cacheWrite: count,
    output: count.describe("Includes reasoning"),
    costUsd: z.number().min(0, "expected 0 or more").max(MAX_COST_USD, `expected at most ${MAX_COST_USD}`).nullish(),
  })
  .refine(({ input, cached, cacheWrite }) => cached + cacheWrite <= input, "input must include cached and cacheWrite");

export const usageByModel = z
  .record(z.string().min(1).max(MAX_MODEL_CHARS), modelUsage)
  .refine((models) => Object.keys(models).length <= MAX_MODELS, `expected at most ${MAX_MODELS} models`);

export const tokens = z.object({ input: z.int(), cached: z.int(), cacheWrite: z.int(), output: z.int() });

/** What a run has spent. What is not known is null, never 0. */
export const spendFields = {
  tokens: tokens.nullable(),
  models: z.array(z.string()).nullable(),
  costUsd: z.number().nullable().describe("Null unless every model that was used has a price"),
  costSource: costSource.nullable().describe("An estimate is not a subscription's bill"),
  priceSource: priceSource.optional().describe("Whose prices an estimate is at, if its producer said"),
};

/**
 * What a budget counts for a model with no price, in dollars a million tokens. It errs high: these were the prices of
 * Claude Opus 4.1, with every cache write kept for an hour. It can break a check but never meet one, and is in no total.
 */
export const ASSUMED_RATE = { input: 15, cached: 1.5, cacheWrite: 30, output: 75 } as const;

/** One model's totals in a run. */
type ModelSpend = Partial<Tokens> & { model: string; costUsd?: number | null };

/** What a budget counts: each model's cost, or its tokens at the assumed rate. `assumedFor` names the second kind. */
export function budgetCost(models: readonly ModelSpend[]): { costUsd: number; assumedFor: string[] } {
  const assumed = ({ input = 0, cached = 0, cacheWrite = 0, output = 0 }: ModelSpend): number =>
    ((input - cached - cacheWrite) * ASSUMED_RATE.input +
      cached * ASSUMED_RATE.cached +
      cacheWrite * ASSUMED_RATE.cacheWrite +
      output * ASSUMED_RATE.output) /
    1e6;
  const sum = models.reduce((total, each) => total + (each.costUsd ?? assumed(each)), 0);
  const assumedFor = models.filter((each) => each.costUsd == null && assumed(each) > 0).map(({ model }) => model);
  return { costUsd: Number(sum.toFixed(9)), assumedFor };
}

/** Says which rate a budget assumes for these models, and how to set the true one. */
export const describeAssumedRate = (models: readonly string[]): string =>
  `No price is known for ${models.join(", ")}, so the cost limit counts $${ASSUMED_RATE.input} a million input tokens ` +
  `and $${ASSUMED_RATE.output} a million output tokens. Set the true price with \`runfeed prices set\``;

export type Tokens = z.infer<typeof tokens>;
export type CostSource = z.infer<typeof costSource>;
export type PriceSource = z.infer<typeof priceSource>;
export type Spend = z.infer<z.ZodObject<typeof spendFields>>;
