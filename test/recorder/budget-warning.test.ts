import { expect, it } from "vitest";
import { AGENTS } from "../../lib/agents/registry.ts";
import { budgetWarning } from "../../recorder/routes/run/budget-warning.ts";

it.each([
  ...AGENTS.map(({ name }) => `${name} -p Fix`),
  "npx @openai/codex exec --json Fix",
  "claude -p ssh",
  "pi --no-session --mode json -p Fix",
  "qwen --chat-recording=false --output-format stream-json -p Fix",
  "qwen --chat-recording -p Fix",
  "docker run image opencode run --format json Fix",
])("says nothing of `%s`, whose tokens are seen as it goes", (line) => {
  expect(budgetWarning(line.split(" "))).toBeUndefined();
});

it.each([
  ["claude -p Fix --no-session-persistence --output-format stream-json", /Claude Code.*with --no-session-persistence/],
  ["env codex exec --ephemeral --json Fix", /Codex.*with --ephemeral/],
  ["pi --no-session -p Fix", /Pi.*with --no-session/],
  ["qwen --chat-recording false -p Fix", /Qwen Code.*with --chat-recording=false/],
  ["qwen --no-chat-recording -p Fix", /Qwen Code.*with --no-chat-recording/],
  ["docker run image gemini -p Fix --output-format stream-json", /Gemini CLI.*under docker/],
  ["ssh host copilot -p Fix --output-format json", /Copilot CLI.*under ssh/],
  ["./nightly.sh --all", /nightly\.sh is no agent that runfeed knows/],
])("says why a budget may not stop `%s`", (line, why) => {
  expect(budgetWarning(line.split(" "))).toMatch(why);
});
