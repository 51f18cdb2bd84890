import { MAX_OPEN_CALLS } from "../../contract/limits.ts";
import { VERIFY_SOURCE } from "../../contract/verify.ts";
import { checkCall } from "../checks/evidence.ts";
import type { CallInput, Disposition, Input, ResultBody, StartInput } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type CallRow, type Run, type Stored, UNKNOWN_TOOL } from "../commit/state.ts";
import { observe } from "../lifecycle/activity.ts";
import { type Place, place, placeOf } from "../lifecycle/placement.ts";
import { isBarred } from "../lifecycle/run-slots.ts";
import { knownCall, rememberCall } from "./call-index.ts";
import { namedBy, reportedReceipt, syntheticReceipt } from "./receipts.ts";
import { isSecondary } from "./transcript.ts";

export function recordStart(pending: PendingCommit, input: StartInput): Disposition {
  const known = knownCall(pending, input);
  const startKey = ["started", known?.runId, input.body.callId];
  if (known?.type === "tool_call" && !known.startSeq && !pending.pointer(startKey)) {
    // Its result overtook it. The start is kept, and opens nothing.
    const where = placeOf(pending, known.runId);
    const undeclared = known.tool === UNKNOWN_TOOL ? checkTool(pending, where, input.body) : known.undeclared;
    const late = pending.add({ ...input.body, undeclared }, where.runId, input.at);
    pending.setPointer(startKey, late.seq);
    return noteActivity(pending, where, input, late);
  }
  if (known) return "duplicate";

  const where = place(pending, input, true);
  const undeclared = checkTool(pending, where, input.body);
  const start = pending.add({ ...input.body, undeclared }, where.runId, input.at);
  if (where.run) countCall(where.run, start);
  rememberCall(pending, start);
  if (!where.open) settleUnobserved(pending, start, where.run, where.run?.end?.at ?? Date.parse(start.at));
  else if (where.open.open.push(start.seq) > MAX_OPEN_CALLS) {
    // The next start would need the next oldest, and each would cost a round.
    pending.need(where.open.open);
    settleOldest(pending, where.open, input.at ?? pending.now);
  }
  return noteActivity(pending, where, input, start);
}

/** `laterStart` is the call's start, if that is further on in the same batch. */
export function recordResult(
  pending: PendingCommit,
  reported: Input<ResultBody>,
  laterStart?: StartInput,
): Disposition {
  const earlier = knownCall(pending, reported);
  if (earlier?.type === "tool_call" && earlier.settled !== "synthetic") return "duplicate";

  const input = earlier || !laterStart ? reported : namedBy(laterStart, reported);
  const where = earlier ? placeOf(pending, earlier.runId) : place(pending, input, true);
  const receipt = reportedReceipt(pending, input, earlier, isSecondary(pending, where.runId, input));
  if (!earlier && input.body.tool)
    receipt.undeclared = checkTool(pending, where, { ...input.body, tool: input.body.tool });
  const at = receipt.settled === "recovered" ? Date.parse(receipt.endedAt) : input.at;
  const row = pending.add(receipt, where.runId, at);
  rememberCall(pending, row);

  if (where.run) {
    const counts = where.run.toolCalls;
    if (!earlier) countCall(where.run, row);
    if (receipt.supersedes) counts.unobserved--;
    if (receipt.ok === null) counts.unobserved++;
    if (receipt.ok === false) counts.failed++;
    where.run.open = where.run.open.filter((seq) => seq !== earlier?.seq);
  }
  return noteActivity(pending, where, input, row);
}

function countCall(run: Run, { source }: CallRow): void {
  run.toolCalls.total++;
  if (source === VERIFY_SOURCE) run.verifyCalls = (run.verifyCalls ?? 0) + 1;
}

export function settleOldest(pending: PendingCommit, run: Run, at: number): void {
  const [seq] = run.open;
  if (seq === undefined) return;
  settleUnobserved(pending, pending.row<Stored<"tool_start">>(seq), run, at);
  run.open.shift();
}

function settleUnobserved(pending: PendingCommit, start: Stored<"tool_start">, run: Run | undefined, at: number): void {
  const receipt = pending.add(syntheticReceipt(start, at), start.runId, Math.max(at, Date.parse(start.at)));
  rememberCall(pending, receipt);
  if (run) run.toolCalls.unobserved++;
  checkCall(pending, run, receipt);
}

function checkTool(
  pending: PendingCommit,
  { run }: Place,
  { tool, source }: { tool: string; source?: string },
): true | undefined {
  const declared = pending.context.declaredTools;
  if (!declared || source === VERIFY_SOURCE) return undefined;
  const undeclared = !declared.has(tool);
  if (run) run.toolCalls.undeclared = (run.toolCalls.undeclared ?? 0) + Number(undeclared);
  return undeclared || undefined;
}

function noteActivity(
  pending: PendingCommit,
  { runId, run, open }: Place,
  input: CallInput,
  row: CallRow,
): Disposition {
  const isAgentsOwn = input.body.source !== "pane" && input.body.source !== VERIFY_SOURCE;
  if (run && isAgentsOwn && !isBarred(pending, run)) run.structured = true;
  // What a pane held back until the run's end, or a transcript fills in, is old news: it clears no trouble.
  const isNews = open && !(input.body.derived && pending.state.pane?.settled);
  if (isNews) observe(pending, open, isSecondary(pending, runId, input) ? "progress" : "activity", input.at);
  checkCall(pending, run, row);
  return "accepted";
}
