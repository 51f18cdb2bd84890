import { CHECKS } from "../checks/registry.ts";
import type { CheckName, CheckResult, Checks } from "../contract/checks.ts";

const wordingOf = (field: "title" | "breach"): Record<CheckName, string> =>
  Object.fromEntries(CHECKS.map((check) => [check.name, check[field]])) as Record<CheckName, string>;

export const CHECK_NAMES = wordingOf("title");

/** What a broken one means. */
export const BREACHES = wordingOf("breach");

/** `no loop, at most $5`: what a run that states these is held to. */
export const describeChecks = (checks: Checks = {}): string =>
  CHECKS.map((check) => {
    const value = checks[check.name] ?? check.default;
    return value === undefined ? "" : check.describe(value);
  })
    .filter(Boolean)
    .join(", ");

export const WORST_FIRST = ["broken", "unobserved", "met"] as const;

export const CHECK_TONES = { met: "good", broken: "bad", unobserved: "quiet" } as const;

/** `1 broken, 2 met`, worst first. Empty for a run with no results. */
export function checksOf(results: readonly CheckResult[]): string {
  return WORST_FIRST.map((wanted) => [results.filter(({ result }) => result === wanted).length, wanted])
    .filter(([count]) => count)
    .map((words) => words.join(" "))
    .join(", ");
}
