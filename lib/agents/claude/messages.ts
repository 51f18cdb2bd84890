import type { AgentEvent, RunEnding, ToolEvent } from "../../capture/adapter.ts";
import { contentText, spokenText } from "../../capture/content.ts";
import { type Json, object, objects, text } from "../../capture/json.ts";
import { tokensBesideCache } from "../../capture/spend/tokens.ts";
import { classifyError } from "../../contract/error-class.ts";
import type { ErrorClass } from "../../contract/terms.ts";
import type { Tokens } from "../../contract/usage.ts";
import { isHookStop, isLocalEcho } from "./prompts.ts";
import { describeClaudeCall, editedFiles, wasDenied } from "./tools.ts";

const ERROR_CLASSES = new Map<unknown, ErrorClass>([
  ["authentication_failed", "auth"],
  ["oauth_org_not_allowed", "auth"],
  ["cloud_credential_error", "auth"],
  ["verification_required", "auth"],
  ["account_on_hold", "billing"],
  ["billing_error", "billing"],
  ["rate_limit", "rate_limit"],
  ["overloaded", "overloaded"],
  ["server_error", "overloaded"],
  ["invalid_request", "invalid_request"],
  ["model_not_found", "invalid_request"],
]);

/** The message is asked first, since `rate_limit` also covers a spent plan, and `invalid_request` a full context. */
export function claudeError(message: string, code: unknown): Extract<AgentEvent, { type: "engine_error" }> {
  const fromMessage = classifyError(message);
  return { type: "engine_error", message, class: fromMessage === "unknown" ? ERROR_CLASSES.get(code) : fromMessage };
}

/** The values of `entrypoint` for Claude Code's own interfaces. `-p` and the SDKs have others. */
export const INTERACTIVE_ENTRYPOINTS = new Set<unknown>(["cli", "claude-vscode", "claude-desktop"]);

export const isInterrupt = (said: string): boolean => said.startsWith("[Request interrupted by user");

export const isMessage = (record: Json): boolean => record.type === "user" || record.type === "assistant";

/** Whether a record is what a person or a program asked, rather than a result or a note that Claude Code added. */
export function isPrompt(record: Json): boolean {
  if (record.type !== "user" || record.isMeta === true || record.isCompactSummary === true) return false;
  const said = spokenText(object(record.message));
  return !isInterrupt(said) && !isLocalEcho(said) && !isHookStop(said) && !hasToolEvents(record);
}

/** Whether a reply asks for a tool that Claude Code must run. The API runs its own within the reply. */
export const awaitsResult = (record: Json): boolean =>
  objects(object(record.message).content).some(({ type }) => type === "tool_use");

/**
 * What all the records of one reply share. A relay can give every reply the same id and no request id, so the size of
 * the input, which grows with each request, then stands in for that.
 */
export function replyId(record: Json): string | undefined {
  const { id, usage } = object(record.message);
  if (record.type !== "assistant" || !text(id)) return undefined;
  return record.requestId ? String(id) : `${id} ${claudeTokens(usage).input}`;
}

export function claudeTokens(value: unknown): Tokens {
  const usage = object(value);
  return tokensBesideCache({
    input: usage.input_tokens,
    cached: usage.cache_read_input_tokens,
    cacheWrite: usage.cache_creation_input_tokens,
    output: usage.output_tokens,
  });
}

/** A hook has put a call off, and the process exits until someone answers it. */
export const DEFERRED: RunEnding = { status: "cancelled", detail: "Stopped at a call that awaits an answer" };

export const hasToolEvents = (record: Json): boolean =>
  objects(object(record.message).content).some(({ type }) => /tool_(?:use|result)$/.test(text(type) ?? ""));

/** The calls and results in a stream or transcript record. Those that the API itself runs have types of their own. */
export function toolEvents(record: Json): ToolEvent[] {
  const parentCallId = text(record.parent_tool_use_id);
  return objects(object(record.message).content).flatMap((block): ToolEvent[] => {
    const type = text(block.type) ?? "";
    const isCall = type.endsWith("tool_use");
    const callId = text(isCall ? block.id : block.tool_use_id);
    if (!callId) return [];
    if (isCall) {
      const [tool, args] = [text(block.name), block.input];
      return [
        { type: "tool_start", callId, parentCallId, tool: tool ?? "unknown", args, ...describeClaudeCall(tool, args) },
      ];
    }
    if (!type.endsWith("tool_result")) return [];
    const outcome = object(block.content);
    const failed = block.is_error === true || text(outcome.type)?.endsWith("_error") || outcome.return_code;
    const result = contentText(block.content);
    const more = failed ? { denied: wasDenied(record, callId, result) || undefined } : { files: editedFiles(record) };
    return [{ type: "tool_call", callId, parentCallId, ok: !failed, result, ...more }];
  });
}
