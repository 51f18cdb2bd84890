import { homedir } from "node:os";
import { join } from "node:path";
import type { AgentHooks } from "../../capture/hooks/input.ts";
import { object, text, time } from "../../capture/json.ts";
import { describeQwenCall } from "./tools.ts";

/**
 * Its session file has all but its prompts. `PermissionRequest` names the command, which `Notification` does not. The
 * prompt is hidden while that hook runs, so the hook never waits for an answer.
 */
export const qwenHooks: AgentHooks = {
  name: "qwen-code",
  onlyQuestions: true,
  settingsFiles: (env, cwd) => [
    join(env.QWEN_HOME || join(env.HOME || homedir(), ".qwen"), "settings.json"),
    join(cwd, ".qwen", "settings.json"),
  ],
  // Older versions count in milliseconds, and newer ones take any number from 1,000 up to be that too.
  entry: (command, timeoutSeconds) => ({ type: "command", command, timeout: timeoutSeconds * 1000 }),
  events: () => ({ wanted: [{ name: "PermissionRequest", role: "question" }] }),
  expects: "session_id and hook_event_name",
  read(payload) {
    const sessionId = text(payload.session_id);
    if (!sessionId || !text(payload.hook_event_name)) return undefined;
    if (payload.hook_event_name !== "PermissionRequest") return { sessionId, type: "other" };
    const tool = text(payload.tool_name);
    const { command, paths } = describeQwenCall(tool, payload.tool_input);
    const subject = paths?.join(", ") ?? text(object(payload.tool_input).url);
    const asks = command ? `run: ${command}` : `use ${tool ?? "a tool"}${subject ? `: ${subject}` : ""}`;
    const asked = { detail: `Qwen Code needs permission to ${asks}`, command, at: time(payload.timestamp) };
    return { sessionId, type: "question", asked };
  },
};
