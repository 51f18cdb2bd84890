import type { RunState } from "../../contract/feed.ts";
import type { Thresholds } from "../../rules/commit/state.ts";
import { nextCheckAt, runStateOf } from "../../rules/lifecycle/liveness.ts";
import { refreshAfterMs } from "../../store/items/summaries.ts";
import type { KnownSession } from "../../store/log/known-sessions.ts";

/** Limits how stale a list gets if a writer dies between its write and updating the stamp. */
export const LONGEST_TRUST_MS = 5 * 60_000;
/** Longer than a write can be in flight after its writer has read the clock. */
const IN_FLIGHT_MS = 30_000;

export interface Moment {
  now: number;
  thresholds: Thresholds;
}

export const stateAt = ({ run, heartbeat }: KnownSession, moment: Moment): RunState =>
  runStateOf(run, { ...moment, heartbeat });

/**
 * Whether a cached session whose stamp has not changed can be used without a read. For a session that the list hides,
 * only its state must be current. An ordinary append to an open run changes no stamp, and neither does passing time.
 */
export function isCacheValid(known: KnownSession, moment: Moment, isShown: boolean): boolean {
  const { run, heartbeat, checkedAt, restingSince = Infinity } = known;
  const { now, thresholds } = moment;
  if (now - checkedAt >= LONGEST_TRUST_MS) return false;
  // Once a session has rested this long, any append rewrites its summary, which stamps it.
  if (!run || run.end) return !isShown || checkedAt - restingSince >= refreshAfterMs(thresholds) + IN_FLIGHT_MS;
  if (isShown) return false;

  // A silence that the log has not recorded can end with no stamp.
  const state = stateAt(known, moment);
  if ((state === "stalled" || state === "offline") && state !== run.stall) return false;
  return now < nextCheckAt(run, { now: checkedAt, thresholds, heartbeat });
}
