import { LRUCache } from "lru-cache";
import { MAX_FULL_PAGE_BYTES, MAX_PAGE_ROWS } from "../../contract/limits.ts";
import type { Row } from "../../contract/rows.ts";
import type { Uses } from "../../platform/services.ts";
import { type CopiedRows, copyRows } from "../../store/log/copy-rows.ts";
import type { SessionCommit } from "../../store/log/session-log.ts";
import { type Cursor, type Page, readPage } from "./page.ts";
import { wholeRow } from "./show.ts";

const EVENTS_START = '{"events":[';
const COMMA = Buffer.from(",");

const PAGES_AHEAD = { max: 8, ttl: 10_000, ttlAutopurge: true };

type Reading = Uses<"table" | "sessions" | "config">;

/** Prefetched pages. They cannot go stale: commits never change, and an erased session is refused before this point. */
const pagesAhead = new WeakMap<Reading["sessions"], LRUCache<string, Promise<CopiedRows | undefined>>>();

/** A page whose first rows may be in `copied`, as bytes, and not in `events`. Only `bulkJson` can send it. */
export type Bulk<P> = P & { copied?: Buffer[] };

/** Whether a reader is catching up. Copying its rows as bytes saves about a third of the CPU time. */
export const isBulk = ({ full, sinceSeq, limit, types }: Cursor & { types?: unknown }): boolean =>
  full === true && sinceSeq !== undefined && limit > MAX_PAGE_ROWS && !types;

/** Where the process runs on between requests, as it does locally, this also prefetches the next page. */
async function copyPage(services: Reading, head: SessionCommit, sinceSeq: number, limit: number): Promise<CopiedRows> {
  const ahead = pagesAhead.get(services.sessions) ?? new LRUCache(PAGES_AHEAD);
  pagesAhead.set(services.sessions, ahead);
  const pageKey = (seq: number): string => `${head.pk} ${seq} ${limit}`;
  const copyAfter = (seq: number): Promise<CopiedRows> =>
    copyRows(services, head, { from: seq + 1, maxRows: limit, maxBytes: MAX_FULL_PAGE_BYTES - 1, show: wholeRow });

  const begun = ahead.get(pageKey(sinceSeq));
  ahead.delete(pageKey(sinceSeq));
  const ready = await begun;
  // The prefetch may have been started by another reader, from a newer head.
  const copied = ready && sinceSeq + ready.rows <= head.last ? ready : await copyAfter(sinceSeq);
  if (copied.isFull && services.config.follow === "wait") {
    const next = sinceSeq + copied.rows;
    ahead.set(
      pageKey(next),
      copyAfter(next).catch(() => undefined),
    );
  }
  return copied;
}

/** The page that `readPage` would give of whole rows, except that one bounded by bytes may end a little sooner. */
export async function readBulkPage(
  services: Reading,
  head: SessionCommit | undefined,
  cursor: Cursor,
): Promise<Bulk<Page<Row>>> {
  const { sinceSeq = 0, limit, floor = 0 } = cursor;
  const copied = head && (await copyPage(services, head, sinceSeq, limit));
  if (!copied?.rows) return readPage(services.sessions, head, cursor, wholeRow);

  const rest = { full: true, sinceSeq: sinceSeq + copied.rows, limit: limit - copied.rows, usedBytes: copied.bytes };
  const page = copied.isFull
    ? { events: [], nextSeq: rest.sinceSeq, hasMore: rest.sinceSeq < (head?.last ?? 0) }
    : await readPage(services.sessions, head, rest, wholeRow);
  return { ...page, oldestSeq: sinceSeq + 1, hasOlder: sinceSeq > floor, copied: copied.chunks };
}

export function bulkJson({ copied = [], events, ...page }: Bulk<{ events: Row[] }>): Buffer {
  const rest = JSON.stringify({ events, ...page }).slice(EVENTS_START.length);
  const rows = copied.flatMap((chunk) => [chunk, COMMA]);
  if (!events.length) rows.pop();
  return Buffer.concat([Buffer.from(EVENTS_START), ...rows, Buffer.from(rest)]);
}
