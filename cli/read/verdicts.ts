import type { CheckResult } from "../../lib/contract/checks.ts";
import { CHECK_NAMES, CHECK_TONES } from "../../lib/view/checks.ts";
import { terminalText } from "../terminal-text.ts";
import { paint } from "./output.ts";

const MARKS: Record<CheckResult["result"], string> = { met: "✓", broken: "✗", unobserved: "?" };

/** A line for each verdict. The loop check is on unasked, so alone it is worth a line only when it is broken. */
export function verdictLines(verdicts: readonly CheckResult[]): string[] {
  if (verdicts.every(({ check, result }) => check === "noLoop" && result !== "broken")) return [];
  return verdicts.map(({ check, result, detail, seqs }) => {
    const title = paint(CHECK_TONES[result], `${MARKS[result]} ${CHECK_NAMES[check]}: ${result}`);
    const evidence = seqs.length ? paint("quiet", `  (seq ${seqs.join(", ")})`) : "";
    return `${title} · ${terminalText(detail)}${evidence}`;
  });
}
