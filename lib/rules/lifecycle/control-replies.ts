import type { ControlAction } from "../../contract/checks.ts";
import type { Control } from "../../contract/controls.ts";
import type { Disposition, Input, ResultReport } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Run, Stored } from "../commit/state.ts";
import { ASKED, seqOfControl } from "./control-requests.ts";

const REPORTED: Record<ResultReport["state"], string> = {
  taken: "was taken",
  too_late: "came too late",
  refused: "was refused",
};

/** Points at the row of a control's result. */
export const resultKey = (requestSeq: number): unknown[] => ["control", requestSeq];

/** The seqs of the requests that have no result yet, oldest first. */
export const openRequestsOf = ({ control }: Run): number[] =>
  [control?.stop ?? [], control?.answers ?? []].flat().sort((a, b) => a - b);

/** Any ingest key may append to a run, but only the one that started it speaks for its machine. */
export function isFromProducer(pending: PendingCommit, run: Run): boolean {
  const { keyId, backfill } = pending.context;
  return !backfill && keyId !== undefined && keyId === pending.row(run.startSeq).hidden?.keyId;
}

export function optIn(pending: PendingCommit, run: Run, actions: readonly ControlAction[] | undefined): void {
  if (!actions?.length || !isFromProducer(pending, run)) return;
  run.control = { ...run.control, actions: [...new Set([...(run.control?.actions ?? []), ...actions])] };
}

/** The first result stands. */
export function recordControlResult(pending: PendingCommit, { runId, body, at }: Input<ResultReport>): Disposition {
  const run = runId === undefined ? pending.state.run : pending.run(runId);
  const seq = seqOfControl(body.controlId);
  if (!run?.control || !openRequestsOf(run).includes(seq) || !isFromProducer(pending, run)) return "duplicate";

  const { state, detail, id, source } = body;
  const control = { ...(pending.row<Stored<"system">>(seq).control as Control), state, detail };
  const content = `The request to ${ASKED[control.action]} ${REPORTED[state]}${detail ? `: ${detail}` : ""}`;
  pending.setPointer(resultKey(seq), pending.add({ type: "system", id, source, content, control }, run.id, at).seq);
  if (run.control.stop === seq) delete run.control.stop;
  else run.control.answers = run.control.answers?.filter((other) => other !== seq);
  return "accepted";
}
