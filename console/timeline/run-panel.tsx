import type { VNode } from "preact";
import type { Session } from "../../lib/client/client.ts";
import type { RunView } from "../../lib/contract/feed.ts";
import type { RunRecord } from "../../lib/contract/runs.ts";
import { useApi } from "../api.ts";
import { Banner, Failure } from "../parts/notices.tsx";
import { sessionLink } from "../places.ts";
import { usePolled } from "../polled.ts";
import { Controls } from "../runs/controls.tsx";
import { Standing } from "../runs/figures.tsx";
import { isTroubled, Need, TROUBLES } from "../runs/need.tsx";
import { readRun, runKey } from "../runs/read.ts";
import { isCall } from "./entries.ts";
import type { Feed, Latest } from "./feed.ts";
import { RunChanges } from "./run-changes.tsx";
import { RunChecks } from "./run-checks.tsx";
import { RunFacts } from "./run-facts.tsx";
import { RunPicker } from "./run-picker.tsx";

/** Usage adds no row, so the feed does not say when a cost has changed. */
const POLL_MS = { open: 5_000, ended: 60_000 };

interface PanelProps {
  session: Session;
  feed: Feed & { latest: Latest & { run: RunView } };
  /** The row that the address names. */
  seq?: number;
}

/** The run that the linked row belongs to, or else the session's last: where it stands, and what it needs. */
export function RunPanel({ session, feed: { rows, latest, error: feedError }, seq }: PanelProps): VNode {
  const api = useApi();
  const runId = rows[(seq ?? 0) - (rows[0]?.seq ?? 1)]?.runId ?? latest.run.runId;
  const isLatest = runId === latest.run.runId;
  const lastNews = latest.hasMore ? undefined : rows.findLast((row) => !isCall(row) && row.type !== "terminal")?.seq;
  const { value: run, error } = usePolled({
    name: runKey({ ...session, runId }),
    load: (signal) => readRun(api, { ...session, runId }, signal),
    everyMs: ({ status }: RunRecord) => (status ? POLL_MS.ended : POLL_MS.open),
    inputs: [latest.runState, lastNews],
  });

  return (
    <>
      <div class="heading">
        <SessionName session={session} />
        <span role="status">{run && <Standing run={run} />}</span>
        {run && <Controls run={run} offered={["stop"]} />}
        {run && <RunPicker run={run} latestRunId={latest.run.runId} />}
      </div>
      {!feedError && <Failure error={error} />}
      {run && isTroubled(run) && (
        <Banner tone={run.runState === "errored" ? "bad" : "warn"}>
          <Need run={run} />
        </Banner>
      )}
      {!isLatest && TROUBLES.includes(latest.runState) && (
        <Banner tone="warn">
          The session's latest run is {latest.runState}. <a href={sessionLink(session)}>Go to it</a>
        </Banner>
      )}
      {run && <RunFacts run={run} live={isLatest && !latest.run.endedAt ? latest.run : undefined} />}
      {run && <RunChecks key={runId} run={run} />}
      {run?.changes && <RunChanges key={`changes:${runId}`} changes={run.changes} />}
    </>
  );
}

export function SessionName({ session }: { session: Session }): VNode {
  return (
    <h1 class="mono">
      <span>{session.instanceId} /</span> {session.sessionId}
    </h1>
  );
}
