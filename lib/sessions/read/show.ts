import { MAX_BRIEF_CHANGES_BYTES } from "../../contract/change-limits.ts";
import { fitChanges } from "../../contract/fit-changes.ts";
import { FEED_TERMINAL_CHARS, FEED_TEXT_CHARS } from "../../contract/limits.ts";
import type { Row } from "../../contract/rows.ts";
import { firstChars, lastChars } from "../../contract/text.ts";
import { TEXT_FIELDS } from "../../contract/text-fields.ts";
import type { StoredRow } from "../../rules/commit/state.ts";

export function wholeRow({ hidden, ...row }: StoredRow): Row {
  return row as Row;
}

export function cutRow(stored: StoredRow): Row {
  const row: Record<string, unknown> = wholeRow(stored);
  for (const { field, lengthField } of TEXT_FIELDS) {
    const text = row[field];
    if (typeof text !== "string") continue;
    const kept = stored.type === "terminal" ? lastChars(text, FEED_TERMINAL_CHARS) : firstChars(text, FEED_TEXT_CHARS);
    if (kept.length < text.length) Object.assign(row, { [field]: kept, [lengthField]: text.length });
  }
  if ("changes" in stored && stored.changes) row.changes = fitChanges(stored.changes, MAX_BRIEF_CHANGES_BYTES);
  return row as Row;
}
