import { type AgentProcess, flagValue, hasWord, programNamed } from "../../capture/agent-process.ts";

export const geminiProcess: AgentProcess = {
  program: programNamed("gemini", "@google/gemini-cli"),
  isHeadless: (args) => hasWord(args, "-p", "--prompt", "--acp", "--experimental-acp"),
  sessionIn: (args) => ({ id: flagValue(args, "--session-id", "--resume", "-r") }),
};
