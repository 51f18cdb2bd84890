import { createScanner, type Node } from "jsonc-parser";

/*
 * jsonc-parser's own `modify` formats the lines around an edit anew, and deletes the comments beside what it removes.
 * These change nothing but the value and its comma.
 */

export interface Layout {
  indent: string;
  newline: string;
}

const endOf = (node: Node): number => node.offset + node.length;

const splice = (source: string, from: number, to: number, text = ""): string =>
  source.slice(0, from) + text + source.slice(to);

const indentAt = (source: string, offset: number): string =>
  /^[ \t]*/.exec(source.slice(source.lastIndexOf("\n", offset) + 1))?.[0] ?? "";

const print = (value: unknown, margin: string, { indent, newline }: Layout): string =>
  JSON.stringify(value, null, indent).replaceAll("\n", newline + margin);

export const layoutOf = (source: string): Layout => ({
  indent: /^[ \t]+(?=")/m.exec(source)?.[0] ?? "  ",
  newline: source.includes("\r\n") ? "\r\n" : "\n",
});

export const replaced = (source: string, node: Node, value: unknown, layout: Layout): string =>
  splice(source, node.offset, endOf(node), print(value, indentAt(source, node.offset), layout));

/** Adds a last element to a list or, with a `name`, a last member to an object. */
export function appended(source: string, parent: Node, value: unknown, layout: Layout, name?: string): string {
  const outer = indentAt(source, parent.offset);
  const margin = outer + layout.indent;
  const entry = (name === undefined ? "" : `${JSON.stringify(name)}: `) + print(value, margin, layout);
  const close = endOf(parent) - 1;
  const at = source.slice(0, close).trimEnd().length;
  const after = source.slice(at, close).includes("\n") ? "" : layout.newline + outer;
  const added = splice(source, at, after ? close : at, layout.newline + margin + entry + after);
  const last = parent.children?.at(-1);
  return last ? splice(added, endOf(last), endOf(last), ",") : added;
}

function commaAfter(source: string, node: Node): number {
  const scanner = createScanner(source, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return scanner.getTokenOffset();
}

/** Takes an element out of its list, or a member out of its object. */
export function removed(source: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const beforeComma = node === siblings.at(-1) ? siblings.at(-2) : node;
  const comma = beforeComma && commaAfter(source, beforeComma);
  const rest = comma === undefined ? source : splice(source, comma, comma + 1);
  const offset = node.offset - Number(comma !== undefined && comma < node.offset);
  const end = offset + node.length;
  const endsLine = /^[ \t]*\r?\n/.test(rest.slice(end));
  return splice(rest, endsLine ? rest.slice(0, offset).trimEnd().length : offset, end);
}
