import { createRequire } from "node:module";
import type { calcPrice, ModelPrice } from "@pydantic/genai-prices";
import type { Tokens } from "../../contract/usage.ts";
import { ownPrices } from "./own-prices.ts";

/** One request to a model. */
export interface ModelRequest extends Tokens {
  /** The same for each record of one request, however often it is written. */
  key: string;
  model: string | undefined;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  cacheWriteHour?: number;
  /** Web searches that the provider ran, which it bills apart from tokens. */
  searches?: number;
  /** A service tier with prices of its own, such as `fast` or `priority`. Absent for the standard one. */
  tier?: string;
  /** Who serves the model, in the agent's words. */
  provider?: string;
  /** As the agent reports it. */
  costUsd?: number;
  at?: number;
}

const HOUR_MS = 3_600_000;

/** The list has no prices for Claude's fast mode. These are its multiples of the standard ones, by the list's model id. */
const FAST_MODE = new Map([
  ["claude-opus-4-6", 6],
  ["claude-opus-4-7", 6],
  ["claude-opus-4-8", 2],
  ["claude-opus-5", 2],
]);

const BEDROCK_ID = /(?:^|\/)(?:[a-z-]+\.)?anthropic\./;
const FREE_NAME = /[-:]free$/;
const FREE = { input_mtok: 0, output_mtok: 0 };
/** Ollama's `name:tag`. A colon is otherwise before a Bedrock version, or in the name of a fine-tuned model. */
const TAGGED_NAME = /^(?!ft:|arn:).*:(?!\d+$)/;
const LOCAL_PROVIDER = /^(?:ollama|oss$|lm-?studio|llama\.?cpp)/i;

interface Listed {
  prices: ModelPrice;
  /** What the request's tier multiplies them by, if that is known. */
  times?: number;
}

let lookUp: typeof calcPrice | undefined;
const known = new Map<string, Listed | undefined>();

/** Gateways and clouds put their own name before a model's. */
const bareName = (model: string): string => model.replace(/^.*\//, "").replace(/^(?:[a-z-]+\.)?anthropic\./, "");

function baseInputPrice(prices: ModelPrice | undefined): number {
  const price = prices?.input_mtok ?? Number.NaN;
  return typeof price === "object" ? price.base : price;
}

/** The list is a megabyte of code, so it is loaded only once there is something to price. */
function findListed(model: string, tier: string | undefined, timestamp: Date): Listed | undefined {
  lookUp ??= createRequire(import.meta.url)("@pydantic/genai-prices").calcPrice as typeof calcPrice;
  const isBedrock = BEDROCK_ID.test(model);
  const first = isBedrock
    ? lookUp({}, model.replace(/^.*\//, ""), { timestamp, providerId: "aws" })
    : lookUp({}, model, { timestamp });
  // Bedrock's regional endpoints cost more than the maker's own, so only a global one can take the maker's price.
  const found =
    first ?? (isBedrock && !model.includes("global.") ? undefined : lookUp({}, bareName(model), { timestamp }));
  if (!found) return undefined;
  const {
    model: { id, price_variants = [] },
    model_price: prices,
    provider,
  } = found;
  if (!tier) return { prices, times: 1 };
  const variant = price_variants.findLast(({ when }) => when.service_tier === tier);
  if (!variant) return { prices, times: tier === "fast" ? FAST_MODE.get(id) : undefined };
  // The list dates a tier's prices from when it began to track them, so today's multiple stands for earlier days too.
  const today = lookUp({}, id, { providerId: provider.id })?.model_price;
  return { prices, times: baseInputPrice(variant.prices) / baseInputPrice(today) || undefined };
}

/** The list matches by prefix, so it would give a free or local copy of a model the price of the paid one. */
function listed({ model = "", provider = "", tier, at = Date.now() }: ModelRequest): Listed | undefined {
  if (FREE_NAME.test(model)) return { prices: FREE, times: 1 };
  if (TAGGED_NAME.test(model) || LOCAL_PROVIDER.test(provider) || LOCAL_PROVIDER.test(model)) return undefined;
  const key = `${model} ${tier} ${Math.floor(at / HOUR_MS)}`;
  if (!known.has(key)) known.set(key, findListed(model, tier, new Date(at)));
  return known.get(key);
}

const own = (model: string): ModelPrice | undefined => ownPrices(model) ?? ownPrices(bareName(model));

/** The prices for a request's tokens, and what to multiply them by for its tier. */
function tariffOf(request: ModelRequest): { prices: ModelPrice | undefined; times: number | undefined } {
  const { model = "", tier } = request;
  const ownForTier = tier && own(`${model}:${tier}`);
  if (ownForTier) return { prices: ownForTier, times: 1 };
  return { prices: own(model) ?? listed(request)?.prices, times: tier ? listed(request)?.times : 1 };
}

/**
 * A request's cost at the user's prices or else the list's of its time, or undefined if there are none. The library's
 * own sum takes longer than reading the request did, so only its prices are used.
 */
export function estimateCost(request: ModelRequest): number | undefined {
  if (!request.model) return undefined;
  const { prices, times } = tariffOf(request);
  const rate = (name: string, from = prices): number | undefined => {
    const price = from?.[name];
    if (typeof price !== "object") return price;
    return price.tiers.findLast(({ start }) => request.input > start)?.price ?? price.base;
  };
  const input = rate("input_mtok");
  const output = rate("output_mtok");
  if (input === undefined || output === undefined || times === undefined) return undefined;
  const write = rate("cache_write_mtok") ?? input;
  const hourly = Math.min(request.cacheWriteHour ?? 0, request.cacheWrite);
  const perMillion =
    (request.input - request.cached - request.cacheWrite) * input +
    request.cached * (rate("cache_read_mtok") ?? input) +
    (request.cacheWrite - hourly) * write +
    hourly * (rate("cache_write_1h_mtok") ?? write) +
    request.output * output;
  const searches = request.searches
    ? request.searches * (rate("web_searches_kcount", listed(request)?.prices) ?? 0)
    : 0;
  return (perMillion * times) / 1e6 + searches / 1e3;
}
