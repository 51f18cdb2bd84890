import { Problem } from "../contract/problem.ts";
import type { RunFilter } from "../contract/runs.ts";
import { iso } from "../contract/time.ts";
import type { Uses } from "../platform/services.ts";
import { startedWithin } from "../rules/lifecycle/run-slots.ts";
import { bodyOf, type KeyRange, type RunItem, type SearchDigest } from "../store/items/run-items.ts";
import { sessionKey } from "../store/log/session-log.ts";
import type { ItemKey } from "../store/table/schema.ts";
import type { QueryPage } from "../store/table/table.ts";
import type { StoredRecord } from "./record.ts";

/** The most keys that one read of several items takes. */
const OPEN_RUNS_A_QUERY = 100;
const END_OF_TIME = Date.UTC(9999, 0);
const POSITION = /^\d{4}-\d\d(-\d\dT[\d:.]{12}Z#[0-9a-f]{16}!?)?$/;

export type Scanning = Uses<"runs" | "names" | "sessions">;

export interface RunScan extends RunFilter {
  tenant: string;
  cursor?: string;
  /** About how many matches the caller wants, if not all. */
  expected?: number;
}

export interface Found {
  key: ItemKey;
  record: StoredRecord;
  digest?: SearchDigest;
  /** Reads on from after this run. */
  cursor: string;
}

/** What one query found. `cursor` reads on from after all that it looked at, and is null at the end. */
export interface Stretch {
  found: Found[];
  cursor: string | null;
  /** How many runs it looked at. */
  read: number;
}

const cursorAt = (position: string): string => Buffer.from(position).toString("base64url");

/** Reads on from this run itself. */
export const cursorFrom = ({ sk }: ItemKey): string => cursorAt(`${sk}!`);

function positionOf(cursor: string): string {
  const position = Buffer.from(cursor, "base64url").toString();
  if (POSITION.test(position)) return position;
  throw new Problem(400, "invalid_cursor", "cursor: pass the nextCursor of an earlier reply, or leave it out.");
}

function matches(record: StoredRecord, { agent, status, labels = {} }: RunFilter): boolean {
  if (agent !== undefined && record.agent !== agent) return false;
  if (status && !status.includes(record.status ?? "open")) return false;
  return Object.entries(labels).every(([name, value]) => record.labels[name] === value);
}

function foundIn(items: readonly RunItem[], filter: RunFilter): Found[] {
  return items.flatMap(({ pk, sk, instanceId, sessionId, body, digest }) => {
    const isElsewhere =
      instanceId !== (filter.instanceId ?? instanceId) || sessionId !== (filter.sessionId ?? sessionId);
    const record = body && !isElsewhere ? bodyOf<StoredRecord>(body) : undefined;
    return record && matches(record, filter) ? [{ key: { pk, sk }, record, digest, cursor: cursorAt(sk) }] : [];
  });
}

/** A session knows on which days its runs started, which spares a look at all the others. */
async function timesOf({ names, sessions }: Scanning, scan: RunScan): Promise<{ since: number; until: number }> {
  const { tenant, instanceId, sessionId } = scan;
  if (!sessionId) return startedWithin(undefined);
  const refs = instanceId ? [{ tenant, instanceId, sessionId }] : await names.find(tenant, sessionId);
  const tips = await Promise.all(refs.map((ref) => sessions.tip(sessionKey(ref))));
  const spans = tips.flatMap(({ head }) => (head?.content.state.run ? [startedWithin(head.content.state.days)] : []));
  return { since: Math.min(...spans.map(({ since }) => since)), until: Math.max(...spans.map(({ until }) => until)) };
}

async function rangeOf(services: Scanning, scan: RunScan): Promise<KeyRange | undefined> {
  const position = scan.cursor === undefined ? undefined : positionOf(scan.cursor);
  const times = await timesOf(services, scan);
  const since = Math.max(scan.since ?? 0, times.since);
  const until = Math.min(scan.until ?? Infinity, times.until, END_OF_TIME);
  if (since >= until) return undefined;
  const range = { from: iso(since), to: position && position < iso(until) ? position : iso(until) };
  return range.from < range.to ? range : undefined;
}

/** The records that match, newest first, a query at a time. */
export async function* scanRuns(services: Scanning, scan: RunScan): AsyncGenerator<Stretch> {
  const { tenant, status, expected } = scan;
  const range = await rangeOf(services, scan);
  if (!range) return;

  async function* stretches(read: (range: KeyRange) => Promise<QueryPage<RunItem>>, then: string | null) {
    for (let rest: KeyRange | undefined = range; rest; ) {
      const { items, last }: QueryPage<RunItem> = await read(rest);
      rest = last && { from: rest.from, to: last.sk as string };
      yield { found: foundIn(items, scan), cursor: rest ? cursorAt(rest.to) : then, read: items.length };
    }
  }

  if (status?.every((each) => each === "open")) {
    yield* stretches((rest) => services.runs.openPage(tenant, rest, OPEN_RUNS_A_QUERY), null);
    return;
  }
  // Where the first query does not find enough, a filter is hiding most, and full pages make for fewer calls.
  let limit = expected;
  const months = await services.runs.months(tenant, range);
  for (const month of months) {
    const read = async (rest: KeyRange): Promise<QueryPage<RunItem>> => {
      const page = await services.runs.page(tenant, month, rest, limit);
      if (page.last) limit = undefined;
      return page;
    };
    yield* stretches(read, month === months.at(-1) ? null : cursorAt(month));
  }
}
