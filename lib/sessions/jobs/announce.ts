import { digest } from "../../contract/digest.ts";
import { type NewNotification, type Publishing, publish } from "../../notifications/publish.ts";
import { CHECK_BROKEN } from "../../platform/metrics.ts";
import type { Uses } from "../../platform/services.ts";
import type { Notice } from "../../rules/commit/state.ts";
import { timelineUrl } from "../../runs/record.ts";
import { readCommit } from "../../store/log/commit.ts";
import { feedKey } from "../../store/log/notification-log.ts";
import { type SessionCommit, type SessionContent, sessionRefOf } from "../../store/log/session-log.ts";
import { settled } from "../../store/table/settled.ts";
import { withoutRepeats } from "./announce-once.ts";
import { noteRunStarted } from "./silence.ts";

/** Publishes what a commit owes, and returns where each notification stands in the tenant's feed. */
export async function announceCommit(
  services: Publishing & Uses<"sessions" | "runs" | "tenants" | "metric" | "logger">,
  commit: SessionCommit,
  { allowsRepeats = false } = {},
): Promise<number[]> {
  const owed = commit.content.notices ?? [];
  const all = await settled(owed.map((notice) => notificationOf(services, commit, notice)));
  const notifications = allowsRepeats ? all : await withoutRepeats(services, commit, all);
  const notices = owed.filter((_, index) => notifications.some(({ id }) => id === all[index]?.id));
  const started = owed.findLast(({ type }) => type === "run.started");
  if (started) await noteRunStarted(services, sessionRefOf(commit.pk), Date.parse(started.timestamp));
  const seqs = await publish(services, sessionRefOf(commit.pk).tenant, notifications);
  for (const notice of notices) {
    measure(services, notice);
    if (notice.type !== "check.broken") continue;
    // The dashboard lists these. A verdict's detail can quote a command, so only its rows are named.
    const { check, seqs: rows } = notice.data;
    services.logger.info(CHECK_BROKEN, { ...sessionRefOf(commit.pk), check, seqs: rows.join() });
  }
  return seqs;
}

/** Where those of a commit's notifications stand that have been published. It publishes none. */
export async function findAnnounced(
  { notifications }: Uses<"notifications">,
  commit: SessionCommit,
): Promise<number[]> {
  const hashes = (commit.content.notices ?? []).map((notice) => digest([idOf(commit, notice)]));
  const { result } = await notifications.append(feedKey(sessionRefOf(commit.pk).tenant), async ({ pointer }) => ({
    result: hashes.flatMap((hash) => pointer(hash) ?? []),
  }));
  return result;
}

/**
 * The id is the same however often the commit is handled, and differs if a restored table reuses the seq.
 * A row's first notice has no count in its id, as in format 1, where no row had a second.
 */
export function idOf({ pk, token, content }: SessionCommit, notice: Notice): string {
  const { tenant, instanceId, sessionId } = sessionRefOf(pk);
  const { timelineSeq } = notice.data;
  const count = content.notices?.filter(({ data }) => data.timelineSeq === timelineSeq).indexOf(notice);
  return `evt_${digest([tenant, instanceId, sessionId, timelineSeq, token, ...(count ? [count] : [])], 32)}`;
}

/** The id of the `run.finished` that the row `seq` sent, if it sent one and has not been erased. */
async function finishedId({ sessions }: Uses<"sessions">, pk: string, seq: number): Promise<string | undefined> {
  const item = await sessions.itemAt(pk, seq);
  const commit = item?.body && readCommit<SessionContent>(item);
  const sent = commit?.content.notices?.find(({ type, data }) => type === "run.finished" && data.timelineSeq === seq);
  return commit && sent && idOf(commit, sent);
}

async function notificationOf(
  services: Uses<"sessions" | "config">,
  commit: SessionCommit,
  notice: Notice,
): Promise<NewNotification> {
  const { tenant, ...session } = sessionRefOf(commit.pk);
  const { supersedesSeq, ...data } = notice.data;
  const { publicUrl } = services.config;
  const url = publicUrl && timelineUrl(publicUrl, session, data.timelineSeq);
  const supersedes = supersedesSeq && (await finishedId(services, commit.pk, supersedesSeq));
  return { id: idOf(commit, notice), ...notice, data: { ...session, ...data, supersedes, url } } as NewNotification;
}

function measure({ metric }: Uses<"metric">, { type, data }: Notice): void {
  if (type === "engine.error") metric("EngineErrors", 1, data.class);
  if (type === "run.stalled") metric("RunsStalled", 1, data.reason);
  if (type === "check.broken") metric("ChecksBroken", 1, data.check);
  if (type !== "run.finished") return;
  metric("RunsFinished", 1, data.status);
  // A correction's calls, verdicts and spend were counted with the ending that it corrects.
  if (data.supersedesSeq) return;
  metric("ToolCallsFailed", data.toolCalls.failed);
  metric("ToolCallsUnobserved", data.toolCalls.unobserved);
  for (const { result } of data.checks ?? []) metric("Verdicts", 1, result);
  const agent = String(data.labels.agent);
  if (data.tokens) metric("Tokens", data.tokens.input + data.tokens.output, agent);
  if (data.costUsd != null) metric("CostUsd", data.costUsd, agent);
}
