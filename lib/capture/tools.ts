import { posix, win32 } from "node:path";
import type { ChangedFile } from "../contract/changes.ts";
import type { ToolKind } from "../contract/terms.ts";
import { type Json, object, parseJson, text } from "./json.ts";

/** What an adapter states about a call, so that the service need not guess it from the tool's name. */
export interface CallDetails {
  kind?: ToolKind;
  command?: string;
  cwd?: string;
  paths?: string[];
}

/** `folder` is where the agent starts a call whose arguments name no other, if that is known. */
export type DescribeCall = (tool: string | undefined, args: unknown, folder?: string) => CallDetails;

const FOLDER_FIELDS = ["workdir", "dir_path", "directory", "cwd"];
const PATH_FIELDS = ["file_path", "filePath", "notebook_path", "path"];
const PATCH_FIELDS = ["input", "patch", "patchText"];
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$/gm;
const SHELL = /(?:^|[\\/])(?:(?:ba|da|z)?sh|pwsh|powershell)(?:\.exe)?$/;

const firstText = (fields: Json, names: string[]): string | undefined =>
  names.map((name) => text(fields[name])).find(Boolean);

const quoted = (word: string): string => (/^[\w./:=@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** A command as a script. An argument list that only hands a script to a shell gives that script. */
export function scriptOf(command: unknown): string | undefined {
  if (!Array.isArray(command)) return text(command);
  const words = command.map((word) => text(word) ?? "");
  const isWrapped = words.length === 3 && SHELL.test(words[0] ?? "") && /^-(?:l?c|Command)$/.test(words[1] ?? "");
  return text(isWrapped ? words[2] : words.map(quoted).join(" "));
}

/** A relative folder stays relative while `folder` is unknown, which the service takes to be below the run's. */
function resolved(named: string | undefined, folder: string | undefined): string | undefined {
  if (!named || !folder || win32.isAbsolute(named)) return named ?? folder;
  return (posix.isAbsolute(folder) ? posix : win32).join(folder, named);
}

function pathsIn(fields: Json, args: unknown): string[] | undefined {
  const path = firstText(fields, PATH_FIELDS);
  const patch = firstText(fields, PATCH_FIELDS) ?? text(args) ?? "";
  const paths = path ? [path] : [...patch.matchAll(PATCHED_FILE)].flatMap(([, each]) => each ?? []);
  return paths.length > 0 ? paths : undefined;
}

/**
 * Describes an agent's calls from the names of its tools, parted by spaces. `read` and `wait` promise that nothing in
 * the folder changes. A tool that is not named is `other`, unless it takes a command: the service then judges by its
 * name whether it is a shell, so that a forbidden command cannot hide in an MCP server's.
 */
export function describeCalls(tools: Partial<Record<ToolKind, string>>): DescribeCall {
  const kinds = new Map(
    Object.entries(tools).flatMap(([kind, names]) =>
      names
        .trim()
        .split(/\s+/)
        .map((name) => [name, kind as ToolKind]),
    ),
  );
  return (tool, args, folder) => {
    const kind = kinds.get(tool ?? "");
    if (kind === "read" || kind === "wait" || kind === "other") return { kind };
    const fields = object(text(args)?.startsWith("{") ? parseJson(String(args)) : args);
    const command = scriptOf(fields.command ?? fields.cmd);
    if (!kind) return command || !tool ? {} : { kind: "other" };
    const cwd = resolved(firstText(fields, FOLDER_FIELDS), folder);
    return kind === "shell" ? { kind, command, cwd } : { kind, cwd, paths: pathsIn(fields, args) };
  };
}

/** For a receipt's `files`. They are no part of the event that is sent, so they are left out of its JSON. */
export const localFiles = (files: ChangedFile[]): ChangedFile[] =>
  Object.defineProperty(files, "toJSON", { value: () => undefined });

export const lineCount = (content: unknown): number | null =>
  typeof content === "string" ? (content.match(/[^\n]*\n|[^\n]+/g)?.length ?? 0) : null;

/** The lines that the hunks of a unified diff add and remove. */
export const diffCounts = (lines: readonly unknown[]): Pick<ChangedFile, "added" | "removed"> => ({
  added: lines.filter((line) => text(line)?.startsWith("+")).length,
  removed: lines.filter((line) => text(line)?.startsWith("-")).length,
});
