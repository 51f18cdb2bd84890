import { type AgentProcess, flagValue, hasWord, programNamed } from "../../capture/agent-process.ts";

export const opencodeProcess: AgentProcess = {
  // Its npm package runs a hidden copy of the program.
  program: programNamed("\\.?opencode", "opencode-ai"),
  isHeadless: (args) => hasWord(args, "run", "serve", "web", "acp", "github"),
  streamsTokens: (args) => flagValue(args, "--format") === "json",
  sessionIn: (args) => ({ id: flagValue(args, "--session", "-s") }),
};
