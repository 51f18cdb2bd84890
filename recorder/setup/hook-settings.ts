import { existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import writeFileAtomic from "write-file-atomic";
import { HOOKED_AGENTS } from "../../lib/agents/registry.ts";
import type { Json } from "../../lib/capture/json.ts";
import { quietly } from "../system/files.ts";
import { appended, layoutOf, removed, replaced } from "./json-edits.ts";
import { withoutShortcut } from "./shortcut.ts";

const HOOK_NAMES = HOOKED_AGENTS.map(({ hooks }) => hooks.name).join("|");
/** Matches runfeed's own entries, whatever path or address they were written with. */
const OWN_HOOK = new RegExp(` hooks (?:${HOOK_NAMES})(?: |$)|/hooks/(?:${HOOK_NAMES})$`);
const BYTE_ORDER_MARK = "\uFEFF";

function parse(source: string): Node {
  const errors: ParseError[] = [];
  const root = parseTree(source, errors);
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

/** The commands and addresses of runfeed's hooks in a settings file. None if it cannot be read. */
export function hooksIn(path: string): string[] {
  const hooks = quietly(() => member(parse(new TextDecoder().decode(readFileSync(path))), "hooks"));
  const own = (hooks?.children ?? []).flatMap(({ children }) => ownIn(children?.[1]));
  return [
    ...new Set(own.map((hook) => withoutShortcut(String((member(hook, "command") ?? member(hook, "url"))?.value)))),
  ];
}

/** A file that cannot be read is left as it is. One that is a link, as into a dotfiles repository, stays a link. */
export function writeHooks(path: string, wanted: Record<string, Json>): void {
  const exists = existsSync(path);
  if (exists && statSync(path).isDirectory())
    throw new Error(`${path} is a folder. Name a file, such as ${join(path, "settings.json")}.`);
  let edited: string;
  try {
    const source = exists ? new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path)) : "";
    const mark = source.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "";
    edited = mark + withHooks(source.slice(mark.length), wanted);
  } catch (error) {
    throw new Error(`${path} was left as it is: ${(error as Error).message}`);
  }
  mkdirSync(dirname(path), { recursive: true });
  writeFileAtomic.sync(path, edited);
}
