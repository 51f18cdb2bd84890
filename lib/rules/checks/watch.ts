import type { Checks } from "../../contract/checks.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { CallRow, Run, Stored } from "../commit/state.ts";
import { announce } from "../lifecycle/notices.ts";
import type { Evidence } from "./evidence.ts";
import { Examiner } from "./examiner.ts";
import { checksOf, verdictsOf } from "./stated.ts";

const startOf = (pending: PendingCommit, run: Run): Stored<"run_start"> => pending.row(run.startSeq);

/** Most runs state nothing, and their calls need no look at their start. */
const statedFor = (pending: PendingCommit, run: Run): Checks =>
  run.stated ? checksOf(run, startOf(pending, run)) : {};

function newExaminer(pending: PendingCommit, run: Run, evidence: Evidence): Examiner {
  const examiner = new Examiner(evidence, statedFor(pending, run));
  pending.examiners.set(run, examiner);
  return examiner;
}

/** Begins to judge a run that has just opened, or that has gained checks. */
export function beginChecks(pending: PendingCommit, run: Run): void {
  const checks = checksOf(run, startOf(pending, run));
  run.seen ??= {};
  run.stated = Object.keys(checks).length > 0 || undefined;
  run.maxMs = checks.maxSeconds && checks.maxSeconds * 1000;
}

/** Adds the checks of a later start that the run's producers have not stated, and judges its past by them. */
export function addChecks(pending: PendingCommit, run: Run, checks: Checks | undefined): void {
  const own = { ...run.checks, ...startOf(pending, run).checks };
  const added = Object.entries(checks ?? {}).filter(([check]) => !Object.hasOwn(own, check));
  if (!added.length || !run.seen) return;
  run.checks = { ...run.checks, ...Object.fromEntries(added) };
  beginChecks(pending, run);
  if (run.toolCalls.total) examineAfresh(pending, run);
  reportBreaches(pending, run);
}

/** Begins the run's evidence again, from all its calls in the order in which they happened. */
function examineAfresh(pending: PendingCommit, run: Run): void {
  const { gap, paneGap, shuffled } = run.seen ?? {};
  const calls = pending.calls(run.id, run.startSeq);
  const isWhole = new Set(calls.map(({ callId }) => callId)).size >= run.toolCalls.total;
  run.seen = { gap: isWhole ? gap : (gap ?? run.startSeq), paneGap, shuffled };
  const examiner = newExaminer(pending, run, run.seen);
  for (const call of calls.sort((a, b) => Date.parse(a.at) - Date.parse(b.at))) examiner.note(call);
}

/** Shows the checks a call's start or receipt, which has just been added. */
export function watchCall(pending: PendingCommit, run: Run | undefined, call: CallRow): void {
  if (!run?.seen) return;
  const { loop, forbidden, shuffled } = run.seen;
  const isRecovered = call.type === "tool_call" && call.settled === "recovered";
  const examiner = pending.examiners.get(run) ?? newExaminer(pending, run, run.seen);
  examiner.note(call, !(isRecovered && shuffled));

  // A transcript fills in the calls that others missed, so five of them may only have arrived together.
  if (isRecovered && run.seen.loop !== loop) {
    examineAfresh(pending, run);
    if (!run.seen.loop) Object.assign(run.seen, { shuffled: true, uncompared: call.seq });
  }
  if (run.end || run.seen.loop !== loop || run.seen.forbidden !== forbidden) {
    reportBreaches(pending, run, run.end, Date.parse(call.at));
  }
}

/** Records and announces each check that has newly broken. With `end`, as if the run had already ended so. */
export function reportBreaches(pending: PendingCommit, run: Run, end = run.end, at = pending.now): void {
  if (!run.stated && !run.seen?.loop) return;
  if (end) pending.examiners.get(run)?.settle();
  for (const verdict of verdictsOf({ ...run, end }, startOf(pending, run), pending.now)) {
    const { check, result, detail } = verdict;
    if (result !== "broken" || run.breaches?.[check]) continue;
    const seqs = verdict.seqs.length ? verdict.seqs : [pending.lastSeq + 1];
    const body = { type: "system", derived: true, content: `Check ${check} is broken. ${detail}` } as const;
    const row = pending.add({ ...body, check: { ...verdict, seqs } }, run.id, end?.at ?? at);
    run.breaches = { ...run.breaches, [check]: row.seq };
    announce(pending, "check.broken", row, { check, detail, seqs });
  }
}

export function watchNote({ seen }: Run, { droppedEvents, seq }: Stored<"system">): void {
  if (seen && droppedEvents) seen.gap ??= seq;
}
