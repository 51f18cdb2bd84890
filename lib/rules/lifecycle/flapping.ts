import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";

/** How many errors and waits in quick succession are announced at once. */
const PROMPT_SPELLS = 5;
/** This long with no new one, and the count starts again. */
const CALM_MS = 10 * 60_000;
const HOLD_MS = 60_000;

export const troubleOf = (run: Run | undefined): "errored" | "waiting" | "stalled" | "offline" | undefined =>
  run?.error ? "errored" : run?.waiting ? "waiting" : run?.stall;

/** Counts an error or a wait that is about to begin. Once the run is flapping, one is announced only if it lasts. */
export function beginSpell({ now }: PendingCommit, run: Run): void {
  const recent = run.spells && now - run.spells.at < CALM_MS ? run.spells.count : 0;
  run.spells = { at: now, count: recent + 1 };
  if (recent >= PROMPT_SPELLS) run.held ??= { until: now + HOLD_MS, isUnheard: !troubleOf(run) };
}
