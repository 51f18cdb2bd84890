import type { Checks } from "../../contract/checks.ts";
import type { Sanitiser } from "../../scrub/sanitise.ts";
import type { CallRow } from "../state.ts";
import type { Evidence } from "./evidence.ts";
import { noteForbidden } from "./forbid.ts";
import { noteForLoops } from "./loop.ts";
import { noteForMustPass } from "./must-pass.ts";

export type { Evidence } from "./evidence.ts";
export { judge, type RunFacts } from "./verdicts.ts";

/** Scrubbed as arguments are, so that a command with a secret in it still matches its calls. */
export function scrubbedChecks(checks: Checks, clean: Sanitiser): Checks {
  const scrubbed = (text: string): string => clean.text(text, Infinity)[0];
  const { forbid, mustPass } = checks;
  return {
    ...checks,
    ...(forbid && { forbid: forbid.map(scrubbed) }),
    ...(mustPass && { mustPass: scrubbed(mustPass) }),
  };
}

/** Adds what a call's start or receipt shows to the checks that it can break there and then. */
export function noteAtOnce(evidence: Evidence, checks: Checks, call: CallRow): void {
  if (checks.forbid?.length) noteForbidden(evidence, checks.forbid, call);
  if (call.type === "tool_call" && checks.noLoop !== false) noteForLoops(evidence, call);
}

/** Adds what calls show to the check that waits for the run's end. They may come in any order, and more than once. */
export function noteForEnd(evidence: Evidence, { mustPass }: Checks, calls: readonly CallRow[]): void {
  if (mustPass === undefined) return;
  for (const call of calls) if (call.type === "tool_call") noteForMustPass(evidence, mustPass, call);
}
