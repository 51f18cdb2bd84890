import type { VNode } from "preact";
import type { RunRecord } from "../../lib/contract/runs.ts";
import { CHECK_NAMES, CHECK_TONES, checksOf, WORST_FIRST } from "../../lib/view/checks.ts";
import { readable } from "../../lib/view/text.ts";
import { Badge } from "../parts/badges.tsx";
import { sessionLink } from "../places.ts";

/** A run's verdicts, each with links to the rows that show it. They start out open if one is broken, or is `verify`. */
export function RunChecks({ run }: { run: RunRecord }): VNode | null {
  if (!run.checks.length) return null;
  const isBroken = run.checks.some(({ result }) => result === "broken");
  const ranked = WORST_FIRST.flatMap((wanted) => run.checks.filter(({ result }) => result === wanted));
  return (
    <details class="checks" open={isBroken || run.checks.some(({ check }) => check === "verify")}>
      <summary>
        Checks: <b class={isBroken ? "toned bad" : undefined}>{checksOf(run.checks)}</b>
      </summary>
      <ul>
        {ranked.map(({ check, result, detail, seqs }) => (
          <li key={check}>
            <Badge tone={CHECK_TONES[result]}>{result}</Badge>
            <span>
              <b>{CHECK_NAMES[check]}.</b> {readable(detail)}{" "}
              <span class="counts">
                {seqs.map((seq) => (
                  <a key={seq} href={sessionLink(run, seq)}>
                    event {seq}
                  </a>
                ))}
              </span>
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}
