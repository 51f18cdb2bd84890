import { LRUCache } from "lru-cache";

/** `derive`, worked out once for a text that comes with call after call, such as a tool's name or a stated command. */
export function remembered<T extends object>(derive: (text: string) => T): (text: string) => T {
  const cache = new LRUCache<string, T>({ max: 500, memoMethod: derive });
  return (text) => cache.get(text) ?? cache.memo(text);
}
