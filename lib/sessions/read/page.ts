import { MAX_FULL_PAGE_BYTES, MAX_PAGE_BYTES, MAX_PAGE_SCAN_ROWS } from "../../contract/limits.ts";
import { Problem } from "../../contract/problem.ts";
import { jsonBytes } from "../../contract/text.ts";
import type { Commit, Content } from "../../store/log/commit.ts";
import type { LogReader } from "../../store/log/log-reader.ts";

export interface Cursor {
  sinceSeq?: number;
  before?: number;
  limit: number;
  full?: boolean;
  /** What the caller has put on the page already. */
  usedBytes?: number;
  /** The rows up to this seq no longer exist. */
  floor?: number;
}

export interface Page<E> {
  events: E[];
  nextSeq: number;
  hasMore: boolean;
  oldestSeq: number | null;
  hasOlder: boolean;
}

/** A row as the reader is to see it, or undefined if the reader's filter hides it. */
export type Show<C extends Content, E> = (row: C["rows"][number]) => E | undefined;

/** One page of a log, up to `head`. Both feeds page this way. */
export async function readPage<C extends Content, E extends { seq: number }>(
  log: LogReader<C>,
  head: Commit<C> | undefined,
  cursor: Cursor,
  show: Show<C, E>,
): Promise<Page<E>> {
  const last = head?.last ?? 0;
  const { sinceSeq, before = Infinity, floor = 0 } = cursor;

  if (sinceSeq !== undefined) {
    if (sinceSeq > last) {
      const detail = `since_seq: ${sinceSeq} is beyond the last seq, ${last}. Pass a nextSeq from this feed, or 0.`;
      throw new Problem(400, "cursor_ahead", detail);
    }
    const { events, passed } = await fill(head && log.forward(head, sinceSeq + 1, cursor.limit), cursor, show);
    const nextSeq = sinceSeq + passed;
    return { events, nextSeq, hasMore: nextSeq < last, oldestSeq: events[0]?.seq ?? null, hasOlder: sinceSeq > floor };
  }

  const nextSeq = Math.max(Math.min(before - 1, last), 0);
  const { events, passed } = await fill(head && log.backward(head, nextSeq, cursor.limit), cursor, show);
  const hasOlder = passed < nextSeq - floor;
  // A filter can hide all that one page may look at. The reader still needs a cursor to go on from.
  const oldestSeq = events.at(-1)?.seq ?? (hasOlder ? nextSeq - passed + 1 : null);
  return { events: events.reverse(), nextSeq, hasMore: nextSeq < last, oldestSeq, hasOlder };
}

/** Takes rows until the page is full. `passed` counts those that it took and those that the filter hid. */
async function fill<C extends Content, E>(
  rows: AsyncIterable<C["rows"][number]> | undefined,
  { limit, full, usedBytes = 0 }: Cursor,
  show: Show<C, E>,
): Promise<{ events: E[]; passed: number }> {
  const events: E[] = [];
  let room = (full ? MAX_FULL_PAGE_BYTES : MAX_PAGE_BYTES) - 1 - usedBytes;
  let passed = 0;
  for await (const row of rows ?? []) {
    const event = show(row);
    if (event) {
      room -= jsonBytes(event) + 1;
      if (room < 0 && (events.length || usedBytes)) break;
      events.push(event);
    }
    if (++passed === MAX_PAGE_SCAN_ROWS || events.length === limit) break;
  }
  return { events, passed };
}
