import { LRUCache } from "lru-cache";

/** Reads the clock on every look-up. The library's default trusts a timer, and timers stop while Lambda is frozen. */
export function expiringCache<V extends object>(max: number, ttl: number, now: () => number): LRUCache<string, V> {
  return new LRUCache<string, V>({ max, ttl, ttlResolution: 0, perf: { now } });
}
