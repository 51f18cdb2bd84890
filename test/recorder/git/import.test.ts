import { expect, it } from "vitest";
import { useUsers } from "../../support/agents.ts";
import { claude, transcript } from "../../support/records.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);

it("gives each imported turn the changes that its own receipts show", async () => {
  const { run, file, target, session } = newUser();
  const pullRequest = "https://github.com/acme/app/pull/7";
  const edit = { type: "tool_use", id: "c1", name: "Edit", input: { file_path: "/work/app/src/add.ts" } };
  const records = [
    claude.prompt("Fix it", { promptId: "p1" }),
    { type: "assistant", message: { role: "assistant", content: [edit], stop_reason: "tool_use" } },
    claude.output("c1", "Updated"),
    claude.call("c2", { command: "git commit -am 'Fix add' && gh pr create --fill" }),
    claude.output("c2", `[fix-add 3f9a2c1] Fix add\n${pullRequest}`),
    claude.say("Done", "end_turn"),
    claude.prompt("Thanks", { promptId: "p2" }),
    claude.say("Welcome", "end_turn"),
  ];
  await run(["import", ...target, file(transcript(records.map((record) => ({ ...record, cwd: "/work/app" }))))]);
  const [first, second] = await session.rows("run_end");
  expect(first.changes).toMatchObject({
    source: "receipts",
    files: [{ path: "src/add.ts", status: "modified" }],
    commits: [{ sha: "3f9a2c1", subject: "Fix add" }],
    pullRequests: [pullRequest],
  });
  expect(second.changes).toBeUndefined();
});
