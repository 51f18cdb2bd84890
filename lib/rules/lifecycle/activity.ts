import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";
import { troubleOf } from "./flapping.ts";
import { stallsAt } from "./liveness.ts";
import { announce } from "./notices.ts";
import { isBarred } from "./run-slots.ts";

/** What an event shows: the engine at work, other progress, an instruction, or only a live producer. */
export type Signal = "activity" | "progress" | "command" | "alive";

/** Notes an event of an open run, and gives the all-clear if it ends the run's trouble. */
export function observe(pending: PendingCommit, run: Run, signal: Signal, at?: number): void {
  if (isBarred(pending, run)) return;
  const left = troubleOf(run);
  run.lastEventAt = Math.max(run.lastEventAt, pending.now);

  // The answer that a parked run waited for is progress, however many commands went before.
  const isFirstCommand = signal === "command" && (!run.commanded || run.waiting);
  if (signal === "activity" || signal === "progress" || isFirstCommand) {
    run.lastProgressAt = Math.max(run.lastProgressAt, pending.now);
    run.commanded = signal === "command" || undefined;
  }
  if (signal === "activity") delete run.error;
  if (signal === "activity" || signal === "command") delete run.waiting;
  // A producer that is back with nothing to show is still in the same spell.
  if (run.stall) run.stall = pending.now >= stallsAt(run, pending.context) ? "stalled" : undefined;

  if (!left || troubleOf(run)) return;
  // Silence is judged by the service's clock, and so is its end. An error or a wait ends when its producer says.
  const isReported = left === "errored" || left === "waiting";
  const row = pending.add({ type: "resumed", derived: true, from: left }, run.id, isReported ? at : undefined);
  if (!run.held?.isUnheard) announce(pending, "run.resumed", row, { from: left });
  delete run.held;
}
