// Which files a shell step or an edit tool changes. A program that is not known to be harmless may change any.
import { areArgsWhole, fieldsOf, type Receipt } from "../calls.ts";
import type { ShellStep } from "../script.ts";
import { isHarmlessVariable } from "./commands.ts";

export interface FileWrite {
  /** Undefined if the call does not show it. */
  path: string | undefined;
  /** It creates the file or adds to it, and takes nothing out. */
  onlyAdds: boolean;
  /** The file may be left as it was, as by `touch`. */
  isDoubtful?: boolean;
}

export interface Effect {
  writes: FileWrite[];
  /** It may do anything besides. */
  isOpaque: boolean;
}

const READ_ONLY = new Set(
  `: [ basename cat cd cmp column comm cut date df diff dirname du echo egrep exit false fgrep file grep head id jobs jq
  ls md5sum nl od pgrep popd printenv printf ps pushd pwd readlink realpath rev seq set sha256sum shasum sleep stat tac
  tail test tr true type uname wait wc which whoami`.split(/\s+/),
);

const GIT_READS =
  /^(?:--no-pager |-C \S+ )*(?:status|diff|log|show|blame|grep|describe|shortlog|rev-parse|rev-list|ls-files|branch|tag|remote|add|commit|push|fetch|stash (?:list|show)|(?:checkout -b|switch -c) \S+$)(?: |$)/;
const SED_PRINTS = /^(?:-[nEr]+ )*(?:[\d,$]+p|s\/[^/\\]*\/[^/\\]*\/g?)(?: [^-]\S*)*$/;

/** Programs that leave the working tree alone with some arguments. Each test is given those, joined by spaces. */
const READ_ONLY_WITH = new Map<string, (args: string) => boolean>([
  ["git", (args) => GIT_READS.test(args) && !/ (?:--output|--ext-diff|--open-files|-O)/.test(args)],
  ["gh", (args) => /^(?:pr|issue|run) (?:create|view|list|status|checks|comment|diff|watch)(?: |$)/.test(args)],
  ["sed", (args) => SED_PRINTS.test(args)],
  ["rg", (args) => !/--pre|\$/.test(args)],
  ["find", (args) => !/-(?:delete|exec|ok|fprint|fls)|\$/.test(args)],
  ["sort", (args) => !/(?:^| )(?:-[a-zA-Z]*o|--)|\$/.test(args)],
  ["tree", (args) => !/(?:^| )-[a-zA-Z]*[oR]|\$/.test(args)],
  ["uniq", (args) => !/(?:^| )[^- ]/.test(args)],
]);

const IN_PLACE = /^(?:-[a-zA-Z]{0,3}i|--in-place)/;
const isOption = (word: string): boolean => word.startsWith("-");
const replacing = (path: string): FileWrite => ({ path, onlyAdds: false });

function programEffect([program, ...args]: readonly string[]): Effect {
  const known = (writes: FileWrite[]): Effect => ({ writes, isOpaque: false });
  if (program === undefined || READ_ONLY.has(program)) return known([]);
  if (READ_ONLY_WITH.get(program)?.(args.map((arg) => arg.replace(/\s/g, "_")).join(" "))) return known([]);

  const operands = args.filter((arg) => !isOption(arg));
  const hasPlainOptions = args.every((arg) => !isOption(arg) || /^-(?:[adfinpRrv]+|-)$/.test(arg));
  if (/^(?:rm|rmdir|unlink|mv)$/.test(program) && hasPlainOptions) return known(operands.map(replacing));
  if (program === "cp" && hasPlainOptions) return known(operands.slice(-1).map(replacing));
  if (program === "tee") return known(operands.map((path) => ({ path, onlyAdds: args.includes("-a") })));
  if (program === "touch" || program === "mkdir") {
    return known(operands.map((path) => ({ path, onlyAdds: true, isDoubtful: true })));
  }
  // The last operand of these is a file. The others may be files, a size or a script.
  const isInPlace =
    program === "truncate" || (/^(?:sed|perl)$/.test(program) && args.some((arg) => IN_PLACE.test(arg)));
  return { writes: isInPlace ? operands.slice(-1).map(replacing) : [], isOpaque: true };
}

