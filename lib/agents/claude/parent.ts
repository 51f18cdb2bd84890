import { basename, dirname, join } from "node:path";
import { spokenText } from "../../capture/content.ts";
import { type Json, object, text } from "../../capture/json.ts";
import { firstRecord, JsonLines } from "../../capture/sessions/json-lines.ts";
import { isMessage, isPrompt, replyId, toolEvents } from "./messages.ts";

export const SUBAGENT_FILE = /(?:^|[\\/])agent-([^\\/]+)\.jsonl$/;
const SUBAGENTS_FOLDER = /^(.+)[\\/]subagents[\\/]/;

/** Whether a subagent answers a `/btw` question. No call launches one. */
export const isAside = (path: string): boolean => basename(path).startsWith("agent-aside_question");

/** Where the transcript that a subagent's file belongs to would be. Older versions keep the two side by side. */
export function parentOf(path: string): string | undefined {
  if (!SUBAGENT_FILE.test(path)) return undefined;
  const folder = SUBAGENTS_FOLDER.exec(path)?.[1];
  if (folder) return `${folder}.jsonl`;
  const sessionId = text(firstRecord(path, isMessage)?.sessionId);
  return sessionId && join(dirname(path), `${basename(sessionId)}.jsonl`);
}

/** The ids that a message keeps when it is copied. */
const idsOf = (record: Json): string[] =>
  [text(record.uuid), replyId(record), ...toolEvents(record).map(({ type, callId }) => `${type} ${callId}`)].filter(
    (id) => id !== undefined,
  );

/**
 * Tells which messages in a subagent's file repeat its parent's, under new request ids. A transcript can be large, so
 * it is read only for a subagent that does not begin with a prompt of its own.
 */
export function inheritedFinder(path: string): (record: Json) => boolean {
  const ids = new Set<string>();
  let parent: JsonLines | undefined;
  let isFirst = true;

  function parentToCompare(first: Json): JsonLines | undefined {
    const file = parentOf(path);
    if (!file) return undefined;
    const said = (record: Json | undefined): string => spokenText(object(record?.message));
    const mayInherit = isAside(path) || !isPrompt(first) || said(firstRecord(file, isMessage)) === said(first);
    return mayInherit ? new JsonLines(file) : undefined;
  }

  return (record) => {
    if (!isMessage(record)) return false;
    if (isFirst) parent = parentToCompare(record);
    isFirst = false;
    if (!parent) return false;
    for (const each of parent.read()) for (const id of idsOf(each)) ids.add(id);
    return idsOf(record).some((id) => ids.has(id));
  };
}
