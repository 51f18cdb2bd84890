import type { SendResult } from "../destinations/driver.ts";
import type { Pace } from "../destinations/kind.ts";
import { kindNamed } from "../destinations/kinds.ts";
import { LEASE_MS, MAX_RETRY_AFTER_MS } from "../destinations/limits.ts";
import { ATTEMPT_TIMEOUT_MS, type Config } from "../platform/config.ts";
import type { Pacing, SubscriptionItem } from "../store/items/subscriptions.ts";

/** How many attempts a subscriber that hangs may have under way. Without this, its backlog would hold every worker. */
export const ATTEMPTS_WHILE_HUNG = 10;
const HUNG_PACE: Pace = { everyMs: ATTEMPT_TIMEOUT_MS / ATTEMPTS_WHILE_HUNG, burst: ATTEMPTS_WHILE_HUNG };
/** A hung subscriber may recover at any time, so no delivery is put off for longer than this. */
const HUNG_LINE_MS = 15 * 60_000;

/** A message's delay is in whole seconds, so a delivery may come back this much after its time. */
const LATENESS_MS = 1_000;
/** Spreads out the deliveries that resume after a pause. */
const AFTER_PAUSE_EVERY_MS = 100;
const BUSY_PAUSE_MS = 5_000;
/** More than two workers' clocks differ by. */
const CLOCK_SKEW_MS = 5_000;

/** A delivery that asks for a turn. */
export interface Asker {
  lease: string;
  isInLine?: boolean;
}

const ownPaceOf = (item: SubscriptionItem): Pace | undefined => kindNamed(item.shown.kind).pace;
const paceOf = (item: SubscriptionItem): Pace | undefined => ownPaceOf(item) ?? (item.hangs && HUNG_PACE);

const nextTurnAt = (pace: Pace | undefined, usedTo = 0): number =>
  pace ? usedTo - (pace.burst - 1) * pace.everyMs : 0;

/** If the clock has gone back, each wait keeps its length. */
function pacingAt({ pacing }: SubscriptionItem, now: number): Pacing {
  if (!pacing) return { at: now, pausedTo: 0, usedTo: 0, lineEnd: 0 };
  const { at, pausedTo, usedTo, quotaUsedTo, lineEnd, holder } = pacing;
  const back = at - now > CLOCK_SKEW_MS ? at - now : 0;
  return {
    at: now,
    pausedTo: pausedTo - back,
    usedTo: usedTo - back,
    quotaUsedTo: quotaUsedTo && quotaUsedTo - back,
    lineEnd: lineEnd - back,
    holder,
  };
}

export function pausedUntil(item: SubscriptionItem, now: number): number | undefined {
  const { pausedTo } = pacingAt(item, now);
  return pausedTo > now ? pausedTo : undefined;
}

export const needsTurns = (item: SubscriptionItem, now: number): boolean =>
  paceOf(item) !== undefined || pausedUntil(item, now) !== undefined;

/**
 * Lets a delivery go now, or gives it a time to try again. Those times are spaced at the destination's rate, so a
 * backlog of any length costs each delivery the same. A time is not a reservation: the delivery must ask again.
 */
export function askTurn(
  item: SubscriptionItem,
  { lease, isInLine }: Asker,
  now: number,
): { item: SubscriptionItem; comeBackAt?: number } {
  const [pace, pacing] = [paceOf(item), pacingAt(item, now)];
  if (!needsTurns(item, now) || pacing.holder === lease) return { item };

  const isHeld = pacing.holder !== undefined && pacing.usedTo > now;
  const { quota } = kindNamed(item.shown.kind);
  const quotaOpensAt = nextTurnAt(quota, pacing.quotaUsedTo);
  const slowest = quotaOpensAt > now ? quota : pace;
  const spacingMs = slowest ? slowest.everyMs + LATENESS_MS : AFTER_PAUSE_EVERY_MS;
  const paceOpensAt = isHeld ? now + spacingMs : nextTurnAt(pace, pacing.usedTo);
  const opensAt = Math.max(paceOpensAt, quotaOpensAt, pacing.pausedTo);

  if (pace && opensAt <= now && (isInLine || pacing.lineEnd <= now)) {
    const taken =
      pace.burst === 1
        ? { usedTo: now + LEASE_MS, holder: lease }
        : { usedTo: Math.max(pacing.usedTo, now) + pace.everyMs };
    const quotaUsedTo = quota && Math.max(pacing.quotaUsedTo ?? 0, now) + quota.everyMs;
    return { item: { ...item, pacing: { ...pacing, ...taken, quotaUsedTo } } };
  }
  const lineEnd = pace === HUNG_PACE ? Math.min(pacing.lineEnd, now + HUNG_LINE_MS) : pacing.lineEnd;
  const comeBackAt = Math.max(opensAt, lineEnd);
  return { item: { ...item, pacing: { ...pacing, lineEnd: comeBackAt + spacingMs } }, comeBackAt };
}

/** How long an outcome asks the whole subscription to wait. With no time named, no longer than a retry would. */
export function pauseAskedBy({ retryAfterMs, isBusy }: SendResult, config: Pick<Config, "retryScheduleMs">): number {
  const unnamedMs = isBusy ? Math.min(BUSY_PAUSE_MS, ...config.retryScheduleMs) : 0;
  return Math.min(retryAfterMs ?? unnamedMs, MAX_RETRY_AFTER_MS);
}

/** The subscription once the attempt with this lease has ended, or undefined if its pacing is the same. */
export function afterAttempt(
  item: SubscriptionItem,
  lease: string,
  pauseMs: number,
  now: number,
): SubscriptionItem | undefined {
  const pacing = pacingAt(item, now);
  if (pacing.holder !== lease && (!pauseMs || now + pauseMs <= pacing.pausedTo)) return undefined;
  const freed = pacing.holder === lease && { holder: undefined, usedTo: now + (paceOf(item)?.everyMs ?? 0) };
  const pausedTo = Math.max(pacing.pausedTo, pauseMs && now + pauseMs);
  return { ...item, pacing: { ...pacing, ...freed, pausedTo } };
}
