import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { countsIn } from "../support/cases.ts";
import { History } from "../support/history.ts";
import { useImporters } from "../support/importing.ts";
import { codex } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useImporters(stack);

it.each([
  ["claude", "addClaude"],
  ["codex", "addCodex"],
])("counts once a subagent of %s that is imported after its parent", async (agent, add) => {
  const { home, run, session } = newUser();
  const history = new History(home, ["subagents"], { turns: 1, calls: 1 });
  history[add]();
  const files = readdirSync(home, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  expect(files).toHaveLength(2);
  // A subagent's file sorts after its parent's.
  for (const name of files.sort()) {
    expect(await run(["import", join(home, name), "--instance", session.instanceId])).toMatchObject({ code: 0 });
  }
  expect(await countsIn(stack, session.instanceId)).toMatchObject({ sessions: 1, tokens: history.truth[agent].tokens });
});

describe("the streams of a resumed codex exec", () => {
  /** Each begins with the same command, and states the thread's total so far. */
  const invocation = (input_tokens) => [
    ...codex.start(),
    ...codex.command("item_0"),
    { ...codex.done, usage: { input_tokens } },
  ];
  const [first, second, third] = [100, 250, 450].map(invocation);
  const failed = [...codex.start(), ...codex.command("item_0"), { type: "turn.failed", error: { message: "No" } }];

  it.each([
    ["in order", [first, second], 2, 250],
    ["in reverse", [second, first], 2, 250],
    ["with the middle one last", [first, third, second], 3, 450],
    ["in one file", [[...first, ...second]], 2, 250],
    ["in one file and then alone", [[...first, ...second], second, first], 2, 250],
    ["after one was cut off", [first.slice(0, -1), first, second], 2, 250],
    ["when one fails", [first, failed, second], 3, 250],
  ])("are a run each, and count their tokens once, %s", async (_name, streams, runs, input) => {
    const { run, file, session } = newUser();
    for (const records of [...streams, ...streams])
      await run(["import", file(records), "--instance", session.instanceId]);
    const counts = await countsIn(stack, session.instanceId);
    expect([counts.runs.length, counts.calls, counts.tokens.input]).toEqual([runs, runs, input]);
  });
});
