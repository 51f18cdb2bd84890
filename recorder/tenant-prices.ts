import { useTenantPrices } from "../lib/capture/spend/own-prices.ts";
import { priceCalls } from "../lib/client/prices.ts";
import { findConnection } from "./connection.ts";

const FRESH_MS = 15_000;
const TIMEOUT_MS = 2_000;

let last: { key: string; at: number; done: Promise<void> } | undefined;

/**
 * Takes up the tenant's prices, unless that was just done. Call it when there is something to record. It never fails:
 * while the service is away the last prices stand, and totals price later what is left unpriced.
 */
export async function refreshTenantPrices(closing?: AbortSignal): Promise<void> {
  try {
    const connection = findConnection();
    if (last?.key !== connection.key || Date.now() - last.at >= FRESH_MS) {
      if (last?.key !== connection.key) useTenantPrices([]);
      const { list } = priceCalls({ ...connection, retry: { attempts: 1 } });
      const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(closing ? [closing] : [])]);
      const done = list({ signal }).then(useTenantPrices);
      last = { key: connection.key, at: Date.now(), done };
    }
    await last.done;
  } catch {
    // Whoever sends the events reports a service that is missing or refuses the key.
  }
}
