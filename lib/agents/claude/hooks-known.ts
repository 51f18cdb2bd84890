import type { AgentHooks, HookEvent } from "../../capture/hooks/input.ts";

/**
 * The first version that takes each hook. Before 2.1.101 an unknown name makes Claude Code ignore the whole settings
 * file, and since then it gives a warning at each start.
 */
const SINCE = {
  PreToolUse: "1.0.38",
  PostToolUse: "1.0.38",
  Notification: "1.0.38",
  Stop: "1.0.38",
  UserPromptSubmit: "1.0.54",
  SessionEnd: "1.0.85",
  PermissionRequest: "2.0.45",
  PostToolUseFailure: "2.1.101",
  StopFailure: "2.1.101",
  PostToolBatch: "2.1.145",
  Interrupt: "2.1.337",
};

type HookName = keyof typeof SINCE;

/** With no version to go by, only a hook that all but old versions take is safe. */
const ASSUMED_VERSION = "2.1.101";

const TURN_HOOKS: HookName[] = [
  "UserPromptSubmit",
  "PermissionRequest",
  "Notification",
  "Stop",
  "StopFailure",
  "Interrupt",
  "SessionEnd",
];

/** Needed only where nothing follows the transcript, since each makes every call wait. */
const CALL_HOOKS: HookName[] = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];

export const knowsHook = (version: string | undefined, name: HookName): boolean =>
  (version ?? ASSUMED_VERSION).localeCompare(SINCE[name], "en", { numeric: true }) >= 0;

/** The hooks whose reply can end a turn. The one for a failed call cannot, so the one for a whole batch is preferred. */
const stoppingHooks = (version: string | undefined): HookName[] => [
  "PreToolUse",
  knowsHook(version, "PostToolBatch") ? "PostToolBatch" : "PostToolUse",
];

const ROLES: Partial<Record<HookName, HookEvent["role"]>> = {
  UserPromptSubmit: "prompt",
  PermissionRequest: "question",
  PreToolUse: "call",
  PostToolUse: "call",
  PostToolBatch: "call",
};

export const hookEventsFor: AgentHooks["events"] = ({ version, calls, stop }) => {
  const names = [...new Set([...TURN_HOOKS, ...(calls ? CALL_HOOKS : []), ...(stop ? stoppingHooks(version) : [])])];
  return {
    wanted: names.filter((name) => knowsHook(version, name)).map((name) => ({ name, role: ROLES[name] ?? "other" })),
    unknown: names.filter((name) => !knowsHook(version, name)),
  };
};
