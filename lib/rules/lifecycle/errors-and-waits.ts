import type { Disposition, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Body, Run, Stored } from "../commit/state.ts";
import { beginSpell, observe } from "./activity.ts";
import { isFromProducer } from "./controls.ts";
import { announce, brief, briefError } from "./notices.ts";
import { matchRun } from "./placement.ts";
import { isInferred } from "./run-slots.ts";

type ErrorRow = Stored<"engine_error">;

/** Until the engine recovers, this many distinct errors are announced, and after that only those of a new class. */
const TOLD_ERRORS = [1, 2, 3, 4, 5];

const errorKey = (error: ErrorRow): unknown[] => ["announced", error.runId, error.class, error.message];
const classKey = (error: ErrorRow): unknown[] => ["announced class", error.runId, error.class];

export function recordEngineError(pending: PendingCommit, input: Input<Body<ErrorRow>>): Disposition {
  const { runId, run, open } = matchRun(pending, input);
  const standing = open?.error && input.body.derived ? pending.row<ErrorRow>(open.error.seq) : undefined;
  const row = pending.add(input.body, runId, input.at);
  if (open && !open.error) beginSpell(pending, open);
  // A run with an inferred ending keeps the error too, since an observed ending may follow and report it.
  if (run && (open || isInferred(run))) run.error = { since: run.error?.since ?? row.seq, seq: row.seq };
  if (open) observe(pending, open, "alive");

  // A pane can show an error line in two parts. The longer text is the same error, unless its class differs.
  const isRest = standing?.class === row.class && row.message.startsWith(standing.message);
  if (isRest && isInSpell(pending, run, errorKey(standing))) pending.setPointer(errorKey(row), row.seq);
  else if (!open?.held) tellError(pending, run, row);
  else if (!pending.pointer(classKey(row))) releaseHeld(pending, open);
  return "accepted";
}

const isInSpell = (pending: PendingCommit, run: Run | undefined, key: unknown[]): boolean =>
  (pending.pointer(key) ?? 0) >= (run?.error?.since ?? run?.end?.seq ?? 1);

function tellError(pending: PendingCommit, run: Run | undefined, row: ErrorRow): void {
  const isTold = (key: unknown[]): boolean => isInSpell(pending, run, key);
  if (isTold(errorKey(row))) return;
  const turn = TOLD_ERRORS.map((count) => ["announced count", row.runId, count]).find((key) => !isTold(key));
  if ((!turn && isTold(classKey(row))) || !announce(pending, "engine.error", row, briefError(row))) return;
  for (const key of [errorKey(row), classKey(row), turn]) if (key) pending.setPointer(key, row.seq);
}

export function recordWaiting(pending: PendingCommit, input: Input<Body<Stored<"waiting">>>): Disposition {
  const { runId, open } = matchRun(pending, input);
  const { seq, reason, until } = pending.add(input.body, runId, input.at);
  if (!open) return "accepted";
  const isSame = open.waiting?.reason === reason;
  if (!isSame) beginSpell(pending, open);
  const isAnnounced = isSame && open.waiting?.isAnnounced === true;
  const isAnswerable = (reason === "human" && isFromProducer(pending, open)) || undefined;
  open.waiting = { seq, reason, until: until === null ? null : Date.parse(until), isAnnounced, isAnswerable };
  if (!open.held) tellWait(pending, open);
  observe(pending, open, "alive");
  return "accepted";
}

function tellWait(pending: PendingCommit, { waiting }: Run): void {
  if (!waiting?.seq || waiting.isAnnounced) return;
  const row = pending.row<Stored<"waiting">>(waiting.seq);
  const [detail, detailChars] = brief(row.detail);
  const { reason, until } = row;
  waiting.isAnnounced = announce(pending, "run.waiting", row, { reason, detail, detailChars, until });
}

/** Announces the error and the wait that a flapping run is in. */
export function releaseHeld(pending: PendingCommit, run: Run): void {
  delete run.held;
  if (run.error) tellError(pending, run, pending.row(run.error.seq));
  tellWait(pending, run);
}
