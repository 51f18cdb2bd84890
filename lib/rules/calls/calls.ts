import { MAX_OPEN_CALLS } from "../../contract/limits.ts";
import { VERIFY_SOURCE } from "../../contract/verify.ts";
import { checkCall } from "../checks/evidence.ts";
import type { CallInput, Disposition, Input, ResultBody, StartInput } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type CallRow, type Run, type Stored, UNKNOWN_TOOL } from "../commit/state.ts";
import { observe } from "../lifecycle/activity.ts";
import { matchOf, matchRun, type RunMatch } from "../lifecycle/placement.ts";
import { isProtected } from "../lifecycle/run-slots.ts";
import { knownCall, rememberCall } from "./call-index.ts";
import { namedBy, reportedReceipt, syntheticReceipt } from "./receipts.ts";
import { isSecondary } from "./transcript.ts";

export function recordStart(pending: PendingCommit, input: StartInput): Disposition {
  const known = knownCall(pending, input);
  const startKey = ["started", known?.runId, input.body.callId];
  if (known?.type === "tool_call" && !known.startSeq && !pending.pointer(startKey)) {
    // The result arrived before this start. The start is stored, but does not reopen the call.
    const match = matchOf(pending, known.runId);
    const undeclared = known.tool === UNKNOWN_TOOL ? checkTool(pending, match, input.body) : known.undeclared;
    const late = pending.add({ ...input.body, undeclared }, match.runId, input.at);
    pending.setPointer(startKey, late.seq);
    return noteActivity(pending, match, input, late);
  }
  if (known) return "duplicate";

  const match = matchRun(pending, input, true);
  const undeclared = checkTool(pending, match, input.body);
  const start = pending.add({ ...input.body, undeclared }, match.runId, input.at);
  if (match.run) countCall(match.run, start);
  rememberCall(pending, start);
  if (!match.open) settleUnobserved(pending, start, match.run, match.run?.end?.at ?? Date.parse(start.at));
  else if (match.open.open.push(start.seq) > MAX_OPEN_CALLS) {
    // Load all the open starts now. Otherwise each further start would cost a read of the next oldest.
    pending.need(match.open.open);
    settleOldest(pending, match.open, input.at ?? pending.now);
  }
  return noteActivity(pending, match, input, start);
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
  const match = earlier ? matchOf(pending, earlier.runId) : matchRun(pending, input, true);
  const receipt = reportedReceipt(pending, input, earlier, isSecondary(pending, match.runId, input));
  if (!earlier && input.body.tool)
    receipt.undeclared = checkTool(pending, match, { ...input.body, tool: input.body.tool });
  const at = receipt.settled === "recovered" ? Date.parse(receipt.endedAt) : input.at;
  const row = pending.add(receipt, match.runId, at);
  rememberCall(pending, row);

  if (match.run) {
    const counts = match.run.toolCalls;
    if (!earlier) countCall(match.run, row);
    if (receipt.supersedes) counts.unobserved--;
    if (receipt.ok === null) counts.unobserved++;
    if (receipt.ok === false) counts.failed++;
    match.run.open = match.run.open.filter((seq) => seq !== earlier?.seq);
  }
  return noteActivity(pending, match, input, row);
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
  { run }: RunMatch,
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
  { runId, run, open }: RunMatch,
  input: CallInput,
  row: CallRow,
): Disposition {
  const isAgentsOwn = input.body.source !== "pane" && input.body.source !== VERIFY_SOURCE;
  if (run && isAgentsOwn && !isProtected(pending, run)) run.structured = true;
  // A call that a pane released at the run's end, or that a transcript filled in, happened earlier. It does not show
  // that an error or a wait is over.
  const isNews = open && !(input.body.derived && pending.state.pane?.settled);
  if (isNews) observe(pending, open, isSecondary(pending, runId, input) ? "progress" : "activity", input.at);
  checkCall(pending, run, row);
  return "accepted";
}
