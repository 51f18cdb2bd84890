import type { SessionRef } from "../../contract/ids.ts";
import { Problem } from "../../contract/problem.ts";
import type { RunRecord } from "../../contract/runs.ts";
import type { Uses } from "../../platform/services.ts";
import { type Run, runsInState } from "../../rules/commit/state.ts";
import { recordOf, recordSeqs, shownRecord } from "../../runs/record.ts";
import { loadEarlierRun } from "../../store/log/earlier-runs.ts";
import type { SessionCommit } from "../../store/log/session-log.ts";
import { requireSession, type Session } from "./session.ts";

/** Any run of a session, and a commit that has all its rows. */
export async function requireRun(
  { table, sessions }: Uses<"table" | "sessions">,
  { head, ref }: Session,
  runId: string,
): Promise<{ run: Run; head: SessionCommit }> {
  const seated = runsInState(head?.content.state).find(({ id }) => id === runId);
  if (head && seated) return { run: seated, head };
  const earlier =
    head && (await sessions.append(head.pk, async (view) => ({ result: await loadEarlierRun(table, view, runId) })));
  if (earlier?.result && earlier.head) return { run: earlier.result, head: earlier.head };
  throw new Problem(404, "run_not_found", `Session ${ref.sessionId} has no such run. GET /v1/runs lists them.`);
}

/** One run's record, straight from the log. */
export async function readRun(
  services: Uses<"table" | "sessions" | "config" | "now">,
  ref: SessionRef,
  runId: string,
): Promise<RunRecord> {
  const session = await requireSession(services, ref);
  const { run, head } = await requireRun(services, session, runId);
  const record = recordOf(ref, run, await services.sessions.loadRows(head, recordSeqs(run)));
  const runState = run === head.content.state.run ? session.runState : record.runState;
  return shownRecord({ ...record, runState }, services.config.publicUrl);
}
