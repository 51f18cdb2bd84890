import { spokenText } from "../../capture/content.ts";
import { type Json, object, text, time } from "../../capture/json.ts";
import { awaitsResult, isInterrupt, isMessage, isPrompt } from "./messages.ts";
import { replyKey } from "./origin.ts";
import { isWakeUp } from "./prompts.ts";

/** What is typed while a tool runs is written as soon as the tool has ended. */
const SAME_TURN_MS = 60_000;
const TAGGED = /^<[a-z]+[-_][a-z_-]+[ >]/;

const isMain = (record: Json): boolean => isMessage(record) && !record.isSidechain;

const isTyped = (record: Json): boolean =>
  isMain(record) && isPrompt(record) && !isWakeUp(spokenText(object(record.message)));

/**
 * Whether `prompt` must have been given a new prompt id, after a turn whose last message was `before`. A slash command,
 * like any message that Claude Code wraps in a tag, can keep the id of an earlier turn.
 */
function needsNewId(prompt: Json, before: Json): boolean {
  if (TAGGED.test(spokenText(object(prompt.message)))) return false;
  const message = object(before.message);
  const said = spokenText(message);
  if (before.type === "assistant") {
    return before.isApiErrorMessage === true || awaitsResult(before) || (message.stop_reason !== "tool_use" && !!said);
  }
  const pause = (time(prompt.timestamp) ?? Number.NaN) - (time(before.timestamp) ?? Number.NaN);
  return before.toolEndsTurn === true || isInterrupt(said) || pause > SAME_TURN_MS;
}

/** A fork can keep its origin's id on some records. Its own is the file's name, or else that of its last turn. */
export function ownSession(records: readonly Json[], fileName: string | undefined): string | undefined {
  const messages = records.filter(isMain);
  const ids = messages.map(({ sessionId }) => text(sessionId));
  if (fileName && ids.includes(fileName)) return fileName;
  const lastPrompt = messages.findLastIndex(isTyped);
  const last = ids.at(-1);
  return last && ids.indexOf(last) > lastPrompt ? last : ids[lastPrompt];
}

/**
 * How many of a file's first records a fork copied from another session. A copy is told by a mark, by the id of the
 * session that it came from, by having been given the id of the fork's first prompt, or by being among `origins`.
 */
export function copiedCount(records: readonly Json[], own: string | undefined, origins: ReadonlySet<unknown>): number {
  const prompts = new Set(records.filter(isTyped));
  const forkPrompt = text([...prompts][0]?.promptId);
  let isRestamped = forkPrompt !== undefined;
  let copied = 0;
  let before: Json | undefined;
  /** Whether the turn so far has shown itself to be a copy. */
  let isCopy = false;
  for (const [index, record] of records.entries()) {
    if (!isMain(record)) continue;
    if (prompts.has(record)) {
      isRestamped &&= record.promptId === forkPrompt;
      if (isCopy || (isRestamped && before && needsNewId(record, before))) copied = index;
      isCopy = isRestamped && (record.turnPromptId ?? forkPrompt) !== forkPrompt;
    }
    isCopy ||= own !== undefined && (record.sessionId ?? own) !== own;
    if (record.forkedFrom || origins.has(replyKey(record))) {
      copied = index + 1;
      isCopy = true;
    }
    if (record.isMeta !== true) before = record;
  }
  return copied;
}
