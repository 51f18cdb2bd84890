import { duration } from "../../lib/contract/words.ts";
import type { TestChanges } from "./test-changes.ts";

/** How many files or reasons a detail names before it counts the rest. */
const MAX_NAMED = 5;

export type LineOutcome =
  | { type: "exited"; code: number | null; signal: string | null }
  | { type: "timedOut"; afterMs: number }
  /** `why` is the reason that the run is cancelled with. */
  | { type: "stopped"; why: string }
  /** `why` is a clause. */
  | { type: "notRun"; why: string };

export interface VerifyFacts {
  line: string;
  outcome: LineOutcome;
  /** What the run did to the tests, or why that is not known. */
  tests: TestChanges | { unseen: string };
  allowTestChanges: boolean;
}

export interface VerifyResult {
  result: "met" | "broken" | "unobserved";
  detail: string;
}

function listed(items: string[], separator: string): string {
  const more = items.length - MAX_NAMED;
  return [...items.slice(0, MAX_NAMED), ...(more > 0 ? [`and ${more} more`] : [])].join(separator);
}

export function judgeVerify({ line, outcome, tests, allowTestChanges }: VerifyFacts): VerifyResult {
  const command = `\`${line}\``;
  if (outcome.type === "notRun") return { result: "unobserved", detail: `${command} was not run: ${outcome.why}.` };
  if (outcome.type === "stopped") return { result: "unobserved", detail: `${command} did not finish. ${outcome.why}` };
  if (outcome.type === "timedOut")
    return { result: "broken", detail: `${command} was stopped at its timeout of ${duration(outcome.afterMs)}.` };
  if (outcome.code !== 0) {
    const how = outcome.signal ? `was killed by ${outcome.signal}` : `exited with code ${outcome.code}`;
    return { result: "broken", detail: `${command} ${how}.` };
  }

  const doubt =
    "unseen" in tests
      ? `what the run did to the tests is not known: ${tests.unseen}`
      : tests.weakened.length > 0 && `the run ${listed(tests.weakened, "; ")}`;
  if (doubt && !allowTestChanges) return { result: "unobserved", detail: `${command} passed, but ${doubt}.` };
  const sentences = [
    `${command} passed.`,
    doubt && `Test changes were allowed, and ${doubt}.`,
    "extended" in tests && tests.extended.length > 0 && `The run added to ${listed(tests.extended, ", ")}.`,
  ];
  return { result: "met", detail: sentences.filter(Boolean).join(" ") };
}
