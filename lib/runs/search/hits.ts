import type { SearchHit } from "../../contract/search.ts";
import { firstChars, lastChars } from "../../contract/text.ts";
import type { StoredRow } from "../../rules/commit/state.ts";
import { readable } from "../../view/text.ts";
import type { StoredRecord } from "../record.ts";
import { folded, type Text, textsOf } from "./texts.ts";

const CONTEXT_CHARS = 60;
/** A shorter start of a session's id would be found in too many. */
const MIN_ID_CHARS = 8;

export type Match = Pick<SearchHit, "seq" | "field" | "excerpt" | "match">;

/** `wanted` is already folded. */
function matchIn(seq: number, [field, text]: Text, wanted: string): Match[] {
  const at = folded(text).indexOf(wanted);
  if (at < 0) return [];
  const end = at + wanted.length;
  const lead = lastChars(text.slice(0, at), CONTEXT_CHARS);
  const trail = firstChars(text.slice(end), CONTEXT_CHARS);
  const before = lead.length < at ? `…${lead}` : lead;
  const excerpt = `${before}${text.slice(at, end)}${trail}${end + trail.length < text.length ? "…" : ""}`;
  return [{ seq, field, excerpt, match: { start: before.length, end: before.length + wanted.length } }];
}

/** The matches that need no row. */
export function matchesInRecord({ startSeq, labels, sessionId, objective }: StoredRecord, wanted: string): Match[] {
  const isSession =
    folded(sessionId) === wanted || (wanted.length >= MIN_ID_CHARS && folded(sessionId).startsWith(wanted));
  const texts: Text[] = [
    ["objective", readable(objective ?? "")],
    ...Object.entries(labels).map(([name, value]): Text => ["labels", readable(`${name}=${value}`)]),
    ["session", isSession ? sessionId : ""],
  ];
  return texts.flatMap((text) => matchIn(startSeq, text, wanted));
}

/** A run's matches in order, at most one for a field of a row. A call's arguments match once, though two rows have them. */
export async function* matchesIn(
  record: StoredRecord,
  rows: AsyncIterable<StoredRow> | Iterable<StoredRow>,
  wanted: string,
  withResults: boolean,
): AsyncGenerator<Match> {
  const seen = new Set<string>();
  const isNew = (place: string | number, { field }: Match): boolean => seen.size < seen.add(`${field} ${place}`).size;
  yield* matchesInRecord(record, wanted).filter((match) => isNew(match.seq, match));
  for await (const row of rows) {
    for (const match of textsOf(row, withResults).flatMap((text) => matchIn(row.seq, text, wanted))) {
      if (isNew("callId" in row && match.field === "args" ? row.callId : row.seq, match)) yield match;
    }
  }
}
