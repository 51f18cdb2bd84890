import { MAX_BRIEF_CHANGES_BYTES } from "../../contract/change-limits.ts";
import type { Changes } from "../../contract/changes.ts";
import { fitChanges } from "../../contract/fit-changes.ts";
import { MAX_NOTE_CHARS } from "../../contract/limits.ts";
import { firstChars } from "../../contract/text.ts";
import { iso } from "../../contract/time.ts";
import { settleOldest } from "../calls/calls.ts";
import { reportBreaches } from "../checks/evidence.ts";
import { checkResultsOf } from "../checks/results.ts";
import type { Disposition, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { keepAsNote } from "../commit/pending-commit.ts";
import type { Body, Run, Stored } from "../commit/state.ts";
import { settlePane } from "../pane/snapshots.ts";
import { announce, brief, briefError } from "./notices.ts";
import { readOutcome } from "./outcome.ts";
import { callsVisibleOf, durationOf } from "./outline.ts";
import { matchRun } from "./placement.ts";
import { currentRun, isInferred } from "./run-slots.ts";
import { spendOf } from "./spend.ts";

type EndBody = Body<Stored<"run_end">>;

/** If the session has no run, the ending opens one. */
const runEndedBy = (pending: PendingCommit, input: Input): Run =>
  matchRun(pending, input, !currentRun(pending)).run as Run;

/** What was observed outranks what was inferred, whichever came first. Otherwise the first ending stands. */
const decides = (run: Run, inferred: boolean | undefined): boolean => !run.end || (isInferred(run) && !inferred);

/** Git's account of a run's changes outranks that of its receipts. Otherwise the first stands. */
const improves = ({ changes: known }: Run, changes: Changes | undefined): changes is Changes =>
  changes !== undefined && (!known || (known.source === "receipts" && changes.source === "git"));

export function recordRunEnd(pending: PendingCommit, input: Input<EndBody>): Disposition {
  const run = runEndedBy(pending, input);
  if (!decides(run, input.body.inferred)) {
    const { changes, ...body } = input.body;
    const isNews = improves(run, changes);
    if (isNews) {
      const content = "What the run changed was reported after its end.";
      const row = pending.add({ type: "system", source: body.source, content, changes }, run.id, input.at);
      run.changes = { seq: row.seq, source: changes.source };
    }
    if (run.end?.status === body.status) return isNews ? "accepted" : "duplicate";
    return keepAsNote(pending, { ...input, body }, run.id, `The run had already ended as ${run.end?.status}`);
  }
  settleRun(pending, run, input.at);
  endRun(pending, run, input.body, input.at);
  return "accepted";
}

export function recordOutcome(pending: PendingCommit, input: Input<Body<Stored<"outcome">>>): Disposition {
  const run = runEndedBy(pending, input);
  settleRun(pending, run, input.at);
  pending.add(input.body, run.id, input.at);
  if (!decides(run, false)) return "accepted";

  const { status, detail: whole } = readOutcome(input.body.content);
  const detail = whole && firstChars(whole, MAX_NOTE_CHARS);
  const detailDropped = (whole?.length ?? 0) - (detail?.length ?? 0) || undefined;
  endRun(pending, run, { type: "run_end", derived: true, status, detail, detailDropped }, input.at);
  return "accepted";
}

export function loseRun(pending: PendingCommit, run: Run, detail: string, at = pending.now): void {
  const endedAt = Math.max(at, run.startedAt);
  settleRun(pending, run, endedAt);
  endRun(pending, run, { type: "run_end", derived: true, status: "lost", inferred: true, detail }, endedAt);
}

/** Gives every call its receipt. That can take several commits, and the run stays open until it is done. */
function settleRun(pending: PendingCommit, run: Run, at = pending.now): void {
  if (run.end) return;
  if (run === pending.state.run) settlePane(pending);
  pending.need(run.open);
  while (run.open.length) {
    pending.checkpoint();
    settleOldest(pending, run, at);
  }
}

function endRun(pending: PendingCommit, run: Run, body: EndBody, at = pending.now): void {
  const { status, inferred } = body;
  const guess = run.end;
  reportBreaches(pending, run, at, { seq: pending.lastSeq + 1, at, status });
  const row = pending.add({ ...body, supersedes: guess?.seq }, run.id, at);
  run.end = { seq: row.seq, at, status, inferred };
  // An observed end saw more of the run than a guessed one, so its changes also replace those of the same source.
  if (body.changes && (body.changes.source === run.changes?.source || improves(run, body.changes))) {
    run.changes = { seq: row.seq, source: body.changes.source };
  }
  for (const field of ["waiting", "stall", "spells", "held"] as const) delete run[field];
  // A run that was thought lost and then succeeded must have recovered from its last error.
  if (guess && status === "succeeded") delete run.error;
  // An observed ending that confirms an announced guess needs no second notification.
  if (guess?.status === status && !guess.unannounced) return;

  const [detail, detailChars] = brief(body.detail);
  const changes = run.changes && pending.row<Stored<"run_end" | "system">>(run.changes.seq).changes;
  const isAnnounced = announce(pending, "run.finished", row, {
    status,
    inferred,
    supersedesSeq: guess?.seq,
    detail,
    detailChars,
    startedAt: iso(run.startedAt),
    endedAt: row.at,
    durationMs: durationOf(run, pending.row(run.startSeq)),
    toolCalls: { ...run.toolCalls },
    callsVisible: callsVisibleOf(run),
    ...spendOf(run.usage),
    checks: checkResultsOf(run, pending.row(run.startSeq)),
    changes: changes ? fitChanges(changes, MAX_BRIEF_CHANGES_BYTES) : null,
    links: body.links ?? null,
    usage: body.usage ?? null,
    error: run.error ? briefError(pending.row(run.error.seq)) : null,
  });
  if (!isAnnounced) run.end.unannounced = true;
}
