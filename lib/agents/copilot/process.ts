import { homedir } from "node:os";
import { join } from "node:path";
import { type AgentProcess, hasWord, programNamed } from "../../capture/agent-process.ts";
import { namesIn, statIfThere } from "../../capture/sessions/json-lines.ts";
import type { Env } from "../../capture/sessions/store.ts";

/** The system's record of when a process began is good to about a second. */
const CLOCK_SLACK_MS = 5_000;

export const sessionsFolder = (env: Env): string =>
  join(env.COPILOT_HOME || join(env.HOME || homedir(), ".copilot"), "session-state");

export const copilotProcess: AgentProcess = {
  program: programNamed("copilot", "@github/copilot"),
  isHeadless: (args) => hasWord(args, "-p", "--prompt", "--acp"),
  sessionVariable: "COPILOT_AGENT_SESSION_ID",
  session({ pid, startedAt, env }) {
    const root = sessionsFolder(env);
    const [newest] = namesIn(root)
      .filter((name) => !name.includes("."))
      .map((id) => ({ id, lockedAt: statIfThere(join(root, id, `inuse.${pid}.lock`))?.mtimeMs ?? 0 }))
      // A killed process leaves its lock behind, and pids are used again.
      .filter(({ lockedAt }) => lockedAt >= startedAt - CLOCK_SLACK_MS)
      .sort((a, b) => b.lockedAt - a.lockedAt);
    return newest && { id: newest.id };
  },
};
