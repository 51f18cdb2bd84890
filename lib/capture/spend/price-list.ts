import { createRequire } from "node:module";
import type * as Library from "@pydantic/genai-prices";
import manifest from "../../../package.json" with { type: "json" };
import { amount, object, objects, text } from "../json.ts";
import { ChangingFile } from "./changing-file.ts";

const FORMAT_VERSION = 1;

/** The list is a megabyte of code, so it is loaded only once there is something to price. */
const load = (): typeof Library => createRequire(import.meta.url)("@pydantic/genai-prices");

let library: typeof Library | undefined;
let fetched: ChangingFile<object> | undefined;

/** Makes `providers` this process's list. Throws, and keeps the list in use, if they are no list of prices. */
export function activatePriceList(providers: unknown): { models: number } {
  const models = objects(providers).flatMap((provider) => objects(provider.models));
  const prices = models.flatMap(({ prices }) =>
    Array.isArray(prices) ? objects(prices).map((each) => each.prices) : [prices],
  );
  const rates = prices.flatMap((each) => Object.values(object(each))).filter((rate) => rate !== null);
  if (rates.length === 0) throw new Error("It has no prices");
  const isRate = (rate: unknown): boolean =>
    amount(rate) !== undefined ||
    (amount(object(rate).base) !== undefined &&
      Array.isArray(object(rate).tiers) &&
      objects(object(rate).tiers).every(({ price }) => amount(price) !== undefined));
  if (!rates.every(isRate)) throw new Error("It has a price that is not a number, 0 or more");
  if (!models.every(({ id, match }) => text(id) && isMatcher(match)))
    throw new Error("It has a model that cannot be matched");
  if (!objects(providers).every(({ id, model_match }) => text(id) && (model_match == null || isMatcher(model_match)))) {
    throw new Error("It has a provider that cannot be matched");
  }
  library ??= load();
  library.updatePrices(({ setProviderData }) => setProviderData(providers as Library.Provider[]));
  return { models: models.length };
}

/** The library would throw at a faulty one only later, in the middle of reading a session. */
function isMatcher(value: unknown): boolean {
  const { and, or, regex, equals, contains, starts_with, ends_with } = object(value);
  const parts = and ?? or;
  if (Array.isArray(parts)) return parts.every(isMatcher);
  if (text(regex)) return !!new RegExp(String(regex));
  return typeof (equals ?? contains ?? starts_with ?? ends_with) === "string";
}

/** The content of the file that `usePriceList` names. */
export const priceListFile = (providers: unknown): string =>
  JSON.stringify({ version: FORMAT_VERSION, fetchedBy: manifest.version, providers });

/** Names a fetched list for this process. One that another release of runfeed fetched may be older than the built-in one. */
export function usePriceList(path: string): void {
  fetched = new ChangingFile(path, (json) => {
    const { version, fetchedBy, providers } = object(json);
    return version === FORMAT_VERSION && fetchedBy === manifest.version ? activatePriceList(providers) : {};
  });
}

/** The list in use. `edition` is another object whenever the list has changed. */
export function priceList(): { library: typeof Library; edition: object | undefined } {
  const edition = fetched?.value;
  library ??= load();
  return { library, edition };
}
