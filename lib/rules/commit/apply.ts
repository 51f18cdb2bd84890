import { recordResult, recordStart } from "../calls/calls.ts";
import { isSecondary, matchLiveCall } from "../calls/transcript.ts";
import { recordVerifyResult } from "../checks/verify.ts";
import { observe, type Signal } from "../lifecycle/activity.ts";
import { recordControlResult, recordRequest } from "../lifecycle/controls.ts";
import { checkDeadlines } from "../lifecycle/deadlines.ts";
import { loseRun, recordOutcome, recordRunEnd } from "../lifecycle/ending.ts";
import { recordEngineError, recordWaiting } from "../lifecycle/errors-and-waits.ts";
import { matchRun, recordRunStart, startOf, startsRun } from "../lifecycle/placement.ts";
import { displacedRuns, isProtected } from "../lifecycle/run-slots.ts";
import { recordUsage } from "../lifecycle/usage.ts";
import { recordSnapshot } from "../pane/snapshots.ts";
import type { BatchIndex, CallInput, Disposition, Input } from "./input.ts";
import type { PendingCommit } from "./pending-commit.ts";
import type { Body, Run, Stored } from "./state.ts";

const CHANGES_RUN_STATE: readonly Input["body"]["type"][] = ["run_end", "outcome", "engine_error", "waiting"];

/** The live run that this input would end, or put in an error or a wait, if the input is part of a backfill. */
export function protectedRun(pending: PendingCommit, { runId, body }: Input): Run | undefined {
  const { run } = pending.state;
  return runId === run?.id && isProtected(pending, run) && CHANGES_RUN_STATE.includes(body.type) ? run : undefined;
}

/** Applies one input whose event id the session has not seen. */
export function apply(pending: PendingCommit, input: Input, batch: BatchIndex): Disposition {
  const { body } = input;
  // These refer to an existing run, and never open one.
  if (body.type === "control_request") return recordRequest(pending, { ...input, body });
  if (body.type === "control_result") return recordControlResult(pending, { ...input, body });
  if (body.type === "verify_result") return recordVerifyResult(pending, { ...input, body });

  for (const run of startsRun(pending, input) ? displacedRuns(pending, startOf(pending, input)) : []) {
    loseRun(pending, run, "Another run started before this one ended", input.at);
  }

  const matched = <I extends CallInput>(call: I): I =>
    body.source === "transcript" ? matchLiveCall(pending, call, batch.reportedIds) : call;

  switch (body.type) {
    case "run_start":
      return recordRunStart(pending, { ...input, body });
    case "run_end":
      return recordRunEnd(pending, { ...input, body });
    case "outcome":
      return recordOutcome(pending, { ...input, body });
    case "engine_error":
      return recordEngineError(pending, { ...input, body });
    case "waiting":
      return recordWaiting(pending, { ...input, body });
    case "terminal":
      return recordSnapshot(pending, { ...input, body });
    case "tool_start":
      return recordStart(pending, matched({ ...input, body }));
    case "tool_call":
      return recordResult(pending, matched({ ...input, body }), batch.startOf({ ...input, body }));
    case "usage":
      return recordUsage(pending, { ...input, body });
    case "heartbeat": {
      // A heartbeat changes the log only if its run had been announced offline.
      const { open } = matchRun(pending, input);
      if (open?.stall === "offline") observe(pending, open, "alive");
      return "accepted";
    }
    case "deadline":
      checkDeadlines(pending, body.heartbeat);
      return "accepted";
    default:
      return recordText(pending, { ...input, body });
  }
}

function recordText(pending: PendingCommit, input: Input<Body<Stored<"brain">>>): Disposition {
  const { type } = input.body;
  const { runId, run, open } = matchRun(pending, input, type === "brain" || type === "command");
  const row = pending.add(input.body, runId, input.at);
  if (run?.seen && row.droppedEvents) run.seen.gap ??= row.seq;
  const spoke: Signal = isSecondary(pending, runId, input) ? "progress" : "activity";
  const isAnswer = type === "command" || (input.body.endsWait && open?.waiting);
  if (open) observe(pending, open, type === "chat_assistant" ? spoke : isAnswer ? "command" : "alive", input.at);
  return "accepted";
}
