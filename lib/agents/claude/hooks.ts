import { dirname, join } from "node:path";
import { INTERRUPTED, type ToolEvent } from "../../capture/adapter.ts";
import type { AgentHooks, HookInput } from "../../capture/hooks/input.ts";
import { amount, type Json, serialise, text } from "../../capture/json.ts";
import { digest } from "../../contract/digest.ts";
import { hookEventsFor } from "./hooks-known.ts";
import { answerReply, canBeAnswered, stopReply } from "./hooks-replies.ts";
import { awaitsBackgroundWork, isTypedPrompt, questionIn, resultText } from "./hooks-text.ts";
import { claudeError } from "./messages.ts";
import { claudeFolder } from "./process.ts";
import { describeClaudeCall } from "./tools.ts";

function callIn(payload: Json, name: string): ToolEvent {
  const tool = text(payload.tool_name) ?? "unknown";
  // Old versions send no id. The service pairs such a call with its transcript's by tool and arguments.
  const callId = text(payload.tool_use_id) ?? `${tool}:${digest([serialise(payload.tool_input)])}`;
  const call = { callId, tool, args: payload.tool_input, ...describeClaudeCall(tool, payload.tool_input) };
  if (name === "PreToolUse") return { type: "tool_start", ...call, cwd: text(payload.cwd) };
  const ok = name === "PostToolUse";
  const result = resultText(ok ? payload.tool_response : (payload.error ?? payload.reason));
  return {
    type: "tool_call",
    ...call,
    ok,
    denied: name === "PermissionDenied" || undefined,
    result,
    durationMs: amount(payload.duration_ms),
  };
}

function read(payload: Json): HookInput | undefined {
  const [sessionId, name] = [text(payload.session_id), text(payload.hook_event_name)];
  if (!sessionId || !name) return undefined;
  const about = {
    sessionId,
    transcript: text(payload.transcript_path),
    cwd: text(payload.cwd),
    turnId: text(payload.prompt_id),
    inSubagent: text(payload.agent_id) !== undefined,
  };
  const said = text(payload.last_assistant_message)?.trim() || undefined;
  switch (name) {
    case "UserPromptSubmit":
      return { ...about, type: "prompt", text: text(payload.prompt)?.trim() ?? "", isTyped: isTypedPrompt(payload) };
    case "PreToolUse":
    case "PostToolUse":
    case "PostToolUseFailure":
    case "PermissionDenied": {
      const ending = payload.is_interrupt === true ? INTERRUPTED : undefined;
      return { ...about, type: "call", event: callIn(payload, name), ending };
    }
    case "Stop":
      return { ...about, type: "answer", text: said, isPaused: awaitsBackgroundWork(payload) };
    case "StopFailure": {
      const parts = new Set([said, text(payload.error_details)?.trim()].filter(Boolean));
      const error = claudeError([...parts].join("\n") || (text(payload.error) ?? "API error"), payload.error);
      return { ...about, type: "end", error, ending: { status: "failed", detail: error.message } };
    }
    case "Interrupt":
      return { ...about, type: "end", ending: INTERRUPTED };
    case "SessionEnd":
      return { ...about, type: "sessionEnd", reason: text(payload.reason) };
    default: {
      const detail = questionIn(payload);
      if (!detail) return { ...about, type: "other" };
      // A notification repeats a permission request some seconds later.
      const asked = {
        detail,
        tool: text(payload.tool_name),
        args: payload.tool_input,
        isReminder: name === "Notification",
      };
      return { ...about, type: "question", asked };
    }
  }
}

export const claudeHooks: AgentHooks = {
  name: "claude-code",
  settingsFiles: (env, cwd) => [
    join(claudeFolder(env), "settings.json"),
    join(cwd, ".claude", "settings.json"),
    join(cwd, ".claude", "settings.local.json"),
  ],
  entry: (command, timeout) => ({ type: "command", command, timeout }),
  httpEntry: (url, timeout) => ({
    type: "http",
    url,
    headers: { Authorization: "Bearer $RUNFEED_KEY" },
    allowedEnvVars: ["RUNFEED_KEY"],
    timeout,
  }),
  events: hookEventsFor,
  read,
  expects: "session_id and hook_event_name",
  environmentFor: (transcript) => ({ CLAUDE_CONFIG_DIR: dirname(dirname(dirname(transcript))) }),
  launchesSubagent: (tool) => tool === "Agent" || tool === "Task",
  stopReply,
  answers: { canWait: canBeAnswered, reply: answerReply },
};
