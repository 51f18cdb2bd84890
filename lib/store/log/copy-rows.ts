import type { StoredRow } from "../../rules/commit/state.ts";
import type { Table } from "../table/table.ts";
import { type CommitItem, commitKeyAt, commitKeyPast, decompress, firstSeqAt, readCommit } from "./commit.ts";
import { isPacked } from "./packed-snapshots.ts";
import type { SessionCommit, SessionContent, SessionLog } from "./session-log.ts";

const FIRST_QUERY_COMMITS = 16;
const ROWS_START = '{"rows":[';
const ROWS_END = '],"state":';

export interface CopiedRows {
  /** Each is the JSON of some rows, with commas between them. */
  chunks: Buffer[];
  rows: number;
  /** With a comma after each chunk. */
  bytes: number;
  /** The page ends here. */
  isFull: boolean;
}

export interface CopyRequest {
  from: number;
  maxRows: number;
  maxBytes: number;
  /** Shapes a row for the reader. It must not change a row that has no `hidden` field. */
  show(row: StoredRow): unknown;
}

/**
 * A session's rows as bytes, for a reply that only passes them on: most of the cost of a long read is parsing rows
 * and serialising them again. It stops short of the head, and at a packed snapshot or a damaged commit. The caller
 * reads on from there in the usual way.
 */
export async function copyRows(
  { table, sessions }: { table: Table; sessions: SessionLog },
  head: SessionCommit,
  { from, maxRows, maxBytes, show }: CopyRequest,
): Promise<CopiedRows> {
  const copied: CopiedRows = { chunks: [], rows: 0, bytes: 0, isFull: false };
  const next = (): number => from + copied.rows;

  function take(chunk: Buffer, rows: number): boolean {
    if (copied.rows + rows > maxRows || copied.bytes + chunk.length + 1 > maxBytes) return false;
    copied.chunks.push(chunk);
    copied.rows += rows;
    copied.bytes += chunk.length + 1;
    return true;
  }

  /** False if the copy ends in this commit. */
  function copy(item: CommitItem): boolean {
    const whole = firstSeqAt(item.sk) === next() && plainRowsOf(item);
    if (whole && take(whole, item.last - next() + 1)) return true;
    // Ending the page between commits saves the next page a query, and saves both from parsing this commit.
    copied.isFull = !!whole && copied.bytes > maxBytes / 2 && item.last < from + maxRows;
    if (copied.isFull) return false;
    const rows = readCommit<SessionContent>(item)?.content.rows.filter(({ seq }) => seq >= next());
    return !!rows?.every((row) => {
      if (row.seq !== next() || isPacked(row)) return false;
      const isTaken = take(Buffer.from(JSON.stringify(show(row))), 1);
      copied.isFull = !isTaken && copied.rows > 0;
      return isTaken;
    });
  }

  const last = head.last - head.content.rows.length;
  for (let limit = FIRST_QUERY_COMMITS, commits = 0; next() <= last && copied.rows < maxRows; ) {
    const start = next();
    const values = { ":pk": head.pk, ":from": commitKeyAt(start), ":to": commitKeyPast(last) };
    const { items } = await table.query<CommitItem>({ keys: "pk = :pk AND sk BETWEEN :from AND :to", values, limit });
    // The cursor may fall inside a commit, whose key is then before it.
    const begun = items[0]?.sk.startsWith(values[":from"]) ? undefined : await sessions.itemAt(head.pk, start);
    if (!(begun ? [begun, ...items] : items).every(copy) || next() === start) break;
    // A query is billed by the bytes that it reads, so the next one asks only for the commits that are likely to fit.
    commits += items.length;
    limit = Math.ceil(commits * (Math.min(maxRows / copied.rows, maxBytes / copied.bytes) - 1)) + 1;
  }
  return { ...copied, isFull: copied.isFull || copied.rows === maxRows };
}

/**
 * The rows in a commit's JSON, if its checksum holds and no row is packed or has hidden fields. Quotes inside strings
 * are escaped, so text is never mistaken for a key. A producer's nested key can be, which only makes the caller parse
 * the commit.
 */
function plainRowsOf({ body, last }: CommitItem): Buffer | undefined {
  try {
    const { json, isChecked } = decompress(body as Uint8Array);
    const text = json.toString("latin1");
    const end = text.indexOf(ROWS_END);
    if (!isChecked || !text.startsWith(ROWS_START) || end < 0 || end !== text.lastIndexOf(ROWS_END)) return undefined;
    const isPlain = !text.includes('hidden":') && !text.includes('packed":');
    const endsAtLast = text.startsWith(`{"seq":${last},`, text.lastIndexOf('{"seq":', end));
    return isPlain && endsAtLast ? json.subarray(ROWS_START.length, end) : undefined;
  } catch {
    return undefined;
  }
}
