import { startedRun } from "../lifecycle/placement.ts";
import type { Run, SessionState, StoredRow } from "./state.ts";

/** What a commit says of runs. */
export interface RunFacts {
  rows: readonly StoredRow[];
  state: SessionState;
  earlier?: readonly Run[];
}

/**
 * Works out the state of each run that starts in the commits that it is shown, oldest first. Format 1 kept a state only
 * for a session's last run, so the others come from their rows.
 */
export class RunRebuilder {
  private readonly fromRows = new Map<string, { run: Run; calls: Set<string> }>();
  private readonly stored = new Map<string, Run>();
  private inState: (Run | undefined)[] = [];

  add({ rows, state, earlier = [] }: RunFacts): void {
    for (const row of rows) this.addRow(row);
    for (const run of earlier) this.stored.set(run.id, run);
    this.inState = [state.run, state.aside];
    // A second `run_start` can change these, and leaves no row, so only the state has them.
    const rebuilt = state.run && this.fromRows.get(state.run.id)?.run;
    if (rebuilt) Object.assign(rebuilt, { labels: state.run?.labels, startedAt: state.run?.startedAt });
  }

  runs(): Run[] {
    const inState = new Map(this.inState.map((run) => [run?.id, run]));
    return [...this.fromRows].map(([id, { run }]) => ({
      ...(inState.get(id) ?? this.stored.get(id) ?? run),
      lateSeq: run.lateSeq,
    }));
  }

  private addRow(row: StoredRow): void {
    if (row.runId === null) return;
    if (row.type === "run_start") this.fromRows.set(row.runId, { run: startedRun(row), calls: new Set() });
    const { run, calls } = this.fromRows.get(row.runId) ?? {};
    if (!run || !calls) return;
    if (run.end) run.lateSeq = row.seq;
    else run.lastProgressAt = Date.parse(row.createdAt);

    if (row.type === "run_end") run.end = { seq: row.seq, at: Date.parse(row.at), status: row.status };
    if (row.type === "engine_error" && !run.end) run.error = { since: run.error?.since ?? row.seq, seq: row.seq };
    if (row.type === "resumed") delete run.error;
    if (row.type !== "tool_start" && row.type !== "tool_call") return;

    const counts = run.toolCalls;
    if (!calls.has(row.callId) && row.undeclared) counts.undeclared = (counts.undeclared ?? 0) + 1;
    counts.total = calls.add(row.callId).size;
    if (row.type === "tool_start") return;
    counts.unobserved += Number(row.ok === null) - Number(row.supersedes !== undefined);
    counts.failed += Number(row.ok === false);
  }
}
