import type { Checks } from "../../contract/checks.ts";
import type { Sanitiser } from "../../scrub/sanitise.ts";

export type { Evidence } from "./evidence.ts";
export { Examiner } from "./examiner.ts";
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
