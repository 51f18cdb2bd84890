import type { Uses } from "../../platform/services.ts";
import type { SearchFilter } from "../../store/items/run-items.ts";
import type { SessionCommit } from "../../store/log/session-log.ts";
import { addGrams, filterOf, isCrowded } from "./grams.ts";
import { folded, textsOf } from "./texts.ts";

/** A run that spans more rows than this gets no filter, and every search reads it. */
const MAX_FILTERED_ROWS = 30_000;
/** A late row that lies further past a filter's end is not added, or each would cost a read of all the rows between. */
const MAX_CATCH_UP_ROWS = 2_000;

export interface RunRows {
  runId: string;
  from: number;
  to: number;
}

/**
 * The search filter to store for an ended run, if there is a new one. With an `earlier` filter, only the rows that have
 * come since are read.
 */
export async function searchFilterOf(
  services: Uses<"sessions">,
  head: SessionCommit,
  run: RunRows,
  earlier?: SearchFilter,
): Promise<SearchFilter | undefined> {
  const from = earlier ? earlier.lastSeq + 1 : run.from;
  const rows = run.to - from + 1;
  if (rows < 1 || rows > (earlier ? MAX_CATCH_UP_ROWS : MAX_FILTERED_ROWS)) return undefined;

  const found = new Set<number>();
  for await (const row of services.sessions.forward(head, from, rows)) {
    if (row.runId === run.runId) for (const [, text] of textsOf(row, false)) addGrams(found, folded(text));
    if (row.seq >= run.to) break;
  }
  const filter = { lastSeq: run.to, grams: filterOf(found, earlier?.grams) };
  return (earlier && isCrowded(filter.grams) && (await searchFilterOf(services, head, run))) || filter;
}
