import { AGENTS } from "./agents.ts";

/** An agent's own interface, set to ask before it runs a command, and what runfeed can do about its prompts. */
export interface Interface {
  command: string[];
  env?: Record<string, string>;
  ready: RegExp;
  /** Absent for an agent that never asks. */
  question?: RegExp;
  /** What must be installed for `watch` to see a prompt. */
  needs?: "hook" | "plugin";
  /** `watch --allow-control` can answer it, and stop its turn. */
  isControlled?: boolean;
}

export const INTERFACES: Record<string, Interface> = {
  claude: { ...AGENTS.claude.screen, command: AGENTS.claude.screen.command(true) },
  codex: { ...AGENTS.codex.screen, command: ["codex", "-s", "read-only", "-a", "on-request"], isControlled: true },
  gemini: { command: ["gemini"], ready: /Type your message/, question: /Allow once/, needs: "hook" },
  opencode: {
    ...{ command: ["opencode"], env: AGENTS.opencode.askingEnv, ready: /Ask anything/, question: /Allow once/ },
    ...{ needs: "plugin", isControlled: true },
  },
  copilot: { command: ["copilot"], ready: /scripted/, question: /Do you want to/ },
  qwen: {
    ...{ command: ["qwen", "--approval-mode", "default"], ready: /Type your message/, question: /Yes, allow once/ },
    needs: "hook",
  },
  pi: { command: ["pi"], ready: /scripted/ },
};
