import type { Agent } from "../agent.ts";
import { opencodeSessions } from "./database.ts";
import { opencodePlugin } from "./plugin.ts";
import { opencodeProcess } from "./process.ts";
import { opencodeStream } from "./stream.ts";

export const opencode: Agent = {
  name: "opencode",
  title: "OpenCode",
  process: opencodeProcess,
  stream: opencodeStream,
  sessions: opencodeSessions,
  plugin: opencodePlugin,
  prompts: { seenBy: "plugin", answeredBy: "plugin" },
};
