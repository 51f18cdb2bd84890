import { appendFileSync } from "node:fs";
import { capture } from "../../lib/client/capture.ts";
import { createClient, type Session } from "../../lib/client/client.ts";
import type { CheckResult, Checks } from "../../lib/contract/checks.ts";
import { fitChanges } from "../../lib/contract/fit-changes.ts";
import { scrubber } from "../../lib/scrub/scrub.ts";
import { findConnection } from "../connection.ts";
import { readInbox } from "../control/inbox.ts";
import { knownSecrets } from "../session/spool.ts";
import { markdownReport, type ReportedRun } from "./markdown.ts";
import type { RunTally } from "./tally.ts";

const READ_TIMEOUT_MS = 5_000;

/** The run as its recorder saw it, scrubbed. A stated check that `judged` lacks is unobserved. */
function ownAccount(tally: RunTally, stated: Checks, judged: CheckResult[]): ReportedRun {
  const secrets = knownSecrets();
  const [start, end] = [tally.start && capture(tally.start, secrets), tally.end && capture(tally.end, secrets)];
  const unjudged = (Object.keys(stated) as (keyof Checks)[])
    .filter((check) => stated[check] !== false && !judged.some((each) => each.check === check))
    .map((check): CheckResult => ({ check, result: "unobserved", detail: "The service gave no verdict", seqs: [] }));
  return {
    status: end?.status ?? null,
    inferred: end?.inferred || undefined,
    objective: start?.objective ?? null,
    detail: end?.detail ?? null,
    agent: start?.labels?.agent ?? null,
    durationMs: tally.durationMs,
    ...tally.spend,
    checks: [...judged, ...unjudged],
    changes: end?.changes && fitChanges(end.changes),
    url: null,
  };
}

/** A job's key can often only append, and the service may be down. The report is then made from what is known here. */
async function accountOf(session: Session, runId: string, tally: RunTally, stated: Checks = {}): Promise<ReportedRun> {
  const read = async (): Promise<ReportedRun> =>
    createClient(findConnection()).run(session, runId, { retry: { attempts: 1 }, timeoutMs: READ_TIMEOUT_MS });
  const [record, inbox] = await Promise.all([
    read().catch(() => undefined),
    readInbox(session, runId, READ_TIMEOUT_MS).catch(() => undefined),
  ]);
  const scrub = scrubber(knownSecrets());
  const scrubbed = (result: CheckResult): CheckResult => ({ ...result, detail: scrub(result.detail) });
  const verified = tally.verified ? [scrubbed(tally.verified)] : [];
  // The summary must agree with the exit code, even if another writer reached the service first.
  const withOwnVerdict = (checks: CheckResult[]): CheckResult[] =>
    verified.every((own) => checks.some(({ check, result }) => check === own.check && result === own.result))
      ? checks
      : [...checks.filter(({ check }) => check !== "verify"), ...verified];
  if (record?.status) return { ...record, checks: withOwnVerdict(record.checks) };
  if (inbox?.status) {
    const url = `${findConnection().url}/#/sessions/${session.instanceId}/${session.sessionId}`;
    return { ...ownAccount(tally, stated, withOwnVerdict(inbox.checks)), url };
  }
  return ownAccount(tally, stated, [...tally.breaches(stated).map(scrubbed), ...verified]);
}

/** In GitHub Actions, adds a report of each run to the job's summary. */
export async function addToJobSummary(
  { session, tallies }: { session: Session; tallies: ReadonlyMap<string, RunTally> },
  stated: Checks | undefined,
): Promise<void> {
  const path = process.env.GITHUB_STEP_SUMMARY;
  if (!path) return;
  const runs = await Promise.all([...tallies].map(([runId, tally]) => accountOf(session, runId, tally, stated)));
  // The blank line ends any paragraph or list that the step has already written.
  appendFileSync(path, runs.map((run) => `\n\n${markdownReport(run)}`).join(""));
}
