import type { Agent, HookedAgent } from "./agent.ts";
import { claude } from "./claude/index.ts";
import { codex } from "./codex/index.ts";
import { copilot } from "./copilot/index.ts";
import { gemini } from "./gemini/index.ts";
import { opencode } from "./opencode/index.ts";
import { pi } from "./pi/index.ts";
import { qwen } from "./qwen/index.ts";

export const AGENTS: readonly Agent[] = [claude, codex, pi, gemini, opencode, copilot, qwen];

export const HOOKED_AGENTS = AGENTS.filter((agent): agent is HookedAgent => agent.hooks !== undefined);

export const agentNamed = (name: string): Agent | undefined => AGENTS.find((agent) => agent.name === name);
