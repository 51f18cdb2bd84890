import { type Freshness, type ListingProgress, MAX_COMPLETE_LAG_MS } from "../contract/runs.ts";
import { iso } from "../contract/time.ts";
import type { Uses } from "../platform/services.ts";
import { indexingKey } from "../store/items/indexing.ts";

type Checking = Uses<"sessions" | "config" | "now">;

/** Every commit that was acknowledged up to `asOf` has reached the run records. */
async function listedThrough(
  { sessions, config, now }: Checking,
  tenant: string,
): Promise<{ now: number; asOf: number }> {
  const time = now();
  const oldest = (await sessions.oldestUnlisted(tenant)) ?? Infinity;
  // The index may not show the newest commits yet.
  return { now: time, asOf: Math.min(time - config.indexLagMs, oldest - 1) };
}

export async function readProgress(services: Checking, tenant: string): Promise<ListingProgress> {
  const { now, asOf } = await listedThrough(services, tenant);
  return { now: iso(now), asOf: iso(asOf) };
}

/**
 * How far the tenant's run records can be trusted. Call it before reading them, since a run that is listed during the
 * read may be missed. If sessions from an earlier format have yet to be indexed, it starts that job.
 */
export async function freshnessOf(services: Checking & Uses<"names" | "ring">, tenant: string): Promise<Freshness> {
  const [isIndexed, { now, asOf }] = await Promise.all([
    services.names.isIndexed(tenant),
    listedThrough(services, tenant),
  ]);
  if (isIndexed) return { asOf: iso(asOf), complete: now - asOf <= MAX_COMPLETE_LAG_MS };
  await services.ring([indexingKey(tenant)]);
  return { asOf: null, complete: false };
}
