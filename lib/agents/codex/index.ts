import type { Agent } from "../agent.ts";
import { codexServer } from "./app-server.ts";
import { codexExec } from "./exec.ts";
import { codexSessions } from "./files.ts";
import { codexTelemetry } from "./otel.ts";
import { codexProcess } from "./process.ts";
import { codexScreen } from "./screen.ts";

export const codex: Agent = {
  name: "codex",
  title: "Codex",
  process: codexProcess,
  stream: codexExec,
  sessions: codexSessions,
  screen: codexScreen,
  telemetry: codexTelemetry,
  prompts: { seenBy: "watch", answeredBy: "watch", server: codexServer },
};
