import { type AgentProcess, flagValue, hasWord, programNamed } from "../../capture/agent-process.ts";

export const piProcess: AgentProcess = {
  program: programNamed("pi", "@[\\w-]+/pi-coding-agent"),
  isHeadless: (args) => hasWord(args, "-p", "--print", "--mode"),
  noSessionFlag: (args) => args.find((arg) => arg === "--no-session"),
  streamsTokens: (args) => flagValue(args, "--mode") === "json",
  sessionIn(args) {
    const named = flagValue(args, "--session");
    return { [/[\\/]|\.jsonl$/.test(named ?? "") ? "path" : "id"]: named, folder: flagValue(args, "--session-dir") };
  },
};
