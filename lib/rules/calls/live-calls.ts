import { digest } from "../../contract/digest.ts";
import type { CallInput } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type CallRow, isCallRow, type StoredRow } from "../commit/state.ts";

/** Equal for the same arguments, whatever the order of their keys. */
export function argsDigest(args: string): string {
  try {
    return digest([JSON.parse(args, sortKeys)]);
  } catch {
    return digest([args]);
  }
}

function sortKeys(_key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

const signatures = new WeakMap<object, string>();

function signatureOf(call: CallRow | CallInput["body"]): string {
  const signature = signatures.get(call) ?? `${call.hidden?.argsDigest ?? argsDigest(call.args ?? "")} ${call.tool}`;
  signatures.set(call, signature);
  return signature;
}

/** A run's calls that something other than a transcript saw, by tool and arguments. */
class LiveCalls {
  private readonly queues = new Map<string, { rows: CallRow[]; next: number }>();
  private pendingRows: number;

  constructor(
    private readonly pending: PendingCommit,
    private readonly runId: string,
    startSeq: number,
  ) {
    this.add(pending.calls(runId, startSeq));
    this.pendingRows = pending.rows.length;
  }

  /**
   * The oldest unmatched call with the same tool and arguments. A matched call stays matched, so it is skipped for
   * good.
   */
  oldestLike(call: CallInput["body"], isFree: (row: CallRow) => boolean): CallRow | undefined {
    this.add(this.pending.rows.slice(this.pendingRows));
    this.pendingRows = this.pending.rows.length;
    const queue = this.queues.get(signatureOf(call));
    for (; queue && queue.next < queue.rows.length; queue.next++) {
      const row = queue.rows[queue.next] as CallRow;
      if (isFree(row)) return row;
    }
    return undefined;
  }

  private add(rows: readonly StoredRow[]): void {
    for (const row of rows) {
      if (!isCallRow(row) || row.runId !== this.runId || row.source === "transcript") continue;
      const queue = this.queues.get(signatureOf(row)) ?? { rows: [], next: 0 };
      if (queue.rows.push(row) === 1) this.queues.set(signatureOf(row), queue);
    }
  }
}

const indexes = new WeakMap<PendingCommit, Map<string, LiveCalls>>();

/** Built once a commit, so that matching a batch costs its length plus the run's, and not their product. */
export function liveCallsOf(pending: PendingCommit, runId: string, startSeq: number): LiveCalls {
  const byRun = indexes.get(pending) ?? new Map<string, LiveCalls>();
  const calls = byRun.get(runId) ?? new LiveCalls(pending, runId, startSeq);
  indexes.set(pending, byRun.set(runId, calls));
  return calls;
}
