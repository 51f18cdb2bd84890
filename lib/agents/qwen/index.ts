import { flagValue, programNamed } from "../../capture/agent-process.ts";
import type { Agent } from "../agent.ts";
import { qwenSessions } from "./files.ts";
import { qwenHooks } from "./hooks.ts";
import { qwenStream } from "./stream.ts";

export const qwen: Agent = {
  name: "qwen",
  title: "Qwen Code",
  process: {
    program: programNamed("qwen", "@qwen-code/qwen-code"),
    sessionVariable: "QWEN_CODE_SESSION_ID",
    sessionIn: (args) => ({ id: flagValue(args, "--session-id", "--resume", "-r") }),
  },
  stream: qwenStream,
  sessions: qwenSessions,
  hooks: qwenHooks,
  prompts: { seenBy: "hooks" },
};
