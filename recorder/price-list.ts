import { mkdirSync } from "node:fs";
import writeFileAtomic from "write-file-atomic";
import { parseJson } from "../lib/capture/json.ts";
import { activatePriceList, priceList, priceListFile } from "../lib/capture/spend/price-list.ts";
import { homePath } from "./home.ts";

/** The published list is about a megabyte. */
const MAX_LIST_BYTES = 20_000_000;
const FETCH_TIMEOUT_MS = 60_000;

export const priceListPath = (): string => homePath("price-list.json");

async function download(url: string): Promise<string> {
  const response = await fetch(url, { signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`It answered ${response.status}`);
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_LIST_BYTES) throw new Error(`It is over ${MAX_LIST_BYTES / 1e6} MB`);
    chunks.push(chunk);
  }
  if (bytes === 0) throw new Error("It is empty");
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Fetches the maintained price list for this machine. A list that cannot be used leaves the old one in place. */
export async function updatePriceList(): Promise<{ url: string; models: number }> {
  const url = process.env.RUNFEED_PRICES_URL || priceList().library.REMOTE_DATA_JSON_URL;
  let providers: unknown;
  let models: number;
  try {
    providers = parseJson(await download(url));
    if (providers === undefined) throw new Error("It is not JSON");
    ({ models } = activatePriceList(providers));
  } catch (error) {
    const { message, cause } = error as Error;
    const why = cause instanceof Error ? cause.message : message;
    throw new Error(`The price list at ${url} was not taken, so the old one stays. ${why}.`);
  }
  mkdirSync(homePath(), { recursive: true, mode: 0o700 });
  await writeFileAtomic(priceListPath(), priceListFile(providers));
  return { url, models };
}
