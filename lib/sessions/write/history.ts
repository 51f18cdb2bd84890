import type { History, NotLoaded } from "../../rules/commit/pending-commit.ts";
import { type CallRow, isCallRow, type Run, type SessionState, type StoredRow } from "../../rules/commit/state.ts";
import { loadEarlierRun } from "../../store/log/earlier-runs.ts";
import type { LogView } from "../../store/log/log.ts";
import type { SessionCommit, SessionContent, SessionLog } from "../../store/log/session-log.ts";
import type { Table } from "../../store/table/table.ts";

/** How far into a run a transcript's calls are looked for by their arguments. */
const MAX_MATCHED_ROWS = 50_000;

/** The calls of runs, by their start, and the last seq that was searched for them. One request's commits share it. */
export type KnownCalls = Map<number, { calls: CallRow[]; through: number }>;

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
    const { calls, through } = this.known.get(startSeq) ?? { calls: [], through: startSeq };
    let last = through;
    // A backfill's runs can lie among the last run's rows.
    const isLast = this.state?.run?.startSeq === startSeq;
    for await (const row of this.log.forward(head, through + 1, MAX_MATCHED_ROWS)) {
      if ((row.type === "run_start" && !isLast) || row.seq - startSeq > MAX_MATCHED_ROWS) break;
      if (isCallRow(row)) calls.push(row);
      last = row.seq;
    }
    this.known.set(startSeq, { calls, through: last });
    for (const row of calls) this.rows.set(row.seq, row);
    this.callsByRun.set(startSeq, calls);
  }
}
