import { describe, expect, it } from "vitest";
import { claudeScreen } from "../../../lib/agents/claude/screen.ts";
import { codexScreen } from "../../../lib/agents/codex/screen.ts";
import { screenLines } from "../../../lib/capture/agent-screen.ts";
import { likeness } from "../../../recorder/session/prompt-match.ts";
import { agentNamedIn } from "../../../recorder/system/agents.ts";

const RULE = "─".repeat(40);
const claudeBox = (footer = "? for shortcuts") => `\n${RULE}\n❯ \n${RULE}\n  ${footer}`;
const codexBox = `\n${RULE}\n› Ask anything\n${RULE}\n  ? for shortcuts`;

describe("an agent's screen", () => {
  it.each([
    [`❯ Go\n● Done.${claudeBox()}`, { shows: "prompt" }],
    [`❯ Go\n● Starting.${claudeBox("esc to interrupt")}`, { shows: "work" }],
    [`❯ Go\n● Starting.\n∷ API Error: 400 No${claudeBox()}`, { shows: "error", message: "API Error: 400 No" }],
    [`❯ Go\n  ⎿  Invalid API key${claudeBox()}`, { shows: "error", message: "Invalid API key" }],
    [`❯ Go\n∷ API Error: 529\n❯ Again\n● Done.${claudeBox()}`, { shows: "prompt" }],
    [`❯ Go\n● Do you want to proceed?\n  1. Yes\n  2. No${claudeBox()}`, { shows: "prompt" }],
    [
      `❯ Go\n${RULE}\n Bash command\n touch a\n Do you want to proceed?\n   1. Yes\n ❯ 2. No\n esc to cancel`,
      { shows: "question", detail: "Bash command\ntouch a\nDo you want to proceed?" },
    ],
    [`${RULE}\n Pick one?\n ❯ 1. Yes\n esc to cancel`, { shows: "question", detail: "Pick one?" }],
    ["~/shop\n❯ ", undefined],
  ])("of Claude Code, %j", (pane, state) => {
    expect(claudeScreen.read(screenLines(pane))).toEqual(state);
  });

  it.each([
    [`› Go\n■ Too much\n› Again\n• Done.${codexBox}`, { shows: "prompt" }],
    [`› Go\n◦ Working (5s • esc to interrupt)${codexBox}`, { shows: "work" }],
    [`› Go\n■ You hit a\nlimit.${codexBox}`, { shows: "error", message: "You hit a limit." }],
    [
      "▸ Running\n  Run this?\n  $ touch a\n› 1. Yes, proceed\n  2. No\n  Press enter to confirm or esc to cancel",
      { shows: "question", detail: "Run this?\n$ touch a" },
    ],
    ["■ a bar of a chart\n$ ", undefined],
  ])("of Codex, %j", (pane, state) => {
    expect(codexScreen.read(screenLines(pane))).toEqual(state);
  });
});

describe("an agent's process", () => {
  it.each([
    ["claude -p hi", "claude"],
    ["/home/me/.local/share/claude/versions/2.1.3", "claude"],
    ["npx -y @openai/codex@latest exec", "codex"],
    ["timeout 60 ./node_modules/.bin/pi", "pi"],
    ["node /usr/lib/node_modules/@google/gemini-cli/bundle/index.js", "gemini"],
    ["/opt/bin/.opencode run", "opencode"],
    ["pip install api claude-helper", undefined],
  ])("is known in `%s`", (line, name) => {
    expect(agentNamedIn(line.split(" "))?.name).toBe(name);
  });

  it.each([
    ['"Fix it"', ["run", "Fix it"], 2],
    ["Fix it", ["--prompt=Fix it"], 2],
    ["Fix it", ["run", "Fix", "it"], 1],
    ["a log\n\nExplain this", ["-p", "Explain this"], 1],
    ["run the tests", ["run", "Fix it"], 0],
  ])("is likened to the prompt %j", (prompt, words, score) => {
    expect(likeness(prompt, words)).toBe(score);
  });
});
