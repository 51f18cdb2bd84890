import { MAX_MODELS } from "../../contract/limits.ts";
import { reportBreaches } from "../checks/evidence.ts";
import type { Disposition, Input, UsageBody } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { keepAsNote } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";
import { observe } from "./activity.ts";
import { matchRun } from "./placement.ts";
import { currentRun } from "./run-slots.ts";
import { mergeUsage } from "./spend.ts";

/** Usage takes no seq: it is kept in the run's state. */
export function recordUsage(pending: PendingCommit, input: Input<UsageBody>): Disposition {
  const { run, open } = matchRun(pending, input, !currentRun(pending)) as { run: Run; open?: Run };
  const merged = mergeUsage(run.usage ?? [], input.body.models);
  if (merged.length > MAX_MODELS)
    return keepAsNote(pending, input, run.id, `A run counts ${MAX_MODELS} models at most`);
  if (merged.every((usage, index) => usage === run.usage?.[index])) return "duplicate";
  run.usage = merged;
  pending.count(input.body.models);
  if (open) observe(pending, open, "alive");
  reportBreaches(pending, run, input.at ?? pending.now);
  return "accepted";
}
