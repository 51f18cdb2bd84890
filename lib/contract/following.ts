import { MAX_WAIT_SECONDS } from "./limits.ts";

/** Polls are most of a watched deployment's bill, so these set it. */
const PAUSE_MS = {
  active: { shortest: 3_000, longest: 10_000 },
  resting: { shortest: 5_000, longest: 30_000 },
};
const LIST_PAUSE_MS = { active: 5_000, resting: 10_000 };
/** Between those bounds, the pause is this share of the time since the last event. */
const SHARE_OF_QUIET = 0.2;

export interface FeedPace {
  hasMore: boolean;
  /** Whether more is expected, as it is while a run is open. */
  isActive: boolean;
  /** How long ago the feed was last written. */
  quietMs: number;
}

/** A page's `pollAfterMs`, on a service that pays for held requests. */
export function pollPauseMs({ hasMore, isActive, quietMs }: FeedPace): number {
  if (hasMore) return 0;
  const { shortest, longest } = PAUSE_MS[isActive ? "active" : "resting"];
  return Math.round(Math.min(Math.max(quietMs * SHARE_OF_QUIET, shortest), longest));
}

/** The same for a list. */
export const listPauseMs = (hasOpenRun: boolean): number => LIST_PAUSE_MS[hasOpenRun ? "active" : "resting"];

/** How a follower goes on from `page`: it pauses, then reads with `wait`. */
export function nextPoll({ pollAfterMs }: { pollAfterMs?: number | null }): { pauseMs: number; wait?: number } {
  return pollAfterMs == null ? { pauseMs: 0, wait: MAX_WAIT_SECONDS } : { pauseMs: pollAfterMs };
}
