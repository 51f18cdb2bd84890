import { LRUCache } from "lru-cache";
import { jsonBytes } from "../../contract/text.ts";
import type { History, NotLoaded } from "../../rules/commit/pending-commit.ts";
import { type CallRow, isCallRow, type Run, type SessionState, type StoredRow } from "../../rules/commit/state.ts";
import { loadEarlierRun } from "../../store/log/earlier-runs.ts";
import type { LogView } from "../../store/log/log.ts";
import type { SessionCommit, SessionContent, SessionLog } from "../../store/log/session-log.ts";
import type { Table } from "../../store/table/table.ts";

/** How far into a run a transcript's calls are looked for by their arguments. */
const MAX_MATCHED_ROWS = 50_000;

const CACHED_CALL_BYTES = 32 * 1024 * 1024;

/** A run's calls, as far as the log has been searched for them. */
interface RunCalls {
  calls: CallRow[];
  bytes: number;
  /** The last seq that was searched. */
  through: number;
  /** The search reached the next run or its limit, so there is no more to read. */
  isDone?: boolean;
}

/** By the seq of each run's start. One request's commits share it, even where a run is too large for the cache. */
export type KnownCalls = Map<number, RunCalls>;

/** Rows never change, so the next request reads on from where this one stopped, and not from the run's start. */
const callCaches = new WeakMap<SessionLog, LRUCache<string, RunCalls>>();

function callCacheOf(log: SessionLog): LRUCache<string, RunCalls> {
  const cache = callCaches.get(log) ?? new LRUCache<string, RunCalls>({ max: 500, maxSize: CACHED_CALL_BYTES });
  callCaches.set(log, cache);
  return cache;
}

/** A session's log as the pure step sees it, holding the earlier rows that the step has asked for. */
export class LoadedHistory implements History {
  readonly lastSeq: number;
  readonly state: SessionState | undefined;
  private readonly rows = new Map<number, StoredRow>();
  private readonly callsByRun = new Map<number, CallRow[]>();
  private readonly runs = new Map<string, Run>();

  constructor(
    private readonly table: Table,
    private readonly log: SessionLog,
    private readonly view: LogView<SessionContent>,
    private readonly known: KnownCalls,
  ) {
    this.lastSeq = view.head?.last ?? 0;
    this.state = view.head?.content.state;
  }

  hasId(hash: string): boolean {
    return this.view.hasId(hash);
  }

  pointer(hash: string): number | undefined {
    return this.view.pointer(hash);
  }

  row(seq: number): StoredRow | undefined {
    return this.rows.get(seq) ?? (this.view.head && this.log.rowAtHand(this.view.head, seq));
  }

  calls(startSeq: number): CallRow[] | undefined {
    return this.callsByRun.get(startSeq);
  }

  earlierRun(runId: string): Run | undefined {
    return this.runs.get(runId);
  }

  async load(missing: readonly NotLoaded[]): Promise<void> {
    const head = this.view.head as SessionCommit;
    for (const startSeq of new Set(missing.flatMap(({ callsOfRun }) => callsOfRun ?? []))) {
      await this.loadCalls(head, startSeq);
    }
    for (const runId of new Set(missing.flatMap(({ earlierRun }) => earlierRun ?? []))) {
      const run = await loadEarlierRun(this.table, this.view, runId);
      if (!run) throw new Error(`The log ${head.pk} has lost the start of a run`);
      this.runs.set(runId, run);
    }
    const seqs = missing.flatMap(({ rows }) => rows).filter((seq) => !this.rows.has(seq));
    for (const [seq, row] of await this.log.loadRows(head, seqs)) this.rows.set(seq, row);
  }

  private async loadCalls(head: SessionCommit, startSeq: number): Promise<void> {
    const [cache, key] = [callCacheOf(this.log), `${head.pk}#${startSeq}`];
    const found = { ...(this.known.get(startSeq) ?? cache.get(key) ?? { calls: [], bytes: 1, through: startSeq }) };
    const added: CallRow[] = [];
    // A backfill's runs can lie among the last run's rows.
    const isLast = this.state?.run?.startSeq === startSeq;
    for await (const row of found.isDone && !isLast
      ? []
      : this.log.forward(head, found.through + 1, MAX_MATCHED_ROWS)) {
      found.isDone = (row.type === "run_start" && !isLast) || row.seq - startSeq > MAX_MATCHED_ROWS;
      if (found.isDone) break;
      if (isCallRow(row)) added.push(row);
      found.through = row.seq;
    }
    found.calls = found.calls.concat(added);
    found.bytes += jsonBytes(added);
    this.known.set(startSeq, found);
    cache.set(key, found, { size: found.bytes });
    for (const row of found.calls) this.rows.set(row.seq, row);
    this.callsByRun.set(startSeq, found.calls);
  }
}
