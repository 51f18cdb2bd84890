import type { Agent } from "../agent.ts";
import { copilotProcess } from "./process.ts";
import { copilotSessions } from "./session.ts";
import { copilotStream } from "./stream.ts";

export const copilot: Agent = {
  name: "copilot",
  title: "Copilot CLI",
  process: copilotProcess,
  stream: copilotStream,
  sessions: copilotSessions,
  ownsSpan: ({ scope }) => scope === "github.copilot",
  prompts: { seenBy: "watch" },
};
