import type { Uses } from "../../platform/services.ts";
import type { StoredRow } from "../../rules/commit/state.ts";
import type { SearchDigest } from "../../store/items/run-items.ts";
import type { SessionCommit } from "../../store/log/session-log.ts";
import { addGrams, filterOf, isCrowded } from "./grams.ts";
import { folded, textsOf } from "./texts.ts";

/** A run that spans more rows than this gets no filter, and every search reads it. */
const MAX_DIGESTED_ROWS = 30_000;

export interface RunRows {
  runId: string;
  from: number;
  to: number;
}

export async function* rowsOfRun(
  { sessions }: Uses<"sessions">,
  head: SessionCommit,
  { runId, from, to }: RunRows,
): AsyncGenerator<StoredRow> {
  if (from > to) return;
  for await (const row of sessions.forward(head, from, to - from + 1)) {
    if (row.runId === runId) yield row;
    if (row.seq >= to) return;
  }
}

/** The digest of an ended run. With an `earlier` one, only the rows that have come since are read. */
export async function digestOf(
  services: Uses<"sessions">,
  head: SessionCommit,
  run: RunRows,
  earlier?: SearchDigest,
): Promise<SearchDigest> {
  const lastSeq = Math.max(run.to, earlier?.lastSeq ?? 0);
  const from = earlier?.grams ? earlier.lastSeq + 1 : run.from;
  if (lastSeq - from > MAX_DIGESTED_ROWS) return { lastSeq };

  const found = new Set<number>();
  for await (const row of rowsOfRun(services, head, { ...run, from, to: lastSeq })) {
    for (const [, text] of textsOf(row, false)) addGrams(found, folded(text));
  }
  const grams = filterOf(found, earlier?.grams);
  return earlier?.grams && isCrowded(grams) ? digestOf(services, head, { ...run, to: lastSeq }) : { lastSeq, grams };
}
