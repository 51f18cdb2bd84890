import type { Uses } from "../platform/services.ts";
import { settled } from "../platform/settled.ts";
import { type Heartbeat, type Run, type Stored, seatedRuns } from "../rules/commit/state.ts";
import { FOR_GOOD, runItemKey } from "../store/items/run-items.ts";
import { type SessionCommit, sessionRefOf } from "../store/log/session-log.ts";
import type { ItemKey } from "../store/table/schema.ts";
import { recordOf, recordSeqs } from "./record.ts";
import { digestOf } from "./search/digest.ts";

const RUNS_AT_ONCE = 20;

export const runsIn = ({ content }: SessionCommit): Run[] => [...(content.earlier ?? []), ...seatedRuns(content.state)];

/** Writes the records of runs as they stand at `commit`. Safe to repeat, and in any order. */
export async function projectRuns(
  { sessions, runs: items, now }: Uses<"sessions" | "runs" | "now">,
  commit: SessionCommit,
  runs: readonly Run[],
  heartbeat?: Heartbeat,
): Promise<void> {
  const session = sessionRefOf(commit.pk);
  for (let from = 0; from < runs.length; from += RUNS_AT_ONCE) {
    const some = runs.slice(from, from + RUNS_AT_ONCE);
    const rows = await sessions.loadRows(commit, some.flatMap(recordSeqs));
    await settled(
      some.map(async (run) => {
        const ref = { ...session, runId: run.id, startedAt: run.startedAt };
        // A start that came second has moved the run from where its first event filed it.
        const openedAt = Date.parse((rows.get(run.startSeq) as Stored<"run_start">).at);
        if (openedAt !== run.startedAt)
          await items.remove(runItemKey({ ...ref, startedAt: openedAt }), FOR_GOOD, now());
        const known = run.end && (await items.get(ref));
        if (known && known.asOf > commit.sk) return;
        const range = run.end && { runId: run.id, from: run.startSeq, to: run.lateSeq ?? run.end.seq };
        const digest = range && (await digestOf({ sessions }, commit, range, known?.digest));
        await items.put(ref, commit.sk, recordOf(session, run, rows, heartbeat), digest);
      }),
    );
  }
}

/** Every key that a record of a run in this commit may have. */
export function recordKeysIn(commit: SessionCommit): ItemKey[] {
  const started = commit.content.rows.filter((row) => row.type === "run_start");
  return [
    ...started.map(({ runId, at }) => ({ runId: runId as string, startedAt: Date.parse(at) })),
    ...runsIn(commit).map(({ id, startedAt }) => ({ runId: id, startedAt })),
  ].map((run) => runItemKey({ ...sessionRefOf(commit.pk), ...run }));
}

export async function removeRecords({ runs, now }: Uses<"runs" | "now">, keys: readonly ItemKey[]): Promise<void> {
  for (let from = 0; from < keys.length; from += RUNS_AT_ONCE) {
    await settled(keys.slice(from, from + RUNS_AT_ONCE).map((key) => runs.remove(key, FOR_GOOD, now())));
  }
}
