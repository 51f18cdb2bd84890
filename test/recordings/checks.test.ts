import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { commandOf } from "../../lib/checks/calls.ts";
import { useImporters } from "../support/importing.ts";
import { useStack } from "../support/stack.ts";
import { verdictsOf } from "../support/verdicts.ts";

const FOLDER = process.env.RECORDINGS ?? fileURLToPath(new URL("../../../shared/recordings", import.meta.url));
const NAMES = Object.keys(JSON.parse(readFileSync(`${FOLDER}/expected.json`, "utf8")));

const stack = useStack();
const newUser = useImporters(stack);

it("raises no false alarm on any recording", { timeout: 600_000 }, async () => {
  const { run, session } = newUser();
  const paths = NAMES.map((name) => `${FOLDER}/${name}`);
  expect((await run(["import", ...paths, "--instance", session.instanceId])).code).toBe(0);
  await stack.settle();
  const { runs, nextCursor } = await stack.api.ok("GET", "/v1/runs?limit=200");
  const results = runs.map(({ checks }) => checks[0].result);
  expect(nextCursor).toBeNull();
  expect(results).not.toContain("broken");
  expect(results.filter((result) => result === "met").length).toBeGreaterThan(NAMES.length / 2);

  const seen = new Set();
  for (const { instanceId, sessionId, runId } of runs) {
    const rows = (await stack.api.session(instanceId, sessionId).rows()).filter((row) => row.runId === runId);
    for (const result of judgeEachCommand(rows)) seen.add(result);
  }
  expect([...seen].sort()).toEqual(["broken", "met", "unobserved"]);
});

/** Takes each command that a run ran as its `mustPass`. A `broken` must then point at a real failure or edit. */
function judgeEachCommand(rows) {
  const calls = rows.filter(({ type }) => type === "tool_call");
  const commands = calls
    .filter((call) => !call.denied)
    .map(commandOf)
    .filter((command) => typeof command === "string" && command.trim() && command.length <= 500);
  return [...new Set(commands)].slice(-20).map((mustPass) => {
    const { result, detail, seqs } = verdictsOf({ mustPass, noLoop: false }, calls, { cwd: rows[0].cwd }).mustPass;
    if (result !== "broken") return result;
    const [ran, edit] = seqs.map((seq) => calls.find((call) => call.seq === seq));
    expect(edit ? edit.ok === true && edit.seq >= ran.seq : ran?.ok === false, detail).toBe(true);
    return result;
  });
}
