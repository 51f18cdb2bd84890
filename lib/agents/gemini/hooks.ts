import { homedir } from "node:os";
import { join } from "node:path";
import type { AgentHooks } from "../../capture/hooks/input.ts";
import { object, text, time } from "../../capture/json.ts";

/** Its session file has all but its prompts. No hook can answer one: it asks even after a hook has allowed the call. */
export const geminiHooks: AgentHooks = {
  name: "gemini-cli",
  onlyQuestions: true,
  settingsFiles: (env, cwd) => [
    join(env.GEMINI_CLI_HOME || env.HOME || homedir(), ".gemini", "settings.json"),
    join(cwd, ".gemini", "settings.json"),
  ],
  entry: (command, timeoutSeconds) => ({ type: "command", command, timeout: timeoutSeconds * 1000 }),
  events: () => ({ wanted: [{ name: "Notification", role: "question" }] }),
  expects: "session_id and hook_event_name",
  read(payload) {
    const sessionId = text(payload.session_id);
    if (!sessionId || !text(payload.hook_event_name)) return undefined;
    if (payload.notification_type !== "ToolPermission") return { sessionId, type: "other" };
    const details = object(payload.details);
    const command = text(details.command);
    const subject = text(details.filePath) ?? text(details.toolName) ?? text(details.prompt);
    const asks = [text(details.title) ?? text(payload.message), subject].filter(Boolean).join(": ");
    const detail = command ? `Gemini CLI needs permission to run: ${command}` : `Gemini CLI needs an answer. ${asks}`;
    return { sessionId, type: "question", asked: { detail, command, at: time(payload.timestamp) } };
  },
};
