import type { SessionRef } from "../contract/ids.ts";
import type { Uses } from "../platform/services.ts";
import { type Heartbeat, type Run, runsInState, type Stored, type StoredRow } from "../rules/commit/state.ts";
import { type RunKey, runKey } from "../store/items/run-records.ts";
import { type SessionCommit, sessionRefOf } from "../store/log/session-log.ts";
import { settled } from "../store/table/settled.ts";
import { listedRecord, recordOf, recordSeqs } from "./record.ts";
import { countOnce } from "./reports/count-once.ts";
import { searchFilterOf } from "./search/filter.ts";

const RUNS_AT_ONCE = 20;

type Projecting = Uses<"table" | "sessions" | "runs" | "now">;

export interface Projection {
  heartbeat?: Heartbeat;
  /** Writes every lookup and search filter again, and trusts none that is stored. */
  isRebuild?: boolean;
}

export const runsIn = ({ content }: SessionCommit): Run[] => [
  ...(content.earlier ?? []),
  ...runsInState(content.state),
];

/**
 * Writes the records of runs as they stand at `commit`, and all that is derived from them. Idempotent, and safe in any
 * order.
 */
export function projectRuns(
  services: Projecting,
  commit: SessionCommit,
  runs: readonly Run[],
  projection: Projection = {},
): Promise<void> {
  // Commits that were handled side by side would each read the same rows for a search filter.
  return services.runs.writers.run(commit.pk, async () => {
    for (let from = 0; from < runs.length; from += RUNS_AT_ONCE) {
      const some = runs.slice(from, from + RUNS_AT_ONCE);
      const rows = await services.sessions.loadRows(commit, some.flatMap(recordSeqs));
      await settled(some.map((run) => projectRun(services, commit, run, rows, projection)));
    }
  });
}

async function projectRun(
  services: Projecting,
  commit: SessionCommit,
  run: Run,
  rows: ReadonlyMap<number, StoredRow>,
  { heartbeat, isRebuild }: Projection,
): Promise<void> {
  const { sessions, runs: items, now } = services;
  const session = sessionRefOf(commit.pk);
  const { tenant } = session;
  const key = runKey({ ...session, runId: run.id, startedAt: run.startedAt });
  // A `run_start` that arrived after the run's first event has changed its start time, and so its key.
  const openedAt = Date.parse((rows.get(run.startSeq) as Stored<"run_start">).at);
  const firstKey = runKey({ ...session, runId: run.id, startedAt: openedAt });
  if (firstKey !== key) await items.remove(session, firstKey, now());

  const known = await items.get(tenant, key);
  // The later commit's writer may not have reached the totals yet, and this commit is about to count as listed.
  if (known && known.asOf > commit.sk) return items.totals.sync(session, key, now());

  const stored = isRebuild ? undefined : known;
  const lastSeq = run.end && Math.max(run.lateSeq ?? run.end.seq, known?.lastSeq ?? 0);
  const earlier = stored?.lastSeq ? (await items.filters(tenant, [key])).get(key) : undefined;
  const range = lastSeq ? { runId: run.id, from: run.startSeq, to: lastSeq } : undefined;
  const filter = range && (await searchFilterOf({ sessions }, commit, range, earlier));
  const record = listedRecord(recordOf(session, run, rows, heartbeat));
  const kept = { lookups: stored?.lookups, isDuplicate: known?.isDuplicate };
  await items.put(tenant, { key, asOf: commit.sk, record, lastSeq, filter, ...kept }, now());
  await countOnce(services, session, key, record);
}

/** Every key that a record of a run in this commit may have. */
export function runKeysIn(commit: SessionCommit): RunKey[] {
  const started = commit.content.rows.filter((row) => row.type === "run_start");
  return [
    ...started.map(({ runId, at }) => ({ runId: runId as string, startedAt: Date.parse(at) })),
    ...runsIn(commit).map(({ id, startedAt }) => ({ runId: id, startedAt })),
  ].map((run) => runKey({ ...sessionRefOf(commit.pk), ...run }));
}

export async function removeRuns(
  { runs, now }: Uses<"runs" | "now">,
  session: SessionRef,
  keys: readonly RunKey[],
): Promise<void> {
  for (let from = 0; from < keys.length; from += RUNS_AT_ONCE) {
    await settled(keys.slice(from, from + RUNS_AT_ONCE).map((key) => runs.remove(session, key, now())));
  }
}
