import type { InputEvent } from "../../lib/contract/events.ts";
import { calls, gets, says, spends } from "./events.ts";

/** A pause in milliseconds, and what happens after it. */
export type Beat = [afterMs: number, ...events: InputEvent[]];

const TASK = "Invoice totals are sometimes a cent off. Find the cause and fix it.";

/** An invented run that shows a failed call, a subagent, and a call whose result never comes. */
export const SAMPLE_RUN: Beat[] = [
  [
    0,
    {
      type: "run_start",
      objective: TASK,
      labels: { agent: "fixer", repo: "example/billing", branch: "fix-rounding" },
      checks: { mustPass: "npm test", maxCostUsd: 2 },
    },
    { type: "command", content: TASK },
  ],
  [200, says("I'll run the tests first, to see the failure."), calls("test", "Bash", { command: "npm test" })],
  [700, gets("test", "FAIL total.test.ts: expected 59.97, got 59.98\n1 failed, 23 passed", false)],
  [100, calls("search", "Task", { description: "Find where prices are rounded" })],
  [100, calls("grep", "Grep", { pattern: "toFixed" }, "search")],
  [150, gets("grep", "src/total.ts:14"), calls("read", "Read", { file_path: "src/total.ts" }, "search")],
  [100, gets("read", "14  const amounts = lines.map((line) => Number((line.price * line.count).toFixed(2)));")],
  [200, gets("search", "src/total.ts rounds each line before it adds them up.")],
  [
    200,
    says("Each line is rounded before the sum, so the errors add up. I'll round once, at the end."),
    calls("edit", "Edit", { file_path: "src/total.ts", new_string: "return roundToCents(sum(amounts));" }),
  ],
  [150, gets("edit", "Updated src/total.ts"), calls("watch", "Bash", { command: "tail -f dev.log" })],
  [100, calls("retest", "Bash", { command: "npm test" })],
  [650, gets("retest", "24 passed"), says("Totals are now rounded once, and all 24 tests pass.")],
  [
    100,
    spends("example-large", 140_000),
    { type: "run_end", status: "succeeded", detail: "Rounded invoice totals once, not line by line" },
  ],
];
