import { statSync } from "node:fs";
import { plural } from "../../lib/contract/words.ts";
import { priceListPath, updatePriceList } from "../price-list.ts";
import type { Change } from "./change.ts";
import { readInstallation, updateInstallation } from "./installation.ts";

const CHECK_MS = 60_000;
const RETRY_MS = 3_600_000;
const MAX_AGE_MS = 24 * 3_600_000;

/** Saves the user's choice, if they made one that differs from the saved one. */
export function dailyPricesChanges(updatePrices: boolean | undefined, earlier: boolean | undefined): Change[] {
  if (updatePrices === undefined || updatePrices === earlier) return [];
  const description = updatePrices
    ? "Fetch the maintained price list once a day, as `runfeed prices update` does"
    : "Remember not to fetch the price list";
  return [{ description, apply: () => updateInstallation({ updatePrices }) }];
}

/** For the background `watch`. The choice is read at each check, so changing it needs no restart. */
export function keepPricesFresh(): void {
  let triedAt = 0;
  async function check(): Promise<void> {
    const now = Date.now();
    if (now - triedAt < RETRY_MS || readInstallation()?.updatePrices !== true) return;
    const fetchedAt = statSync(priceListPath(), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (now - fetchedAt < MAX_AGE_MS) return;
    triedAt = now;
    const { url, models } = await updatePriceList();
    console.log(`Fetched the prices of ${plural(models, "model")} from ${url}`);
  }
  const tick = (): void => void check().catch(({ message }: Error) => console.error(message));
  tick();
  setInterval(tick, CHECK_MS).unref();
}
