import { isPause } from "../capture/hooks/events.ts";
import { time } from "../capture/json.ts";
import { promptKey, type TurnIdentity } from "../capture/same-turn.ts";
import type { Row } from "../contract/rows.ts";
import type { RunStatus } from "../contract/terms.ts";

/** What a session already holds of one run. */
export interface StoredRun extends TurnIdentity {
  callIds: Set<string>;
  /** Recorded by something other than a transcript. */
  live: boolean;
  /** Its id need not be that of its turn in the session's file. */
  hasOwnId: boolean;
  status: RunStatus | undefined;
  endedAt: number | undefined;
  usage?: Record<string, unknown>;
  /** Its ending was inferred. */
  isGuess: boolean;
  paused: boolean;
  errored: boolean;
}

/** Adds what `row` says to `runs`, which are by id and in the order in which they started. */
export function noteRow(runs: Map<string, StoredRun>, row: Row): void {
  if (row.type === "run_start" && row.runId) {
    const seen = {
      runId: row.runId,
      prompt: promptKey(row.objective),
      startedAt: time(row.at),
      callIds: new Set<string>(),
    };
    runs.set(row.runId, {
      ...seen,
      live: row.source !== "transcript",
      hasOwnId: !(row.labels.agentSession && (row.source === "file" || row.source === "transcript")),
      endedAt: undefined,
      isGuess: false,
      status: undefined,
      paused: false,
      errored: false,
    });
  }
  const run = runs.get(row.runId ?? "");
  if (!run) return;
  if (row.type === "run_end")
    Object.assign(run, {
      status: row.status,
      endedAt: time(row.at),
      usage: row.usage,
      isGuess: row.status === "lost" || row.inferred === true,
    });
  if (row.type === "engine_error") run.errored = true;
  if (row.type === "system") run.paused = isPause(row);
  if (row.type === "tool_start" || row.type === "tool_call") run.callIds.add(row.callId);
}
