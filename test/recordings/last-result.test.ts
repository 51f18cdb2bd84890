import { expect, it } from "vitest";
import { jsonLines, useUsers } from "../support/agents.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const ROUNDS = 200;
const AT_ONCE = 4;

const stack = useStack();
const newUser = useUsers(stack);

// It needs no recording, but starts too many processes for the quick suite.
it("loses no result of an agent that writes one and exits at once", { timeout: 900_000 }, async () => {
  const { run, session } = newUser();
  const records = [claude.init(), claude.call("c1"), claude.output("c1"), claude.result()];
  async function play(lane) {
    for (let round = lane; round < ROUNDS; round += AT_ONCE) {
      const output = jsonLines(records.map((record) => ({ ...record, session_id: `agent-${round}` })));
      await run(["run", "--instance", session.instanceId, "--session", `s${round}`, "--", "printf", "%s", output]);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, (_, lane) => play(lane)));

  for (let round = 0; round < ROUNDS; round++) {
    expect(await stack.api.session(session.instanceId, `s${round}`).rows("tool_call", "run_end")).toMatchObject([
      { settled: "observed", result: "output of c1" },
      { status: "succeeded" },
    ]);
  }
});
