import { fileURLToPath } from "node:url";
import { contentText } from "../../capture/content.ts";
import { isObject, type Json, object, parseJson, text } from "../../capture/json.ts";
import { type CallDetails, scriptOf } from "../../capture/tools.ts";
import { describeChanges, describeCodexCall } from "./tools.ts";

const MAX_HEADER_CHARS = 500;
/** What Codex answers in a tool's place when it did not run it. */
const REFUSED =
  /^(?:unsupported (?:custom tool )?call|failed to parse function arguments|apply_patch verification failed|exec(?:_command)? (?:command rejected|failed))/;

/** The start of an answer that says that a call was not allowed. In code mode it follows the cell's header. */
const DENIED =
  /^(?:Script failed\n.*\nOutput:\s*Script error:\n)?(?:(?:exec command|patch) rejected|exec(?:_command)? failed.{0,400}?\bRejected\(|rejected by user|approval policy is)/;

export interface Outcome {
  ok: boolean | null;
  denied?: boolean;
  result: string;
}

/** What a tool did, as Codex itself recorded it. */
export interface Work extends Outcome, CallDetails {
  id: string;
  tool: string;
  args: unknown;
  /** Text by which to know the cell that asked for it. */
  hint: string | undefined;
}

/** Only the header that Codex writes gives a verdict: the same words in the tool's own output do not. */
export function readOutput(output: unknown): Outcome & { isRunning?: boolean } {
  const result = contentText(output);
  const wrapped = object(result.startsWith("{") ? parseJson(result) : undefined);
  const code = object(wrapped.metadata).exit_code;
  if (typeof code === "number") return { ok: code === 0, result: contentText(wrapped.output) };
  if (DENIED.test(result)) return { ok: false, denied: true, result };
  if (REFUSED.test(result)) return { ok: false, result };

  const start = result.slice(0, MAX_HEADER_CHARS);
  const header = start.split(start.includes("\nOutput:") ? "\nOutput:" : "\n", 1)[0] ?? "";
  const [, exit, script] =
    /^(?:(?:Exit code:|Process exited with code) (-?\d+)|Script (failed|completed))$/m.exec(header) ?? [];
  const isRunning = /^(?:Process|Script) running with /m.test(header);
  return { ok: exit ? exit === "0" : script ? script === "completed" : null, result, isRunning };
}

export function succeeded(item: Json): boolean | null {
  if (item.status === "failed" || item.status === "declined" || item.success === false) return false;
  if (typeof item.exit_code === "number") return item.exit_code === 0;
  // Codex completes the commands that are still running when a turn ends.
  return item.status === "in_progress" ? null : true;
}

/** Recent versions give a folder as a `file:` URL. */
function folderIn(cwd: unknown): string | undefined {
  try {
    return text(cwd)?.startsWith("file:") ? fileURLToPath(String(cwd)) : text(cwd);
  } catch {
    return undefined;
  }
}

function mcpCall(item: Json): Omit<Work, "id"> {
  const call = isObject(item.invocation) ? item.invocation : item;
  const outcome = object(item.result);
  const reply = object(outcome.Ok ?? outcome);
  const error = outcome.Err ?? object(item.error).message;
  const ok = error || reply.isError === true ? false : succeeded(item);
  const tool = `mcp__${text(call.server) ?? ""}__${text(call.tool) ?? ""}`;
  return {
    tool,
    args: call.arguments,
    ...describeCodexCall(tool, call.arguments),
    ok,
    result: contentText(error ?? reply.content),
    hint: text(call.tool),
  };
}

/** The work in an `item_completed` record's item, or in one of the `…_end` records that older versions write. */
export function workIn(item: Json): Work | undefined {
  const id = text(item.id) ?? text(item.call_id);
  if (!id) return undefined;
  const ok = succeeded(item);
  const denied = item.status === "declined" || undefined;
  switch (item.type) {
    case "CommandExecution":
    case "exec_command_end": {
      if (item.source === "user_shell") return undefined;
      const cmd = scriptOf(item.command) ?? "";
      const call = {
        tool: "exec_command",
        args: { cmd },
        kind: "shell",
        command: cmd,
        cwd: folderIn(item.cwd),
      } as const;
      return { id, ...call, ok, denied, result: contentText(item.aggregated_output), hint: cmd };
    }
    case "FileChange":
    case "patch_apply_end": {
      const result = [item.stdout, item.stderr].map(contentText).join("");
      const call = { tool: "apply_patch", args: { changes: item.changes }, ...describeChanges(item.changes) };
      return { id, ...call, ok, denied, result, hint: "apply_patch" };
    }
    case "DynamicToolCall": {
      const tool = text(item.tool) ?? "unknown";
      const result = contentText(item.error ?? item.content_items);
      return { id, tool, args: item.arguments, ...describeCodexCall(tool, item.arguments), ok, result, hint: tool };
    }
    case "McpToolCall":
    case "mcp_tool_call_end":
      return { id, ...mcpCall(item) };
  }
}
