import type { ModelPrice, Price } from "../../contract/prices.ts";
import { amount, isObject } from "../json.ts";
import { ChangingFile } from "./changing-file.ts";
import { priceIn } from "./rates.ts";

const RATE_NAMES = ["input", "cached", "cacheWrite", "cacheWriteHour", "output"];

/** This runs in hooks, which cannot afford to load the contract's schemas. */
function checkedPrice(model: string, given: unknown): Price {
  if (!isObject(given) || !("input" in given && "output" in given)) {
    throw new Error(`${model} needs an input and an output price`);
  }
  for (const [name, rate] of Object.entries(given)) {
    if (!RATE_NAMES.includes(name)) throw new Error(`${model} has ${name}, which is none of ${RATE_NAMES.join(", ")}`);
    if (amount(rate) === undefined) throw new Error(`${model}: ${name} must be a number, 0 or more`);
  }
  return given as Price;
}

function parsePrices(models: unknown): Map<string, Price> {
  if (!isObject(models)) throw new Error("It must be an object, with a member for each model");
  return new Map(Object.entries(models).map(([model, given]) => [model, checkedPrice(model, given)]));
}

let file: ChangingFile<Map<string, Price>> | undefined;
let tenant = new Map<string, Price>();

/** Names this machine's own prices for this process. The file is read once there is something to price. */
export function usePriceFile(path: string | undefined): void {
  file = path === undefined ? undefined : new ChangingFile(path, parsePrices);
}

export function useTenantPrices(prices: readonly ModelPrice[]): void {
  tenant = new Map(prices.map((price) => [price.model, price]));
}

export const machinePrices = (): ReadonlyMap<string, Price> => file?.value ?? new Map();

/** The price that this machine gives a model, or else its tenant. */
export function ownPrice(model: string): { price: Price; source: "machine" | "tenant" } | undefined {
  const local = priceIn(machinePrices(), model);
  const price = local ?? priceIn(tenant, model);
  return price && { price, source: local ? "machine" : "tenant" };
}
