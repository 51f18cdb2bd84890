import type { Agent } from "../agent.ts";
import { claudeSessions } from "./files.ts";
import { claudeHooks } from "./hooks.ts";
import { describeWait } from "./hooks-text.ts";
import { claudeTelemetry } from "./otel.ts";
import { claudeProcess } from "./process.ts";
import { claudeScreen } from "./screen.ts";
import { claudeStream } from "./stream.ts";

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  process: claudeProcess,
  stream: claudeStream,
  sessions: claudeSessions,
  screen: claudeScreen,
  telemetry: claudeTelemetry,
  hooks: claudeHooks,
  prompts: { seenBy: "watch", answeredBy: "hooks", describe: describeWait },
};
