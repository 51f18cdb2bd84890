import type { ControlAction } from "../../contract/checks.ts";
import type { Control, ControlRequest } from "../../contract/controls.ts";
import { Problem } from "../../contract/problem.ts";
import type { Disposition, Input, RequestBody } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run } from "../commit/state.ts";

const MAX_UNANSWERED = 16;

/** A control is known by the seq of its request. */
export const controlId = (seq: number): string => `ctl_${seq}`;
export const seqOfControl = (id: string): number => Number(/^ctl_([1-9]\d{0,11})$/.exec(id)?.[1] ?? 0);

export const ASKED: Record<ControlAction, string> = {
  stop: "stop the run",
  allow: "allow the prompt",
  deny: "deny the prompt",
};

/** Why the run cannot take this request, if it cannot. */
export function refusalOf(run: Run, { action, waitSeq }: Omit<ControlRequest, "runId">): Problem | undefined {
  const { control, waiting, end } = run;
  if (end) return new Problem(409, "run_ended", `The run has already ended as ${end.status}.`);
  if (!control?.actions.includes(action)) {
    const detail = `The run's machine has not opted in to ${action}. It does so with --allow-control.`;
    return new Problem(409, "not_controllable", detail);
  }
  if (action === "stop") return undefined;
  if (control.answered === waitSeq) {
    return new Problem(409, "already_answered", `waitSeq: an answer to ${waitSeq} has already been sent.`);
  }
  if (waiting?.isAnswerable && waiting.seq === waitSeq) return undefined;
  return new Problem(409, "stale_wait", `waitSeq: ${waitSeq} is not a prompt that the run is waiting on now.`);
}

/** A request changes nothing of how the run stands: it is no sign of life, and only the producer can end a wait. */
export function recordRequest(pending: PendingCommit, { runId = "", body }: Input<RequestBody>): Disposition {
  const run = pending.run(runId);
  const { action, reason, keyId } = body;
  if (!run?.control || refusalOf(run, body) || (action === "stop" && run.control.stop)) return "duplicate";

  const waitSeq = action === "stop" ? undefined : body.waitSeq;
  const seq = pending.lastSeq + 1;
  const control: Control = { id: controlId(seq), state: "sent", action, runId, waitSeq, reason, keyId };
  const content = `Key ${keyId} asked to ${ASKED[action]}${reason ? `: ${reason}` : ""}`;
  pending.add({ type: "system", derived: true, content, control }, runId);
  if (action === "stop") run.control.stop = seq;
  else
    Object.assign(run.control, {
      answered: waitSeq,
      answers: [...(run.control.answers ?? []), seq].slice(-MAX_UNANSWERED),
    });
  return "accepted";
}
