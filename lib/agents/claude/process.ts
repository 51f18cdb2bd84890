import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { type AgentProcess, programNamed, type Running } from "../../capture/agent-process.ts";
import { amount, object, parseJson, text } from "../../capture/json.ts";

/** The system's record of when a process began is good to about a second. */
const CLOCK_SLACK_MS = 5_000;
const STATUSES = ["busy", "waiting", "idle"] as const;

export const claudeFolder = (env: Running["env"]): string =>
  env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), ".claude");

export const claudeProcess: AgentProcess = {
  // The native installer runs a file that is named after its version.
  program: new RegExp(`${programNamed("claude", "@anthropic-ai/claude-code").source}|/claude/versions/[\\d.]+$`),
  noSessionFlag: (args) => args.find((arg) => arg === "--no-session-persistence"),
  sessionVariable: "CLAUDE_CODE_SESSION_ID",
  session({ pid, startedAt, env }) {
    try {
      const noted = object(parseJson(readFileSync(join(claudeFolder(env), "sessions", `${pid}.json`), "utf8")));
      // A killed process leaves its file behind, and pids are used again.
      const isStale = (amount(noted.startedAt) ?? startedAt) < startedAt - CLOCK_SLACK_MS;
      const id = text(noted.sessionId);
      const status = STATUSES.find((each) => each === noted.status);
      return id && !isStale ? { id, status, waitingFor: text(noted.waitingFor) } : undefined;
    } catch {
      return undefined;
    }
  },
};
