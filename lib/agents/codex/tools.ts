import { isObject, type Json, object, objects, parseJson, text } from "../../capture/json.ts";
import {
  type CallDetails,
  type DescribeCall,
  describeCalls,
  diffCounts,
  lineCount,
  localFiles,
} from "../../capture/tools.ts";
import type { ChangedFile } from "../../contract/changes.ts";

/** The tool of code mode, whose argument is a cell of JavaScript. */
export const SCRIPT_TOOL = "exec";

const describeByName = describeCalls({
  shell: "exec_command shell shell_command local_shell_call container.exec command_execution",
  edit: "apply_patch",
  read: `
    update_plan view_image read_file list_dir grep_files request_user_input web_search tool_search tool_search_call
    list_mcp_resources list_mcp_resource_templates read_mcp_resource list_agents close_agent`,
  wait: "wait wait_agent sleep",
});

export const describeCodexCall: DescribeCall = (tool, args, folder) => {
  // A cell's kind is that of the command that settles it, which is not known yet.
  if (tool === SCRIPT_TOOL) return {};
  if (tool !== "write_stdin") return describeByName(tool, args, folder);
  const fields = typeof args === "string" ? parseJson(args) : args;
  return { kind: isObject(fields) && !fields.chars ? "wait" : "other" };
};

function changedFile(path: string, change: Json): ChangedFile {
  const type = change.type ?? change.kind;
  if (type === "add") return { path, status: "added", added: lineCount(change.content), removed: 0 };
  if (type === "delete") return { path, status: "deleted", added: 0, removed: lineCount(change.content) };
  const diff = text(change.unified_diff);
  const counts = diff
    ? diffCounts(diff.slice(Math.max(diff.indexOf("@@"), 0)).split("\n"))
    : { added: null, removed: null };
  const to = text(change.move_path);
  return to ? { path: to, from: path, status: "renamed", ...counts } : { path, status: "modified", ...counts };
}

/** An edit, from Codex's own record of it: an object by path in a rollout, and a list in a stream. */
export function describeChanges(changes: unknown): CallDetails & { files: ChangedFile[] } {
  const entries = [
    ...Object.entries(object(changes)),
    ...objects(changes).map((each) => [text(each.path), each] as const),
  ];
  const files = entries.flatMap(([path, change]) => (path ? changedFile(path, object(change)) : []));
  const paths = files.flatMap(({ from, path }) => (from ? [from, path] : path));
  return { kind: "edit", paths: paths.length > 0 ? paths : undefined, files: localFiles(files) };
}

/** Codex's own interfaces, by the name that each gives itself. */
export const isInteractive = (originator: unknown): boolean =>
  /^codex[-_ ](?:tui|cli_rs|vscode|desktop)$/i.test(text(originator) ?? "");
