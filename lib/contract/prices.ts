import * as z from "zod";
import { MAX_MODEL_CHARS } from "./limits.ts";

export const MAX_TENANT_PRICES = 500;
const MAX_RATE = 100_000;

const rate = z.number().min(0, "expected 0 or more").max(MAX_RATE, `expected at most ${MAX_RATE}`);

export const modelName = z.string().min(1).max(MAX_MODEL_CHARS);

/** A model's price, in US dollars a million tokens. */
export const price = z.strictObject({
  input: rate.describe("US dollars a million tokens, like the others"),
  output: rate,
  cached: rate.optional().describe("For tokens read from the cache. Default: input"),
  cacheWrite: rate.optional().describe("For tokens written to the cache. Default: input"),
  cacheWriteHour: rate.optional().describe("For those that are kept for an hour. Default: cacheWrite"),
});

export const modelPrice = price.extend({ model: modelName });
export const tenantPrices = z.object({ prices: z.array(modelPrice) });

export type Price = z.infer<typeof price>;
export type ModelPrice = z.infer<typeof modelPrice>;
