import type { Control, Inbox } from "../../contract/controls.ts";
import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import { Problem } from "../../contract/problem.ts";
import type { Uses } from "../../platform/services.ts";
import { checkResultsOf } from "../../rules/checks/results.ts";
import { runsInState, type Stored, type StoredRow } from "../../rules/commit/state.ts";
import { openRequestsOf, resultKey, seqOfControl } from "../../rules/lifecycle/controls.ts";
import { expiredThrough, type SessionCommit } from "../../store/log/session-log.ts";
import { requireRun } from "./run.ts";
import { findSession, requireSession } from "./session.ts";

type Reading = Uses<"table" | "sessions" | "config" | "now">;

/** Where each poll is paid for, it is quick only while a person may be answering. */
const POLL_MS = { free: 1_000, waiting: 2_000, working: 5_000 };

async function rowAt<R extends StoredRow>(
  { sessions }: Uses<"sessions">,
  head: SessionCommit,
  seq: number,
): Promise<R> {
  return (await sessions.loadRows(head, [seq])).get(seq) as R;
}

export async function readControl(services: Reading, ref: SessionRef, id: string): Promise<Control> {
  const { head } = await requireSession(services, ref);
  const seq = seqOfControl(id);
  const sent =
    head &&
    seq &&
    seq > expiredThrough(head) &&
    seq <= head.last &&
    (await rowAt<Stored<"system">>(services, head, seq)).control;
  if (!head || !sent || sent.id !== id)
    throw new Problem(404, "control_not_found", "This session has no such control.");
  if (runsInState(head.content.state).flatMap(openRequestsOf).includes(seq)) return sent;

  const found = await services.sessions.append(head.pk, async (view) => ({
    result: view.pointer(digest(resultKey(seq))),
  }));
  if (!found.result || !found.head) return sent;
  return (await rowAt<Stored<"system">>(services, found.head, found.result)).control ?? sent;
}

/** Another key's run looks the same as none, so an ingest key learns nothing by asking. */
const noInbox = (): Problem => new Problem(404, "run_not_found", "This key has started no such run.");

export async function readInbox(services: Reading, ref: SessionRef, runId: string, keyId: string): Promise<Inbox> {
  const session = await findSession(services, ref);
  if (!session || session.isErased) throw noInbox();
  const { run, head } = await requireRun(services, session, runId).catch((error: Error) => {
    throw error instanceof Problem && error.status === 404 ? noInbox() : error;
  });
  const start = await rowAt<Stored<"run_start">>(services, head, run.startSeq);
  if (start.hidden?.keyId !== keyId) throw noInbox();

  const requests = await services.sessions.loadRows(head, openRequestsOf(run));
  const controls = await Promise.all(
    [...requests.values()]
      .flatMap((row) => ("control" in row && row.control) || [])
      .map(async ({ id, action, waitSeq, reason }) => {
        return { id, action, waitSeq, waitId: waitSeq ? (await rowAt(services, head, waitSeq)).id : undefined, reason };
      }),
  );
  const pace = services.config.follow === "wait" ? "free" : run.waiting?.isAnswerable ? "waiting" : "working";
  const checks = checkResultsOf(run, start, services.now());
  return { status: run.end?.status ?? null, controls, checks, pollAfterMs: POLL_MS[pace] };
}
