import type { SessionRef } from "../../contract/ids.ts";
import type { Uses } from "../../platform/services.ts";
import { type Heartbeat, openRunsOf, type Thresholds } from "../../rules/commit/state.ts";
import type { Step } from "../../rules/commit/step.ts";
import { nextCheckAt } from "../../rules/lifecycle/liveness.ts";
import { restamp } from "../../store/items/list-stamps.ts";
import { refreshAfterMs, type Summary, summaryIn } from "../../store/items/summaries.ts";
import { type SessionCommit, sessionKey } from "../../store/log/session-log.ts";
import { contended } from "../../store/table/errors.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { settled } from "../../store/table/settled.ts";

const MAX_TRIES = 10;

export interface SummaryNews {
  /** The head as the caller just saw it. Without it, the log and the summary are both read afresh. */
  seen?: { head: SessionCommit | undefined };
  heartbeat?: Step["heartbeat"];
  /**
   * A commit that was marked due. The summary is written unless it already reflects this one, even with nothing
   * to change: the new version is what stops a slow writer who saw only the log before it.
   */
  due?: ItemKey;
  /** The run has just been checked, so its next check may move later. */
  checked?: boolean;
}

/** Brings a session's summary up to date with its log, writing only if that matters. */
export async function syncSummary(
  services: Uses<"table" | "sessions" | "summaries" | "tenants" | "names" | "config" | "now">,
  ref: SessionRef,
  news: SummaryNews = {},
): Promise<void> {
  let head = news.seen?.head;
  let summary = news.seen && services.summaries.cached(ref);
  let isStamped = false;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    if (tries || !summary || (summary.asOf ?? "") > (head?.sk ?? "")) {
      const tip = await services.sessions.tip(sessionKey(ref));
      [head, summary] = [tip.head, summaryIn(tip)];
      services.summaries.remember(ref, summary);
      // A query is not a snapshot: the summary may have come from a commit that this read missed.
      if ((summary?.asOf ?? "") > (head?.sk ?? "")) continue;
    }
    const next = nextSummary(services, summary, head, news);
    // Before the summary, so that dispatch, which finds the summary behind, repairs a missing stamp too.
    if (news.due && (next || news.seen) && !isStamped) await restamp(services.table, ref);
    isStamped = news.due !== undefined;
    if (!next) return;
    // These come first, so that whoever repairs a missing summary repairs them too.
    if (!summary) {
      const instance = services.tenants.saveNewestSession(ref, ref.sessionId, next.createdAt);
      await settled<unknown>([instance, services.names.add(ref)]);
    }
    if (!(await services.summaries.put(ref, next))) continue;
    if (surprisesLists(summary, next, services.config.thresholds, isStamped)) await restamp(services.table, ref);
    return;
  }
  throw contended();
}

/** Lists count on a resting session staying as it is, and on heartbeats only going on as they were. */
function surprisesLists(
  before: Summary | undefined,
  next: Summary,
  thresholds: Thresholds,
  isStamped: boolean,
): boolean {
  const [last, beat] = [before?.heartbeat, next.heartbeat];
  if (next.phase !== "open") return !isStamped;
  if (!beat || beat === last) return false;
  return (
    last?.runId !== beat.runId ||
    last.engine !== beat.engine ||
    beat.at >= last.coversUntil + thresholds.offlineAfterMs / 2
  );
}

function nextSummary(
  services: Uses<"config" | "now">,
  summary: Summary | undefined,
  head: SessionCommit | undefined,
  news: SummaryNews,
): Summary | undefined {
  const now = services.now();
  const { thresholds } = services.config;
  const state = head?.content.state;
  const isBeat = news.heartbeat && news.heartbeat.runId === state?.run?.id;
  const heartbeat = isBeat ? nextHeartbeat(summary?.heartbeat, news.heartbeat, now, thresholds) : summary?.heartbeat;
  // Heartbeats are not in the log, so only a check can tell the run's record that the engine is idle, or no longer is.
  const hasTurned = (heartbeat?.engine === "idle") !== (summary?.heartbeat?.engine === "idle");
  const planned = hasTurned ? now : news.checked ? undefined : summary?.checkAt;
  const checks = openRunsOf(state).map((run) => nextCheckAt(run, { now, thresholds, heartbeat }));
  const createdAt = summary?.createdAt ?? state?.createdAt ?? now;

  const next: Summary = {
    version: (summary?.version ?? 0) + 1,
    createdAt,
    updatedAt: state?.updatedAt ?? createdAt,
    asOf: head?.sk,
    phase: state?.erased ? "erased" : checks.length ? "open" : "resting",
    isRunless: state?.run ? undefined : true,
    checkAt: checks.length ? Math.min(...checks, planned ?? Infinity) : undefined,
    heartbeat: state?.erased ? undefined : heartbeat,
  };
  if (!summary || news.checked || next.phase !== summary.phase) return next;
  if (news.due && news.due.sk > (summary.asOf ?? "")) return next;
  if (next.checkAt !== summary.checkAt || next.heartbeat !== summary.heartbeat) return next;
  const isStale = next.phase === "resting" && next.updatedAt - summary.updatedAt >= refreshAfterMs(thresholds);
  return isStale ? next : undefined;
}

/**
 * Quick heartbeats are recorded only now and then. Each record says how long it stands in for the
 * ones after it, so that no run is called offline while an unrecorded heartbeat could say otherwise.
 */
function nextHeartbeat(
  last: Heartbeat | undefined,
  beat: Step["heartbeat"],
  now: number,
  thresholds: Thresholds,
): Heartbeat | undefined {
  if (!beat) return last;
  const isSame = last?.runId === beat.runId && last.engine === beat.engine;
  if (isSame && now < last.coversUntil) return last;
  const refreshMs = refreshAfterMs(thresholds);
  const isQuick = isSame && now - last.coversUntil < refreshMs;
  return { ...beat, at: now, coversUntil: isQuick ? now + refreshMs : now };
}
