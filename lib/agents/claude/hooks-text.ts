import { contentText } from "../../capture/content.ts";
import { type Json, object, objects, serialise, text } from "../../capture/json.ts";
import { isWakeUp } from "./prompts.ts";

/** What these kinds of background task do is no part of the turn that started them, and they can last all session. */
const LASTING_TASK = /shell|bash|teammate|monitor/;
const TASK_IS_OVER = /^(?:completed|failed|killed|stopped|idle)$/;
const ASKS_A_PERSON = new Set<unknown>(["permission_prompt", "elicitation_dialog", "elicitation_url_dialog"]);

/** A hook is given a tool's result as a structure. This is the text in it. */
export function resultText(response: unknown): string {
  const { stdout, stderr, file, content, filenames, result } = object(response);
  if (typeof stdout === "string") return [stdout, text(stderr)].filter(Boolean).join("\n");
  if (Array.isArray(filenames) && !content) return filenames.join("\n");
  // A tool that writes a file gives back what it wrote, which is in the call's arguments.
  const path = text(object(response).filePath);
  if (path) return `Wrote ${path}`;
  return contentText(text(object(file).content) ?? content ?? text(result) ?? response);
}

export const isTypedPrompt = ({ hook_event_name: name, prompt, source }: Json): boolean =>
  name === "UserPromptSubmit" && source !== "system" && !isWakeUp(text(prompt)?.trim() ?? "");

export const awaitsBackgroundWork = (stop: Json): boolean =>
  objects(stop.background_tasks).some(
    ({ type, status }) => !LASTING_TASK.test(text(type) ?? "") && !TASK_IS_OVER.test(text(status) ?? ""),
  );

/** What a payload says that a person is being asked, if it says so. */
export function questionIn(payload: Json): string | undefined {
  if (payload.hook_event_name === "Notification") {
    const message = text(payload.message);
    const kind = payload.notification_type ?? (message?.includes("permission") && "permission_prompt");
    return ASKS_A_PERSON.has(kind) ? (message ?? "Claude needs an answer") : undefined;
  }
  if (payload.hook_event_name !== "PermissionRequest") return undefined;
  const call = { tool: text(payload.tool_name), args: payload.tool_input };
  return askedBy(call) ?? `Claude needs permission to use ${useOf(call)}`;
}

interface Call {
  tool?: string | null;
  args?: unknown;
}

function askedBy({ args }: Call): string | undefined {
  const questions = objects(object(args).questions).flatMap(({ question }) => text(question) ?? []);
  return questions.length > 0 ? `Claude asks: ${questions.join(" ")}` : undefined;
}

function useOf({ tool, args }: Call): string {
  const input = object(args);
  const subject = text(input.command) ?? text(input.file_path) ?? text(input.url) ?? serialise(args);
  return `${tool ?? "a tool"}${subject && `: ${subject}`}`;
}

/** Its status file does not say which call a prompt is about, so of several all are named. */
export function describeWait(calls: Call[], waitingFor = "permission prompt"): string {
  const asked = calls.map(askedBy).find(Boolean);
  if (asked) return asked;
  if (waitingFor !== "permission prompt" || calls.length === 0) return `Claude is waiting: ${waitingFor}`;
  return `Claude needs permission to use ${calls.length > 1 ? "one of:\n" : ""}${calls.map(useOf).join("\n")}`;
}
