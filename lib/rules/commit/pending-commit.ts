import type { Checks } from "../../contract/checks.ts";
import { digest } from "../../contract/digest.ts";
import { jsonBytes } from "../../contract/text.ts";
import { iso } from "../../contract/time.ts";
import {
  type Body,
  type CallRow,
  isCallRow,
  type Notice,
  type Run,
  type SessionState,
  type StoredRow,
  seatedRuns,
  type Thresholds,
} from "./state.ts";

/** Of rows before compression. Real text comes to about a third of this, and no text to the item limit. */
const COMMIT_TARGET_BYTES = 96_000;

/** What the log already holds. Rows are loaded only once a step has asked for them. */
export interface History {
  lastSeq: number;
  state: SessionState | undefined;
  hasId(hash: string): boolean;
  pointer(hash: string): number | undefined;
  row(seq: number): StoredRow | undefined;
  /** The tool rows of the run that starts at `startSeq`. */
  calls(startSeq: number): readonly CallRow[] | undefined;
  /** A run that `state` no longer holds. */
  earlierRun(runId: string): Run | undefined;
}

export interface StepContext {
  now: number;
  thresholds: Thresholds;
  /** A backfill notifies nobody, and leaves a live run as it stands. */
  backfill?: boolean;
  /** Live events that are to notify nobody. */
  quiet?: boolean;
  declaredTools?: ReadonlySet<string>;
  instanceChecks?: Checks;
  /** The key that sent the inputs. */
  keyId?: string;
}

/** The step cannot go on without these. */
export class NotLoaded {
  constructor(
    readonly rows: readonly number[],
    readonly callsOfRun?: number,
    readonly earlierRun?: string,
  ) {}
}

/** The commit is full. The input in hand is applied again, from its top, in the next one. */
export class CommitFull {}

/** A commit in the making. It reads through to the log, so a step sees its own rows as history. */
export class PendingCommit {
  readonly state: SessionState;
  readonly rows: StoredRow[] = [];
  readonly notices: Notice[] = [];
  readonly ids = new Set<string>();
  /** Small facts, each pointing at a row: where a run starts, what a call's current row is. */
  readonly pointers = new Map<string, number>();
  /** The earlier runs that this step has looked at or retired. */
  private readonly earlier = new Map<string, Run>();
  private readonly createdAt: string;
  private readonly stateBefore: string;
  private bytes = 0;

  constructor(
    private readonly history: History,
    readonly context: StepContext,
  ) {
    this.createdAt = iso(context.now);
    this.stateBefore = JSON.stringify(history.state ?? { createdAt: context.now, updatedAt: context.now });
    this.state = JSON.parse(this.stateBefore);
  }

  get now(): number {
    return this.context.now;
  }

  get lastSeq(): number {
    return this.history.lastSeq + this.rows.length;
  }

  get changesState(): boolean {
    return JSON.stringify(this.state) !== this.stateBefore;
  }

  add<B extends Body>(body: B, runId: string | null, at = this.now): B & StoredRow {
    const { lastSeq, createdAt } = this;
    const row = { seq: lastSeq + 1, type: body.type, runId, at: iso(at), createdAt, ...(body as object) } as B &
      StoredRow;
    this.rows.push(row);
    this.bytes += jsonBytes(row);
    return row;
  }

  notify(notice: Notice): void {
    this.notices.push(notice);
    this.bytes += jsonBytes(notice);
  }

  /** Counts towards the commit's size something that is no row. */
  count(value: unknown): void {
    this.bytes += jsonBytes(value);
  }

  /** Call only where the state is whole, and applying the input again does no harm. */
  checkpoint(comingBytes = 0): void {
    if (this.bytes > 0 && this.bytes + comingBytes > COMMIT_TARGET_BYTES) throw new CommitFull();
  }

  hasId(identity: readonly unknown[]): boolean {
    const hash = digest(identity);
    return this.ids.has(hash) || this.history.hasId(hash);
  }

  addId(identity: readonly unknown[]): void {
    this.ids.add(digest(identity));
  }

  pointer(key: readonly unknown[]): number | undefined {
    const hash = digest(key);
    return this.pointers.get(hash) ?? this.history.pointer(hash);
  }

  setPointer(key: readonly unknown[], seq: number): void {
    this.pointers.set(digest(key), seq);
  }

  row<R extends StoredRow>(seq: number): R {
    const row = this.find(seq);
    if (!row) throw new NotLoaded([seq]);
    return row as R;
  }

  /** Asks for many rows at once, where asking one by one would cost a round each. */
  need(seqs: readonly number[]): void {
    const missing = seqs.filter((seq) => !this.find(seq));
    if (missing.length) throw new NotLoaded(missing);
  }

  calls(runId: string, startSeq: number): CallRow[] {
    const earlier = startSeq > this.history.lastSeq ? [] : this.history.calls(startSeq);
    if (!earlier) throw new NotLoaded([], startSeq);
    return [...earlier, ...this.rows.filter(isCallRow)].filter((row) => row.runId === runId);
  }

  seated(runId: string): Run | undefined {
    return seatedRuns(this.state).find(({ id }) => id === runId);
  }

  /** Any run of the session, to read or change. */
  run(runId: string): Run | undefined {
    const held = this.seated(runId) ?? this.earlier.get(runId);
    if (held || !this.pointer(["run", runId])) return held;
    const stored = this.history.earlierRun(runId);
    if (!stored) throw new NotLoaded([], undefined, runId);
    return this.keep(structuredClone(stored));
  }

  /** Empties a slot. Its run is stored once more with this commit, and then only when it changes. */
  retire(slot: "run" | "aside"): void {
    if (this.state[slot]) this.keep(this.state[slot]);
    delete this.state[slot];
  }

  /** Each run that this step may have changed, and how the log has it. */
  touchedRuns(): { run: Run; before: Run | undefined; isRetired: boolean }[] {
    const wasSeated = seatedRuns(this.history.state);
    return [...this.earlier.values(), ...seatedRuns(this.state)].map((run) => {
      const seated = wasSeated.find(({ id }) => id === run.id);
      const before = seated ?? this.history.earlierRun(run.id);
      return { run, before, isRetired: this.earlier.has(run.id) && (seated !== undefined || !before) };
    });
  }

  private keep(run: Run): Run {
    this.earlier.set(run.id, run);
    this.count(run);
    return run;
  }

  private find(seq: number): StoredRow | undefined {
    return seq > this.history.lastSeq ? this.rows[seq - this.history.lastSeq - 1] : this.history.row(seq);
  }
}
