import type { Row } from "../../lib/contract/rows.ts";
import { callStatusOf, caveatsOf, headlineOf } from "../../lib/view/calls.ts";
import { tell } from "../../lib/view/rows.ts";
import { readable } from "../../lib/view/text.ts";
import { type Entry, isCall } from "./entries.ts";
import { bodiesOf, textsOf } from "./fields.ts";
import { linksOf, tagsOf } from "./tags.ts";

export const KINDS = {
  All: () => true,
  Messages: (row) => !isCall(row) && row.type !== "terminal",
  Calls: isCall,
  Problems: (row) =>
    isCall(row)
      ? ["failed", "unobserved"].includes(callStatusOf(row)) || row.undeclared === true
      : ["bad", "warn"].includes(tell(row).tone),
} satisfies Record<string, (row: Row) => boolean>;

export type Kind = keyof typeof KINDS;

/** Each text that the row's entry shows when it is open, so that every match can be marked. */
function shownTexts(row: Row): string[] {
  if (isCall(row)) {
    return [readable(row.tool), headlineOf(row.args), ...caveatsOf(row), ...bodiesOf(row).flatMap(textsOf)];
  }
  const { title, text, notes } = tell(row);
  const tags = Object.entries(tagsOf(row)).map((pair) => readable(pair.join(": ")));
  return [title, text ?? "", ...notes, ...tags, ...linksOf(row).flat()];
}

const searchable = new WeakMap<Row, string[]>();

function matches(row: Row, pattern: RegExp): boolean {
  const texts = searchable.get(row) ?? shownTexts(row);
  searchable.set(row, texts);
  return texts.some((text) => pattern.test(text));
}

/** The entries that match, with the calls that they are nested in. */
export function matching(entries: Entry[], kind: Kind, pattern: RegExp | undefined): Entry[] {
  const kept = new Set<Entry>();
  for (const entry of entries) {
    if (!KINDS[kind](entry.row) || (pattern && !matches(entry.row, pattern))) continue;
    for (let each: Entry | undefined = entry; each && !kept.has(each); each = each.parent) kept.add(each);
  }
  return entries.filter((entry) => kept.has(entry));
}

/** The entries less those under a folded call. */
export function unfolded(entries: Entry[], folded: ReadonlySet<number>): Entry[] {
  const hidden = new Set<Entry>();
  for (const entry of entries) {
    if (entry.parent && (folded.has(entry.parent.seq) || hidden.has(entry.parent))) hidden.add(entry);
  }
  return entries.filter((entry) => !hidden.has(entry));
}
