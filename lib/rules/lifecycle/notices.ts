import type { EngineError } from "../../contract/feed.ts";
import { MAX_NOTIFICATION_TEXT_BYTES } from "../../contract/limits.ts";
import { firstBytes } from "../../contract/text.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Notice, NoticeData, NoticeType, Stored, StoredRow } from "../commit/state.ts";
import { outlineOf } from "./outline.ts";
import { isLive } from "./run-slots.ts";

/** Queues a notification about `row`, unless the events are quiet or only a backfill's. Returns whether it did. */
export function announce<T extends NoticeType>(
  pending: PendingCommit,
  type: T,
  row: StoredRow,
  data: Omit<NoticeData<T>, "runId" | "timelineSeq" | "labels">,
): boolean {
  const run = row.runId === null ? undefined : pending.run(row.runId);
  const { backfill, quiet } = pending.context;
  if (quiet || run?.silent || (backfill && !isLive(pending, run))) return false;
  const outline = run ? outlineOf(run, pending.row(run.startSeq)) : { labels: {} };
  const origin = { runId: row.runId, timelineSeq: row.seq, ...outline };
  pending.notify({ type, timestamp: row.createdAt, data: { ...origin, ...data } } as unknown as Notice);
  return true;
}

/** Text that fits a notification, and its true length if it had to be cut. */
export function brief<T extends string | null>(text: T): [text: T, chars: number | undefined] {
  if (text === null) return [text, undefined];
  const kept = firstBytes(text, MAX_NOTIFICATION_TEXT_BYTES);
  return [kept as T, kept.length < text.length ? text.length : undefined];
}

export function briefError(row: Stored<"engine_error">): EngineError {
  const [message, messageChars] = brief(row.message);
  return { class: row.class, message, messageChars, resetsAt: row.resetsAt };
}