export function effectOf({ words, variables, outputs }: ShellStep): Effect {
  const { writes, isOpaque } = programEffect(words);
  return {
    writes: [...writes, ...outputs.map(({ path, appends }) => ({ path, onlyAdds: appends }))],
    // A variable such as PATH or GIT_PAGER can make a harmless program run any other.
    isOpaque: isOpaque || !variables.every(isHarmlessVariable),
  };
}

const PATH_FIELD =
  /^(?:(?:file|notebook|absolute|target)_?)?path$|^(?:target_?)?file(?:name)?$|^source$|^destination$/i;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function textIn(fields: Record<string, unknown>, name: RegExp): string | undefined {
  const value = Object.entries(fields).find(([key]) => name.test(key))?.[1];
  return typeof value === "string" ? value : undefined;
}

/** Whether each replacement keeps every line of the text that it replaces. */
function keepsEveryLine(fields: Record<string, unknown>): boolean {
  if (Array.isArray(fields.edits)) return fields.edits.every((edit) => isObject(edit) && keepsEveryLine(edit));
  const [before, after] = [/^old_?(?:str|text)/i, /^new_?(?:str|text)/i].map((name) =>
    textIn(fields, name)?.split("\n"),
  );
  const kept = new Set(after?.map((line) => line.trim()));
  return before?.every((line) => kept.has(line.trim())) ?? false;
}

/** The files of a patch in the format of `apply_patch`. */
function patchWrites(patch: string): FileWrite[] {
  return patch.split(/^(?=\*\*\* \w+ File: )/m).flatMap((section) => {
    const [, action, path] = /^\*\*\* (\w+) File: (.+)/.exec(section) ?? [];
    const movedTo = /^\*\*\* Move to: (.+)/m.exec(section)?.[1];
    const onlyAdds = action !== "Delete" && !movedTo && !/^-/m.test(section);
    return [path, movedTo].filter((name) => name !== undefined).map((name) => ({ path: name, onlyAdds }));
  });
}

function writesInArguments(receipt: Receipt): FileWrite[] {
  const fields = fieldsOf(receipt);
  const patch = (fields ? Object.values(fields).flat() : [receipt.args]).find(
    (value) => typeof value === "string" && value.startsWith("*** Begin Patch"),
  );
  if (patch) return patchWrites(patch as string);
  // A pane shows only the file's name.
  if (!fields) return /^[^\s{[]+$/.test(receipt.args ?? "") ? [replacing(receipt.args as string)] : [];
  if (Array.isArray(fields.changes)) {
    return fields.changes.map((change) => ({
      path: isObject(change) ? textIn(change, PATH_FIELD) : undefined,
      onlyAdds: isObject(change) && change.kind === "add",
    }));
  }
  const onlyAdds = keepsEveryLine(fields) || /^(?:File|Successfully) created/.test(receipt.result ?? "");
  return Object.entries(fields).flatMap(([name, path]) =>
    PATH_FIELD.test(name) && typeof path === "string" ? [{ path, onlyAdds }] : [],
  );
}

/** The files of an edit tool's call. There is always at least one. */
export function writesOf(receipt: Receipt): FileWrite[] {
  const shown = areArgsWhole(receipt) ? writesInArguments(receipt) : [];
  const stated = receipt.paths?.map((path) => ({
    path,
    onlyAdds: shown.some((write) => write.onlyAdds && write.path !== undefined && path.endsWith(write.path)),
  }));
  const writes = stated ?? shown;
  return writes.length && !receipt.pathsDropped ? writes : [...writes, { path: undefined, onlyAdds: false }];
}
