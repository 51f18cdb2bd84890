import { type AgentEvent, INTERRUPTED, type RunEnding, type ToolEvent } from "../../capture/adapter.ts";
import { contentText, mediaNote } from "../../capture/content.ts";
import { amount, type Json, object, objects, text, time } from "../../capture/json.ts";
import type { ModelRequest } from "../../capture/spend/prices.ts";
import { tokenCount, tokensBesideCache } from "../../capture/spend/tokens.ts";
import { describeCalls } from "../../capture/tools.ts";
import { resetTimeIn } from "../../contract/reset-time.ts";

const describeCall = describeCalls({
  shell: "bash shell",
  edit: "edit multiedit write patch apply_patch",
  read: "read list glob grep lsp webfetch websearch codesearch todoread todowrite question skill invalid",
});

const REFUSAL = /^The user (?:rejected permission|has specified a rule which prevents you)/;

/** Some builds put the tool's own metadata one level down. */
export function metadataOf(part: Json): Json {
  const metadata = object(object(part.state).metadata);
  return { ...metadata, ...object(metadata.metadata) };
}

/** A tool part's start and, once it is over, its result. OpenCode calls a failed command completed. */
export function toolEvents(part: Json, folder?: string): ToolEvent[] {
  const state = object(part.state);
  const callId = text(part.callID) ?? text(part.id);
  if (!callId || state.status === "pending") return [];
  const { start, end } = object(state.time);
  const begun: ToolEvent = {
    type: "tool_start",
    callId,
    tool: text(part.tool) ?? "unknown",
    args: state.input,
    ...describeCall(text(part.tool), state.input, folder),
    at: time(start),
  };
  if (state.status !== "completed" && state.status !== "error") return [begun];
  // A command that was stopped has null for its code.
  const ok = state.status === "completed" && (metadataOf(part).exit ?? ("exit" in metadataOf(part) ? 1 : 0)) === 0;
  const denied = REFUSAL.test(text(state.error) ?? "") || undefined;
  const media = objects(state.attachments).map(({ mime, url }) => mediaNote(text(mime) ?? "file", url));
  const result = [contentText(state.output ?? state.error), ...media].join("\n");
  return [begun, { type: "tool_call", callId, ok, denied, result, at: time(end) }];
}

/** From an assistant's message, or from the end of one of its steps. */
export function requestIn(step: Json): Omit<ModelRequest, "key"> {
  const { input, output, reasoning, cache, total } = object(step.tokens);
  const tokens = tokensBesideCache({ input, cached: object(cache).read, cacheWrite: object(cache).write, output });
  // Versions differ on whether the output includes reasoning. The total tells.
  const includesReasoning = tokenCount(total) === tokens.input + tokens.output;
  tokens.output += includesReasoning ? 0 : tokenCount(reasoning);
  return { ...tokens, model: text(step.modelID), provider: text(step.providerID), costUsd: amount(step.cost) };
}

/** Whether a step's reason for stopping is also the turn's. */
export const endsTurn = (reason: unknown): boolean => !!text(reason) && reason !== "tool-calls" && reason !== "unknown";

/** OpenCode gives up its turn when it is refused a call, unless it is set to go on. */
export const REJECTED: RunEnding = { status: "cancelled", detail: "A call was refused permission" };

export const wasRejected = (part: Json): boolean => !!text(object(part.state).error)?.includes("rejected permission");

export const isOverflow = (error: unknown): boolean => object(error).name === "ContextOverflowError";

/** How a turn ends with `error`, and the engine's error if it is one. */
export function failure(error: unknown): [RunEnding, ...AgentEvent[]] {
  const { name, data } = object(error);
  if (name === "MessageAbortedError") return [INTERRUPTED];
  const { message: said, statusCode, responseBody } = object(data);
  const message = `${text(said) ?? text(name) ?? "The turn failed"}${amount(statusCode) ? ` (${statusCode})` : ""}`;
  const errorClass = name === "ProviderAuthError" ? "auth" : isOverflow(error) ? "context_overflow" : undefined;
  return [
    { status: "failed", detail: message },
    { type: "engine_error", message, class: errorClass, resetsAt: resetTimeIn(text(responseBody) ?? "") },
  ];
}
