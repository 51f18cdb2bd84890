import { digest } from "../../contract/digest.ts";
import { classifyError } from "../../contract/error-class.ts";
import { MAX_CONTENT_CHARS, MAX_NOTE_CHARS } from "../../contract/limits.ts";
import { resetTimeIn } from "../../contract/reset-time.ts";
import type { ErrorClass } from "../../contract/terms.ts";
import { firstChars, lastChars } from "../../contract/text.ts";
import { iso } from "../../contract/time.ts";
import { findCall } from "../calls/call-index.ts";
import { recordResult, recordStart } from "../calls/calls.ts";
import type { Disposition, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type Body, openRunOf, type Stored } from "../commit/state.ts";
import { observe } from "../lifecycle/activity.ts";
import { recordEngineError } from "../lifecycle/errors-and-waits.ts";
import { matchRun } from "../lifecycle/placement.ts";
import { isProtected } from "../lifecycle/run-slots.ts";
import { alignPane, keepRedactions, type Pane, type PaneCursor, type PaneFinding, readPane } from "./index.ts";

type Snapshot = Stored<"terminal">;

/** Only a model's API fails in these ways. Any program may print that it crashed or timed out. */
const ENGINE_ONLY: readonly ErrorClass[] = ["usage_limit", "rate_limit", "billing", "overloaded", "context_overflow"];

const textOf = (snapshot: Body<Snapshot>): string => snapshot.hidden?.mask ?? snapshot.content;
const paneOf = (row: Snapshot): Pane => ({ text: textOf(row), cursor: row.hidden?.pane as PaneCursor });

function redactedAsBefore(before: Snapshot, body: Body<Snapshot>): Body<Snapshot> {
  const whole = keepRedactions(before.content, body.content);
  const content = lastChars(whole, MAX_CONTENT_CHARS);
  return { ...body, content, contentDropped: (body.contentDropped ?? 0) + whole.length - content.length || undefined };
}

/** A session has one pane, which outlives its runs: a run's first snapshot still shows the last run's calls. */
export function recordSnapshot(pending: PendingCommit, input: Input<Body<Snapshot>>): Disposition {
  const { runId, run, open } = matchRun(pending, input);
  const last = pending.state.pane;
  const textDigest = digest([textOf(input.body)]);
  if (textDigest === last?.digest) return "duplicate";

  const before = last && pending.row<Snapshot>(last.seq);
  const body = before ? redactedAsBefore(before, input.body) : input.body;
  // Only the last run's snapshots are read for calls. Any other run's are only stored.
  if (run !== pending.state.run || isProtected(pending, run)) {
    pending.add(body, runId, input.at);
    return "accepted";
  }
  const inherited = last?.inherited || before?.runId !== runId;
  const previous = before && { ...paneOf(before), settled: last.settled === true, inherited, shrank: last.shrank };
  const { cursor, gap, addsLines, stale } = alignPane(previous, textOf(body));
  if (last && stale) {
    pending.add(body, runId, input.at);
    Object.assign(last, { digest: textDigest, shrank: true });
  } else {
    const hidden = { ...body.hidden, pane: cursor };
    const row = pending.add({ ...body, toolCallGap: gap || undefined, hidden }, runId, input.at);
    // No further snapshot is expected after the run's end, so this one is read to its end.
    pending.state.pane = { seq: row.seq, digest: textDigest, taken: 0, unread: true, settled: run?.end && true };
    if (gap && !inherited && run?.seen && body.source !== "screen") run.seen.paneGap ??= row.seq;
    if (inherited && !addsLines) pending.state.pane.inherited = true;
  }
  if (open) observe(pending, open, addsLines ? "progress" : "alive");
  return "accepted";
}

/** Stores the unfinished call or result at the end of the newest snapshot. */
export function settlePane(pending: PendingCommit): void {
  const { pane } = pending.state;
  if (pane && !pane.settled) Object.assign(pane, { settled: true, unread: true });
  minePane(pending);
}

/** Stores the newest snapshot's calls and errors as rows of their own, over several commits if need be. */
export function minePane(pending: PendingCommit): void {
  const { pane } = pending.state;
  if (!pane?.unread) return;
  const snapshot = pending.row<Snapshot>(pane.seq);
  // An agent's own interface collapses its calls, so they and its errors come from its session file.
  const findings = snapshot.source === "screen" ? [] : readPane(paneOf(snapshot), pane.settled === true);
  for (const finding of findings.slice(pane.taken)) {
    pending.checkpoint();
    recordFinding(pending, finding, snapshot);
    pane.taken++;
  }
  delete pane.unread;
}

/**
 * A run that sends its own calls stores none from its pane. A call there still shows that the engine recovered from an
 * error in the pane, though not from one that an event reported.
 */
function clearPaneError(pending: PendingCommit, at: number): void {
  const open = openRunOf(pending.state);
  if (!open?.error || pending.state.pane?.settled) return;
  const { derived, source } = pending.row(open.error.seq);
  if (!derived || source !== "pane") return;
  if (open.waiting) delete open.error;
  else observe(pending, open, "activity", at);
}

function recordFinding(pending: PendingCommit, finding: PaneFinding, snapshot: Snapshot): void {
  const { run } = pending.state;
  const envelope = { runId: run?.id, at: Date.parse(snapshot.at) };
  const mined = { source: "pane", derived: true } as const;

  if (finding.kind === "error") {
    const message = firstChars(finding.message, MAX_NOTE_CHARS);
    const messageDropped = finding.message.length - message.length || undefined;
    const resetsAt = resetTimeIn(message, envelope.at);
    const error = { class: classifyError(message), message, messageDropped, resetsAt: resetsAt ? iso(resetsAt) : null };
    // Output with no calls in it may be a compiler's, whose errors are not engine errors.
    if (snapshot.source === "output" && !run?.toolCalls.total && !ENGINE_ONLY.includes(error.class)) return;
    recordEngineError(pending, { ...envelope, body: { type: "engine_error", ...mined, ...error } });
    return;
  }

  const callId = `pane-${finding.call}`;
  const known = findCall(pending, callId);
  if (run?.structured && !known) {
    clearPaneError(pending, envelope.at);
    return;
  }
  const isShown = !snapshot.bodies;
  const call = { ...mined, callId, bodies: isShown ? "stored" : "withheld", args: null } as const;

  if (finding.kind === "start") {
    const { tool, args, argsDropped, inputCut } = finding;
    const shown = isShown && { args, argsDropped, inputCut };
    recordStart(pending, { ...envelope, body: { type: "tool_start", ...call, tool, ...shown } });
    return;
  }
  const { ok, result, resultDropped, outputCut } = finding;
  const shown = isShown && { result, resultDropped, outputCut };
  // A snapshot shows that a call ended, never when, so it has no duration.
  const body = { type: "tool_call", ...call, ok, result: null, durationMs: null, ...shown } as const;
  recordResult(pending, { ...envelope, runId: known?.runId ?? envelope.runId, body });
}
