import { type Json, object, objects, text } from "../../capture/json.ts";
import { describeCalls, diffCounts, lineCount, localFiles } from "../../capture/tools.ts";
import type { ChangedFile } from "../../contract/changes.ts";

export const describeClaudeCall = describeCalls({
  shell: "Bash PowerShell",
  edit: "Edit MultiEdit Write NotebookEdit",
  read: `
    Read Glob Grep LS LSP NotebookRead WebFetch WebSearch web_fetch web_search advisor ToolSearch TodoRead TodoWrite
    TaskCreate TaskGet TaskList TaskUpdate AskUserQuestion EnterPlanMode ExitPlanMode ListAgents CronList
    ListMcpResourcesTool ReadMcpResourceTool ReportFindings StructuredOutput TaskStop KillShell KillBash`,
  wait: "BashOutput TaskOutput AgentOutputTool Sleep ScheduleWakeup",
  // It takes a command, but its result says only that the command has started.
  other: "Monitor",
});

/** Older versions mark a refusal only by its words. */
const REFUSAL =
  /^(?:The user doesn.t want to (?:proceed|take this action)|Claude requested permissions to |Permission (?:to use|for this) .{0,2000} denied|This command requires approval)/s;

/** Whether a failed result, in a transcript's or a stream's record, is that of a call that was refused permission. */
export function wasDenied(record: Json, callId: string, result: string): boolean {
  const meta = objects(record.tool_result_meta).find(({ id }) => id === callId);
  const kind = text(record.toolDenialKind ?? meta?.non_execution_kind);
  const { decision } = object(record.permissionDecision ?? meta?.permission_decision);
  if (decision) return decision === "reject";
  return kind ? /reject|permission|den|block/.test(kind) : REFUSAL.test(result);
}

/** What Claude Code recorded of an edit, beside its result. */
export function editedFiles(record: Json): ChangedFile[] | undefined {
  const { type, filePath, content, structuredPatch } = object(record.toolUseResult ?? record.tool_use_result);
  const path = text(filePath);
  if (!path || !Array.isArray(structuredPatch)) return undefined;
  if (type === "create") return localFiles([{ path, status: "added", added: lineCount(content), removed: 0 }]);
  const hunks = objects(structuredPatch).flatMap(({ lines }) => lines);
  return localFiles([{ path, status: "modified", ...diffCounts(hunks) }]);
}
