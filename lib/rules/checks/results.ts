import type { Check, RunFacts } from "../../checks/check.ts";
import { CHECKS } from "../../checks/registry.ts";
import type { CheckName, CheckResult, Checks } from "../../contract/checks.ts";
import { budgetCost, describeAssumedRate } from "../../contract/usage.ts";
import type { Sanitiser } from "../../scrub/sanitise.ts";
import type { Run, Stored } from "../commit/state.ts";
import { callsVisibleOf, durationOf } from "../lifecycle/outline.ts";
import { spendOf } from "../lifecycle/spend.ts";

type Start = Stored<"run_start">;

/** Scrubbed as arguments are, so that a command with a secret in it still matches its calls. */
export const scrubbedChecks = (checks: Checks, clean: Sanitiser): Checks =>
  JSON.parse(JSON.stringify(checks), (_, value) =>
    typeof value === "string" ? clean.text(value, Infinity)[0] : value,
  );

/** What the run's starts stated, over its instance's defaults. */
export const checksOf = (run: Run, start: Start): Checks => ({
  ...start.instanceChecks,
  ...start.checks,
  ...run.checks,
});

/** The checks that apply to a run which states these, each with its value. */
export const applicable = (checks: Checks): { check: Check<CheckName>; value: unknown }[] =>
  CHECKS.map((check) => ({ check, value: checks[check.name] ?? check.default })).filter(
    ({ value }) => value !== undefined,
  );

export function judge(checks: Checks, evidence: object, facts: RunFacts): CheckResult[] {
  return applicable(checks).flatMap(({ check, value }) => {
    const finding = check.judge(value, evidence, facts);
    return finding ? [{ check: check.name, ...finding }] : [];
  });
}

/** `openAt` is a time at which the run is known to have been open still. */
export function factsOf(run: Run, start: Start | undefined, openAt = run.startedAt): RunFacts {
  const { seen, end, usage = [], breaches } = run;
  const { costUsd, assumedFor } = budgetCost(usage);
  const openMs = breaches?.maxSeconds ? Infinity : openAt - run.startedAt;
  return {
    startSeq: run.startSeq,
    end: end && { seq: end.seq, isLost: end.status === "lost" },
    durationMs: end && start ? durationOf(run, start) : openMs,
    costUsd: spendOf(usage.filter((model) => model.costUsd !== undefined)).costUsd,
    assumed: assumedFor.length ? { costUsd, explanation: describeAssumedRate(assumedFor) } : undefined,
    callsVisible: callsVisibleOf(run) !== false,
    // A run that sends its own calls loses none in a gap of its pane.
    gapSeq: seen?.gap ?? (run.structured ? undefined : seen?.paneGap),
    verified: run.verified,
  };
}

/** A result for each of the run's checks. A run from format 1 has none. */
export function checkResultsOf(run: Run, start: Start, openAt?: number): CheckResult[] {
  if (!run.seen) return [];
  // Usage takes no seq, so only the row of its breach can show it.
  return judge(checksOf(run, start), run.seen, factsOf(run, start, openAt)).map((each) => {
    const breach = each.result === "broken" && !each.seqs.length && run.breaches?.[each.check];
    return breach ? { ...each, seqs: [breach] } : each;
  });
}
