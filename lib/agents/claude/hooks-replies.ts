import type { Answer } from "../../capture/hooks/input.ts";
import type { Json } from "../../capture/json.ts";

/** These ask for more than a yes or a no. */
const NEEDS_KEYBOARD = new Set<unknown>(["AskUserQuestion", "ExitPlanMode"]);

/** Under `claude -p` there is no prompt to answer, and a hook that waited would only hold up the refusal. */
export const canBeAnswered = (payload: Json, env: Record<string, string | undefined>): boolean =>
  payload.hook_event_name === "PermissionRequest" &&
  !NEEDS_KEYBOARD.has(payload.tool_name) &&
  env.CLAUDE_CODE_ENTRYPOINT !== "sdk-cli";

const decided = (decision: Json): Json => ({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });

/** The model reads a denial's message, as the result of its call. */
export function answerReply({ action, reason }: Answer): Json {
  const message = `Denied through runfeed${reason ? `: ${reason}` : ""}`;
  return decided(action === "allow" ? { behavior: "allow" } : { behavior: "deny", message });
}

/** The reply that ends the turn, for a hook that runs in the middle of one. `why` is shown to the user only. */
export function stopReply({ hook_event_name: name }: Json, why: string): Json | undefined {
  const stop = { continue: false, stopReason: why };
  const message = "The user stopped the run.";
  if (name === "PermissionRequest") return { ...stop, ...decided({ behavior: "deny", message, interrupt: true }) };
  if (name === "PostToolUse" || name === "PostToolBatch") return stop;
  if (name !== "PreToolUse") return undefined;
  const hookSpecificOutput = { hookEventName: name, permissionDecision: "deny", permissionDecisionReason: message };
  return { ...stop, hookSpecificOutput };
}
