import type { Env } from "../sessions/store.ts";

/** How runfeed learns of an agent's permission prompts, and how it can answer them. */
export interface AgentPrompts {
  /** `watch` needs no change to the agent's settings. The others need its `hooks` or its `plugin` installed. */
  seenBy: "watch" | "hooks" | "plugin";
  /** What must have been given `--allow-control` for `allow` and `deny` to work. Absent if nothing can answer. */
  answeredBy?: "watch" | "hooks" | "plugin";
}

/** A file of runfeed's own that the agent loads. Installing it is writing the file, and removing it is deleting it. */
export interface AgentPlugin {
  path(env: Env): string;
  /** `folder` is where it leaves the agent's questions. Without `allowControl` it takes no answers. */
  source(options: { folder: string; allowControl: boolean }): string;
}
