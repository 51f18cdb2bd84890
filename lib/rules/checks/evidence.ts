import type { CheckResult, Checks } from "../../contract/checks.ts";
import { VERIFY_SOURCE } from "../../contract/verify.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { CallRow, Run, Stored } from "../commit/state.ts";
import { announce } from "../lifecycle/notices.ts";
import { applicable, checksOf, factsOf, judge } from "./results.ts";
import { toolsFor } from "./tools.ts";

type Start = Stored<"run_start">;

/** Most runs state no checks. Theirs need nothing from the start row, which saves reading it on each append. */
const statedStart = (pending: PendingCommit, run: Run): Start | undefined =>
  run.stated ? pending.row<Start>(run.startSeq) : undefined;

function statedChecks(pending: PendingCommit, run: Run): Checks {
  const start = statedStart(pending, run);
  return start ? checksOf(run, start) : {};
}

const brokenChecks = (pending: PendingCommit, run: Run, openAt?: number): CheckResult[] =>
  judge(statedChecks(pending, run), run.seen ?? {}, factsOf(run, statedStart(pending, run), openAt)).filter(
    ({ result }) => result === "broken",
  );

/** Begins to judge a run that has just opened, or that has gained checks. */
export function beginChecks(pending: PendingCommit, run: Run): void {
  const checks = checksOf(run, pending.row(run.startSeq));
  run.seen ??= {};
  run.stated = Object.keys(checks).length > 0 || undefined;
  run.maxMs = checks.maxSeconds && checks.maxSeconds * 1000;
}

/** Takes the checks of a later start that no earlier one stated, and judges the run's calls so far by them. */
export function addChecks(pending: PendingCommit, run: Run, checks: Checks | undefined, at: number): void {
  const own = { ...run.checks, ...pending.row<Start>(run.startSeq).checks };
  const added = Object.entries(checks ?? {}).filter(([check]) => !Object.hasOwn(own, check));
  if (!added.length || !run.seen) return;
  run.checks = { ...run.checks, ...Object.fromEntries(added) };
  beginChecks(pending, run);
  if (run.toolCalls.total) rebuildEvidence(pending, run);
  reportBreaches(pending, run, at);
}

function addEvidence(pending: PendingCommit, run: Run, call: CallRow, isInOrder: boolean): void {
  // The wrapper's own call is not the agent's work.
  if (!run.seen || call.source === VERIFY_SOURCE) return;
  const start = statedStart(pending, run);
  const tools = toolsFor(run.cwd ?? (start?.cwdDropped ? undefined : start?.cwd));
  for (const { check, value } of applicable(statedChecks(pending, run))) {
    if (isInOrder || !check.needsOrder) check.note?.(value, run.seen, call, tools);
  }
}

/** Starts the run's evidence again, from all its calls in the order in which they happened. */
function rebuildEvidence(pending: PendingCommit, run: Run): void {
  const { gap, paneGap, shuffled } = run.seen ?? {};
  const calls = pending.calls(run.id, run.startSeq);
  const isWhole = new Set(calls.map(({ callId }) => callId)).size >= run.toolCalls.total;
  run.seen = { gap: isWhole ? gap : (gap ?? run.startSeq), paneGap, shuffled };
  for (const call of calls.sort((a, b) => Date.parse(a.at) - Date.parse(b.at))) addEvidence(pending, run, call, true);
}

function isNewlyBrokenByOrder(pending: PendingCommit, run: Run): boolean {
  const ordered = applicable(statedChecks(pending, run)).filter(({ check }) => check.needsOrder);
  return brokenChecks(pending, run).some(
    ({ check: name }) => !run.breaches?.[name] && ordered.some(({ check }) => check.name === name),
  );
}

/** Shows the checks a call's start or receipt, which has just been added. */
export function checkCall(pending: PendingCommit, run: Run | undefined, call: CallRow): void {
  if (!run?.seen) return;
  const isRecovered = call.type === "tool_call" && call.settled === "recovered";
  addEvidence(pending, run, call, !(isRecovered && run.seen.shuffled));

  // A transcript fills in the calls that other sources missed. Calls that were far apart may so arrive side by side.
  if (isRecovered && isNewlyBrokenByOrder(pending, run)) {
    rebuildEvidence(pending, run);
    if (!isNewlyBrokenByOrder(pending, run)) run.seen.shuffled = true;
  }
  reportBreaches(pending, run, Date.parse(call.at));
}

/**
 * Records and announces each check that has newly broken. `at` is the time of the event that prompts this, which for
 * a late event is not the service's. With `end`, the run is judged as if it had already ended so.
 */
export function reportBreaches(pending: PendingCommit, run: Run, at: number, end = run.end): void {
  if (!run.seen) return;
  for (const found of brokenChecks(pending, { ...run, end }, at)) {
    const { check, detail } = found;
    if (run.breaches?.[check]) continue;
    const seqs = found.seqs.length ? found.seqs : [pending.lastSeq + 1];
    const body = { type: "system", derived: true, content: `Check ${check} is broken. ${detail}` } as const;
    const row = pending.add({ ...body, check: { ...found, seqs } }, run.id, end?.at ?? at);
    run.breaches = { ...run.breaches, [check]: row.seq };
    announce(pending, "check.broken", row, { check, detail, seqs });
  }
}
