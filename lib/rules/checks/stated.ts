import type { Checks, Verdict } from "../../contract/checks.ts";
import type { Run, Stored } from "../commit/state.ts";
import { callsVisibleOf, durationOf } from "../lifecycle/outline.ts";
import { spendOf } from "../lifecycle/spend.ts";
import { judge } from "./verdicts.ts";

type Start = Stored<"run_start">;

/** What the run's producers stated, the first first, over its instance's defaults. */
export function checksOf(run: Run, { instanceChecks, checks = {} }: Start): Checks {
  return instanceChecks || run.checks ? { ...instanceChecks, ...run.checks, ...checks } : checks;
}

/** A run's verdicts. An open one has lasted until `now`. One from before there were checks has none. */
export function verdictsOf(run: Run, start: Start, now = run.lastEventAt): Verdict[] {
  const { seen, end, usage = [], breaches } = run;
  if (!seen) return [];
  const costUsd = spendOf(usage.filter((model) => model.costUsd !== undefined)).costUsd;
  // A run that sends its own calls loses none in a gap of its pane.
  const evidence = { ...seen, gap: seen.gap ?? (run.structured ? undefined : seen.paneGap) };
  const verdicts = judge(checksOf(run, start), evidence, {
    startSeq: run.startSeq,
    end: end && { seq: end.seq, isLost: end.status === "lost" },
    durationMs: end ? durationOf(run, start) : breaches?.maxSeconds ? Infinity : now - run.startedAt,
    costUsd,
    isPriced: spendOf(usage).costUsd !== null,
    callsVisible: callsVisibleOf(run) !== false,
  });
  // Usage takes no seq, so only the row of its breach can show it.
  return verdicts.map((verdict) => {
    const breach = verdict.result === "broken" && !verdict.seqs.length && breaches?.[verdict.check];
    return breach ? { ...verdict, seqs: [breach] } : verdict;
  });
}
