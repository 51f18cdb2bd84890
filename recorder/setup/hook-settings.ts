import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { HOOKED_AGENTS } from "../../lib/agents/registry.ts";
import type { Json } from "../../lib/capture/json.ts";
import { digest } from "../../lib/contract/digest.ts";
import { quietly } from "../system/files.ts";
import {
  type InstalledFile,
  installedFiles,
  installFile,
  readText,
  uninstallFile,
  withFile,
} from "./installed-files.ts";
import { appended, layoutOf, removed, replaced } from "./json-edits.ts";
import { withoutShortcut } from "./shortcut.ts";

const HOOK_NAMES = HOOKED_AGENTS.map(({ hooks }) => hooks.name).join("|");
/**
 * Matches runfeed's own entries, whatever path or address they were written with. Other tools have a `hooks <agent>`
 * command too, with a further subcommand after it, so that alone is not enough.
 */
const OWN_HOOK = new RegExp(
  [
    ` hooks (?:${HOOK_NAMES})(?: --|$)`,
    `runfeed\\S* hooks (?:${HOOK_NAMES}) `,
    `/v1/instances/[^/]+/hooks/(?:${HOOK_NAMES})$`,
  ].join("|"),
);
const BYTE_ORDER_MARK = /^\uFEFF/;

function parse(source: string): Node {
  const errors: ParseError[] = [];
  // A space in place of the mark keeps every offset.
  const root = parseTree(source.replace(BYTE_ORDER_MARK, " "), errors);
  const [error] = errors;
  if (error) {
    const line = source.slice(0, error.offset).split("\n").length;
    throw new Error(`it is not valid JSON (${printParseErrorCode(error.error)} on line ${line})`);
  }
  if (root?.type !== "object") throw new Error("it is not a JSON object");
  return root;
}

/** Of two members with one name, JSON readers take the last. */
const member = (parent: Node | undefined, name: string): Node | undefined =>
  parent?.children?.findLast(({ children }) => children?.[0]?.value === name)?.children?.[1];

const elements = (list: Node | undefined): Node[] => (list?.type === "array" && list.children) || [];

const isOwn = (hook: Node): boolean =>
  ["command", "url"].some((field) => OWN_HOOK.test(String(findNodeAtLocation(hook, [field])?.value)));

const ownIn = (groups: Node | undefined): Node[] =>
  elements(groups).flatMap((group) => elements(member(group, "hooks")).filter(isOwn));

/** The hook, or the group or member that would be left empty without it. */
function withEmptied(hook: Node): Node {
  const group = hook.parent?.parent?.parent;
  if (!group || elements(hook.parent).length > 1) return hook;
  return elements(group.parent).length > 1 ? group : (group.parent?.parent ?? group);
}

/** `source` with one hook of runfeed's under each name in `wanted`, and none elsewhere. All else stays as it is. */
export function withHooks(source: string, wanted: Record<string, Json>): string {
  const layout = layoutOf(source);
  let text = source.trim() ? source : `{}${layout.newline}`;
  const hooks = (): Node | undefined => member(parse(text), "hooks");
  if (!hooks()) text = appended(text, parse(text), {}, layout, "hooks");
  if (hooks()?.type !== "object") throw new Error('its "hooks" is not an object');

  for (const name of (hooks()?.children ?? []).map(({ children }) => String(children?.[0]?.value))) {
    const spare = (): Node | undefined => ownIn(member(hooks(), name))[Number(Object.hasOwn(wanted, name))];
    for (let hook = spare(); hook; hook = spare()) text = removed(text, withEmptied(hook));
  }
  for (const [name, hook] of Object.entries(wanted)) {
    const all = hooks() as Node;
    const groups = member(all, name);
    if (groups && groups.type !== "array") throw new Error(`its "hooks.${name}" is not a list`);
    const [own] = ownIn(groups);
    if (own && JSON.stringify(getNodeValue(own)) === JSON.stringify(hook)) continue;
    if (own) text = replaced(text, own, hook, layout);
    else if (groups) text = appended(text, groups, { hooks: [hook] }, layout);
    else text = appended(text, all, [{ hooks: [hook] }], layout, name);
  }
  return text;
}

const ownHooks = (source: string): Node[] =>
  (member(parse(source), "hooks")?.children ?? []).flatMap(({ children }) => ownIn(children?.[1]));

/** `source` with none of runfeed's hooks, and without a "hooks" that held nothing else. */
export function withoutHooks(source: string): string {
  if (!source.trim() || ownHooks(source).length === 0) return source;
  const text = withHooks(source, {});
  const hooks = member(parse(text), "hooks") as Node;
  if (!/^\{\s*\}$/.test(text.slice(hooks.offset, hooks.offset + hooks.length))) return text;
  const bare = removed(text, hooks.parent as Node);
  // An earlier member of the same name must not come into force.
  return member(parse(bare), "hooks") ? text : bare;
}

/** The commands and addresses of runfeed's hooks in a settings file. None if it cannot be read. */
export function hooksIn(path: string): string[] {
  const own = quietly(() => ownHooks(readText(path) ?? "")) ?? [];
  return [
    ...new Set(own.map((hook) => withoutShortcut(String((member(hook, "command") ?? member(hook, "url"))?.value)))),
  ];
}

/** The file's text as it would be had runfeed never written in it, or null if there would be no file. */
function originalOf(path: string, source: string): string | null {
  const rest = withoutHooks(source);
  const undo = installedFiles()[path]?.undo;
  return rest !== source && undo?.rest === digest([rest]) ? undo.original : rest;
}

/** Whether `writeHooks` would change the file. Throws if it would refuse it. */
export function lacksHooks(path: string, wanted: Record<string, Json>): boolean {
  return withFile(path, () => {
    const source = readText(path) ?? "";
    return withHooks(source, wanted) !== source;
  });
}

/** `path` is absolute. A file that cannot be parsed is left as it is. */
export function writeHooks(path: string, wanted: Record<string, Json>, owner: Omit<InstalledFile, "undo">): void {
  withFile(path, () => {
    const source = readText(path);
    const edited = withHooks(source ?? "", wanted);
    const original = source === undefined ? null : originalOf(path, source);
    installFile(path, edited, { ...owner, undo: { original, rest: digest([withoutHooks(edited)]) } });
  });
}

/** Whether a file has hooks of runfeed's, or may have and cannot be parsed. */
export function mayHaveHooks(path: string): boolean {
  const source = quietly(() => readText(path));
  if (source === undefined) return path in installedFiles();
  return (quietly(() => ownHooks(source).length > 0) ?? source.includes("runfeed")) || path in installedFiles();
}

/** Restores the file byte for byte, unless it has been edited since. Then it takes out only runfeed's entries. */
export function removeHooks(path: string): void {
  withFile(path, () => {
    const source = readText(path);
    const original = source === undefined ? undefined : originalOf(path, source);
    uninstallFile(path, original === source ? undefined : original);
  });
}
