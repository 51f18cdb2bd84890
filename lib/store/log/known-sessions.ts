import { LRUCache } from "lru-cache";
import type { SessionEntry } from "../../contract/feed.ts";
import type { Heartbeat, Run } from "../../rules/commit/state.ts";

const CACHED_SESSIONS = 5_000;
const CACHED_CHARS = 12 * 1024 * 1024;

/** A session, as the session list has cached it. */
export interface KnownSession {
  /** When this entry was last confirmed, and its group's stamp as read just before then. */
  checkedAt: number;
  stamp: unknown;
  /** The key that its next commit will have. */
  nextKey: string;
  /** When it was last written, if it has no open run. */
  restingSince?: number;
  run?: Run;
  heartbeat?: Heartbeat;
  /** Only if a list has shown it. */
  entry?: SessionEntry;
}

/** By partition key. */
export type KnownSessions = LRUCache<string, KnownSession>;

export const knownSessions = (): KnownSessions =>
  new LRUCache({
    max: CACHED_SESSIONS,
    maxSize: CACHED_CHARS,
    sizeCalculation: (known) => JSON.stringify(known).length,
  });
