import { applicable, judge } from "../../lib/rules/checks/results.ts";
import { toolsFor } from "../../lib/rules/checks/tools.ts";

export const call = (tool: string, args: unknown, more = {}) => ({
  tool,
  args: typeof args === "string" ? args : JSON.stringify(args),
  ok: true,
  result: "done",
  ...more,
});
export const bash = (command: string, more = {}) => call("Bash", { command }, more);
export const failing = (command: string, more = {}) => bash(command, { ok: false, result: "1 failed", ...more });
export const edit = (text = "b", more = {}) => call("Edit", { file_path: "a.ts", new_string: text }, more);
export const times = (count: number, make) => Array.from({ length: count }, (_, index) => make(index)).flat();

/** The evidence of calls that came one a second. The first has seq 2. */
export function evidenceOf(checks, calls, cwd?) {
  let evidence = {};
  for (const [index, fields] of calls.entries()) {
    const at = new Date(index * 1000).toISOString();
    const place = { type: "tool_call", seq: index + 2, at, startedAt: at, endedAt: at, bodies: "stored" };
    for (const { check, value } of applicable(checks))
      check.note?.(value, evidence, { ...place, ...fields }, toolsFor(cwd));
    evidence = JSON.parse(JSON.stringify(evidence));
  }
  return evidence;
}

/** The verdicts of a run that made these calls and ended, by check. */
export function verdictsOf(checks, calls, facts = {}) {
  const end = { seq: calls.length + 2, isLost: false };
  const run = { startSeq: 1, end, durationMs: 60_000, costUsd: 1, callsVisible: true, ...facts };
  return Object.fromEntries(
    judge(checks, evidenceOf(checks, calls, run.cwd), run).map((verdict) => [verdict.check, verdict]),
  );
}
