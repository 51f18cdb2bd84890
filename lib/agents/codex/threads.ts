import { basename, dirname, join } from "node:path";
import { amount, type Json, object, text, time } from "../../capture/json.ts";
import { firstRecord, JsonLines, namesIn } from "../../capture/sessions/json-lines.ts";

const DATED_FOLDER = /[\\/]\d{4}[\\/]\d\d[\\/]\d\d$/;
const ARCHIVE = "archived_sessions";
const DAY_MS = 86_400_000;
const NAMED_BY_CODEX = /^rollout-\d{4}-/;
const UUID_V7 = /^([0-9a-f]{8})-([0-9a-f]{4})-7/;

/** Files that were taken out of Codex's folders may have lost their names. */
const findRenamed = (folder: string, id: string): string | undefined =>
  namesIn(folder)
    .filter((name) => /\.jsonl(?:\.zst)?$/.test(name) && !NAMED_BY_CODEX.test(name))
    .map((name) => join(folder, name))
    .find((path) => object(firstRecord(path)?.payload).id === id);

/** The two folders of the history that holds a rollout. Undefined for a file that was taken out of them. */
function historyOf(path: string): { dated: string; archive: string } | undefined {
  const folder = dirname(path);
  const isArchived = basename(folder) === ARCHIVE;
  if (!isArchived && !DATED_FOLDER.test(folder)) return undefined;
  const dated = isArchived ? join(folder, "..", "sessions") : join(folder, "..", "..", "..");
  return { dated, archive: join(dated, "..", ARCHIVE) };
}

/** A rollout's own folder, and those of the threads that began within a day of `at`. Their names are in local time. */
export function foldersNear(path: string, at: number | undefined): string[] {
  const dated = historyOf(path)?.dated;
  const days = dated && at ? [-1, 0, 1].map((days) => new Date(at + days * DAY_MS).toISOString().slice(0, 10)) : [];
  return [...new Set([dirname(path), ...days.map((day) => join(dated ?? "", ...day.split("-")))])];
}

/** The rollout of another thread in the same history as `path`. The folders of other days are searched last. */
export function findThread(path: string, id: string): string | undefined {
  function findIn(folder: string, recursive = false): string | undefined {
    const name = namesIn(folder, recursive).find((each) => basename(each, ".zst").endsWith(`${id}.jsonl`));
    return name && join(folder, name);
  }
  const history = historyOf(path);
  const near = findIn(dirname(path));
  return near ?? (history ? (findIn(history.archive) ?? findIn(history.dated, true)) : findRenamed(dirname(path), id));
}

export const parentThread = (meta: Json): string | undefined =>
  text(object(object(object(meta.source).subagent).thread_spawn).parent_thread_id) ??
  (meta.thread_source === "subagent" || object(meta.source).subagent ? text(meta.parent_thread_id) : undefined);

/** Whether Codex started a subagent by itself, as it does to review an approval, with no call from the model. */
export function isUnspawned(meta: Json): boolean {
  const { subagent } = object(meta.source);
  return !!subagent && !object(subagent).thread_spawn;
}

/** When an id was made, if it says. */
function madeAt(id: unknown): number | undefined {
  const [, high, low] = UUID_V7.exec(text(id) ?? "") ?? [];
  return high ? Number.parseInt(`${high}${low}`, 16) : undefined;
}

function turnIdsIn(path: string): Set<unknown> {
  const ids = new Set<unknown>();
  for (const { payload } of new JsonLines(path).read()) {
    if (object(payload).type === "task_started") ids.add(object(payload).turn_id);
  }
  return ids;
}

/** A subagent is launched in the middle of a turn, so a copy of its parent's history stops in a turn with no end. */
function turnsBeforeLaunch(path: string, parent: string): Set<unknown> {
  const ids = new Set<unknown>();
  let hasCopy = false;
  let isInTurn = false;
  for (const record of new JsonLines(path).read()) {
    const { type, id, turn_id } = object(record.payload);
    hasCopy ||= record.type === "session_meta" && id === parent;
    if (type === "task_complete" || type === "turn_aborted") isInTurn = false;
    if (type !== "task_started") continue;
    if (!hasCopy || isInTurn) return ids;
    ids.add(turn_id);
    isInTurn = true;
  }
  return new Set();
}

function copiedTurns(path: string, origin: string, isSubagent: boolean): Set<unknown> {
  const originFile = findThread(path, origin);
  return originFile ? turnIdsIn(originFile) : isSubagent ? turnsBeforeLaunch(path, origin) : new Set();
}

/** Says of each record after a rollout's header whether it is part of the history copied from another thread. */
export function copyFinder(meta: Json, path: string | undefined): (record: Json) => boolean {
  const firstOwn = amount(meta.subagent_history_start_ordinal);
  const origin = text(meta.forked_from_id) ?? parentThread(meta);
  const createdAt = madeAt(meta.id) ?? time(meta.timestamp);
  let originTurns: Set<unknown> | undefined;
  let isCopy = false;
  let isPastCopies = !origin;

  function isOriginsTurn(turn: Json): boolean {
    const startedAt = madeAt(turn.turn_id);
    if (startedAt && createdAt) return startedAt < createdAt;
    originTurns ??= path && origin ? copiedTurns(path, origin, parentThread(meta) !== undefined) : new Set();
    // `started_at` is in whole seconds.
    return originTurns.has(turn.turn_id) || (time(turn.started_at) ?? Number.NaN) + 1000 <= (createdAt ?? 0);
  }

  return (record) => {
    if (firstOwn !== undefined && typeof record.ordinal === "number") return record.ordinal < firstOwn;
    const payload = object(record.payload);
    if (isPastCopies || payload.type !== "task_started") return isCopy;
    isCopy = isOriginsTurn(payload);
    isPastCopies = !isCopy;
    return isCopy;
  };
}
