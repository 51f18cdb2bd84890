import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";
import { stallsAt } from "./liveness.ts";
import { announce } from "./notices.ts";
import { isProtected } from "./run-slots.ts";

/** What an event shows: the engine at work, other progress, an instruction, or only a live producer. */
export type Signal = "activity" | "progress" | "command" | "alive";

/** Updates an open run's liveness for an event, and adds a `resumed` row if that ends an error, a wait or a stall. */
export function observe(pending: PendingCommit, run: Run, signal: Signal, at?: number): void {
  if (isProtected(pending, run)) return;
  const left = troubleOf(run);
  run.lastEventAt = Math.max(run.lastEventAt, pending.now);

  // A command that answers a wait is progress, even if it follows other commands.
  const isFirstCommand = signal === "command" && (!run.commanded || run.waiting);
  if (signal === "activity" || signal === "progress" || isFirstCommand) {
    run.lastProgressAt = Math.max(run.lastProgressAt, pending.now);
    run.commanded = signal === "command" || undefined;
  }
  if (signal === "activity") delete run.error;
  if (signal === "activity" || signal === "command") delete run.waiting;
  // If the producer is back but the engine has made no progress, the run is still stalled.
  if (run.stall) run.stall = pending.now >= stallsAt(run, pending.context) ? "stalled" : undefined;

  if (!left || troubleOf(run)) return;
  // A stall is timed by the service's clock, and so is its end. An error or a wait ends at the event's own time.
  const isReported = left === "errored" || left === "waiting";
  const row = pending.add({ type: "resumed", derived: true, from: left }, run.id, isReported ? at : undefined);
  if (!run.held?.isUnheard) announce(pending, "run.resumed", row, { from: left });
  delete run.held;
}

/** How many errors and waits in quick succession are announced at once. */
const PROMPT_SPELLS = 5;
/** After this long with no new error or wait, the count starts again. */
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
