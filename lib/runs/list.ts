import { listPauseMs } from "../contract/following.ts";
import { MAX_REPLY_BYTES } from "../contract/limits.ts";
import type { RunList } from "../contract/runs.ts";
import { jsonBytes } from "../contract/text.ts";
import type { Uses } from "../platform/services.ts";
import { openRunsOf } from "../rules/commit/state.ts";
import type { StoredRecord } from "../store/items/run-records.ts";
import { sessionKey } from "../store/log/session-log.ts";
import { freshnessOf } from "./freshness.ts";
import { figuresOf, shownRecord } from "./record.ts";
import { cursorAfter, type FoundRun, type RunScan, type Scanning, scanRuns } from "./scan.ts";

/** A page hands back a cursor after this many queries, however few runs it has found. */
const MAX_QUERIES = 20;
/** A month with few runs is a small query, and imported history can have years of them. */
const MAX_SMALL_QUERIES = 36;
/** How many of a page's open runs have their figures read from the log. The others' are up to a few minutes old. */
const FRESH_RUNS = 3;
/** Leaves room for the cursor, and for figures that have grown. */
const PAGE_BYTES = MAX_REPLY_BYTES - 12_000;

/** The records, with the counts and usage of the first `most` open ones as the log has them now. */
export function withFreshFigures(
  { sessions }: Uses<"sessions">,
  tenant: string,
  records: readonly StoredRecord[],
  most: number,
): Promise<StoredRecord[]> {
  const open = new Set(records.filter(({ status }) => status === null).slice(0, most));
  return Promise.all(
    records.map(async (record) => {
      const tip = open.has(record) ? await sessions.tip(sessionKey({ tenant, ...record })) : undefined;
      const run = openRunsOf(tip?.head?.content.state).find(({ id }) => id === record.runId);
      return run ? { ...record, ...figuresOf(run) } : record;
    }),
  );
}

export async function listRuns(
  services: Scanning & Uses<"config" | "ring" | "now">,
  { limit, ...scan }: RunScan & { limit: number },
): Promise<RunList> {
  const { publicUrl, follow } = services.config;
  const freshness = await freshnessOf(services, scan.tenant);
  const { taken, nextCursor } = await fillPage(services, scan, limit, publicUrl);
  const records = taken.map(({ record }) => record);
  const fresh = await withFreshFigures(services, scan.tenant, records, FRESH_RUNS);
  const pollAfterMs = follow === "poll" ? listPauseMs(records.some(({ status }) => status === null)) : null;
  return { runs: fresh.map((record) => shownRecord(record, publicUrl)), nextCursor, ...freshness, pollAfterMs };
}

async function fillPage(
  services: Scanning,
  scan: RunScan,
  limit: number,
  publicUrl: string | undefined,
): Promise<{ taken: FoundRun[]; nextCursor: string | null }> {
  const taken: FoundRun[] = [];
  let room = PAGE_BYTES;
  const left = { small: MAX_SMALL_QUERIES, large: MAX_QUERIES };
  for await (const { found, cursor, read } of scanRuns(services, { ...scan, expected: limit + 2 })) {
    for (const run of found) {
      room -= jsonBytes(shownRecord(run.record, publicUrl)) + 1;
      const last = taken.at(-1);
      if (last && (taken.length === limit || room < 0)) return { taken, nextCursor: cursorAfter(last.position) };
      taken.push(run);
    }
    if (--left[read < limit ? "small" : "large"] === 0) return { taken, nextCursor: cursor };
  }
  return { taken, nextCursor: null };
}
