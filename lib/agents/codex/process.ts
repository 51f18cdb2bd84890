import { type AgentProcess, programNamed } from "../../capture/agent-process.ts";

const ROLLOUT = /[\\/]rollout-[^\\/]*\.jsonl$/;

export const codexProcess: AgentProcess = {
  program: programNamed("codex", "@openai/codex"),
  helper: /[\\/]codex-code-mode-host$/,
  isShared: (args) => args.includes("app-server") && args.some((arg) => /^daemon$|^(?:--listen=)?unix:/.test(arg)),
  noSessionFlag: (args) => args.find((arg) => arg === "--ephemeral"),
  sessionVariable: "CODEX_THREAD_ID",
  session({ openFiles }) {
    const paths = openFiles().filter((file) => ROLLOUT.test(file));
    return paths.length > 0 ? { paths } : undefined;
  },
};
