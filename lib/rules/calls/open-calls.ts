import { MAX_LISTED_OPEN_CALLS, MAX_LISTED_OPEN_CALLS_BYTES } from "../../contract/limits.ts";
import type { OpenCall } from "../../contract/rows.ts";
import { itemsWithin } from "../../contract/text.ts";
import type { Run, Stored } from "../commit/state.ts";

/** The start rows that `listOpenCalls` reads. */
export const listedOpenSeqs = (run: Run): number[] => run.open.slice(0, MAX_LISTED_OPEN_CALLS);

/** The run's oldest open calls, and a count of the rest. */
export function listOpenCalls(
  run: Run,
  startAt: (seq: number) => Stored<"tool_start">,
): { openCalls: OpenCall[]; openCallsDropped?: number } {
  const oldest = listedOpenSeqs(run)
    .map(startAt)
    .map(({ seq, callId, tool, at }) => ({ seq, callId, tool, startedAt: at }));
  const openCalls = itemsWithin(oldest, MAX_LISTED_OPEN_CALLS_BYTES);
  return { openCalls, openCallsDropped: run.open.length - openCalls.length || undefined };
}
