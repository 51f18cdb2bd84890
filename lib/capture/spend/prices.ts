import type { ModelPrice } from "@pydantic/genai-prices";
import type { Price } from "../../contract/prices.ts";
import type { PriceSource, Tokens } from "../../contract/usage.ts";
import { ownPrice } from "./own-prices.ts";
import { priceList } from "./price-list.ts";
import { bareName, costAt } from "./rates.ts";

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

const RATE_NAMES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"];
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

const known = new Map<string, Listed | undefined>();
let knownEdition: object | undefined;

function baseInputPrice(prices: ModelPrice | undefined): number {
  const price = prices?.input_mtok ?? Number.NaN;
  return typeof price === "object" ? price.base : price;
}

function findListed(model: string, tier: string | undefined, timestamp: Date): Listed | undefined {
  const lookUp = priceList().library.calcPrice;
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
  const { edition } = priceList();
  if (edition !== knownEdition) known.clear();
  knownEdition = edition;
  const key = `${model} ${tier} ${Math.floor(at / HOUR_MS)}`;
  if (!known.has(key)) known.set(key, findListed(model, tier, new Date(at)));
  return known.get(key);
}

/** One of the list's rates, at the step that the request's size has reached. */
function listRate(request: ModelRequest, name: string, found = listed(request)): number | undefined {
  const rate = found?.prices[name] ?? undefined;
  if (typeof rate !== "object") return rate;
  return rate.tiers.findLast(({ start }) => request.input > start)?.price ?? rate.base;
}

function listPrice(request: ModelRequest): { price: Price; source: "list" } | undefined {
  const found = listed(request);
  if (!found) return undefined;
  const [input, output, cached, cacheWrite, cacheWriteHour] = RATE_NAMES.map((name) => listRate(request, name, found));
  if (input === undefined || output === undefined) return undefined;
  return { price: { input, output, cached, cacheWrite, cacheWriteHour }, source: "list" };
}

/**
 * A request's cost at this machine's prices, else the tenant's, else the list's of its time. Undefined if there are
 * none. The library's own sum takes longer than reading the request did, so only its prices are used.
 */
export function estimateCost(request: ModelRequest): { costUsd: number; source: PriceSource } | undefined {
  const { model, tier, searches } = request;
  if (!model) return undefined;
  const forTier = tier ? ownPrice(`${model}:${tier}`) : undefined;
  const found = forTier ?? ownPrice(model) ?? listPrice(request);
  const times = tier && !forTier ? listed(request)?.times : 1;
  if (!found || times === undefined) return undefined;
  const fees = searches ? (searches * (listRate(request, "web_searches_kcount") ?? 0)) / 1e3 : 0;
  return { costUsd: costAt(found.price, request) * times + fees, source: found.source };
}
