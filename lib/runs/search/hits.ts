import type { SearchHit } from "../../contract/search.ts";
import { firstChars, lastChars } from "../../contract/text.ts";
import type { StoredRow } from "../../rules/commit/state.ts";
import type { StoredRecord } from "../../store/items/run-records.ts";
import { readable } from "../../view/text.ts";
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

export interface RowRange {
  /** The seq of the first row that is searched. Earlier pages have given the matches before it. */
  from: number;
  withResults: boolean;
  rowAt(seq: number): Promise<StoredRow | undefined>;
}

/**
 * Finds a run's matches, at most one for a field of a row. A call's arguments match once, though two rows have them.
 */
export class RowMatcher {
  private readonly seen = new Set<string>();

  constructor(
    private readonly record: StoredRecord,
    private readonly wanted: string,
    private readonly range: RowRange,
  ) {}

  inRecord(): Match[] {
    const matches = this.range.from > this.record.startSeq ? [] : matchesInRecord(this.record, this.wanted);
    return matches.filter((match) => this.isNew(match));
  }

  /** Pass the session's rows in order. */
  async inRow(row: StoredRow): Promise<Match[]> {
    const matches = row.runId === this.record.runId ? this.allIn(row) : [];
    if (matches.length && row.type === "tool_call" && row.startSeq && row.startSeq < this.range.from) {
      // An earlier page gave the match in this call's start, if there was one.
      const start = await this.range.rowAt(row.startSeq);
      for (const match of start ? this.allIn(start) : []) this.isNew(match, start);
    }
    return matches.filter((match) => this.isNew(match, row));
  }

  private allIn(row: StoredRow): Match[] {
    return textsOf(row, this.range.withResults).flatMap((text) => matchIn(row.seq, text, this.wanted));
  }

  private isNew({ field, seq }: Match, row?: StoredRow): boolean {
    const id = `${field} ${row && "callId" in row && field === "args" ? row.callId : seq}`;
    return !this.seen.has(id) && Boolean(this.seen.add(id));
  }
}
