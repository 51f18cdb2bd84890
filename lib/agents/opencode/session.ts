import { CUT_OFF, INTERRUPTED } from "../../capture/adapter.ts";
import { type Json, object, objects, text, time } from "../../capture/json.ts";
import type { SessionReader } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { endsTurn, failure, isOverflow, metadataOf, REJECTED, requestIn, toolEvents, wasRejected } from "./parts.ts";

const USER_SHELL = "The following tool was executed by the user";

const wordsOf = (parts: Json[]): string[] =>
  parts.flatMap((part) => (part.type === "text" && !part.synthetic && text(part.text)?.trim()) || []);

/**
 * Reads a session in the shape that `opencode export` gives it: `{info, messages: [{info, parts}]}`. A message changes
 * until it is complete, so each may be given many times.
 */
export function opencodeSession(log: TurnLog): SessionReader {
  const told = new Set<string>();
  const isNew = (key: string): boolean => told.size < told.add(key).size;
  /** A fork begins with messages that are older than itself. */
  let createdAt = 0;
  /** Prompts that were typed while a reply was being written. Each waits until the model takes it up. */
  const queued = new Map<unknown, () => void>();
  let reply: { completedAt: number | undefined } | undefined;
  let lastError: unknown;
  /** The messages that stand for a `!` command. Their replies only hold its output. */
  const shellTurns = new Set<unknown>();

  function prompt(id: string, at: number | undefined, content: string): void {
    queued.delete(id);
    if (!isNew(id)) return;
    log.at = at;
    const steers = log.isOpen && (at ?? Number.NaN) < (reply?.completedAt ?? Number.NaN);
    if (!steers) log.open(id);
    reply = lastError = undefined;
    log.add({ type: "command", content });
  }

  function part(part: Json, isComplete: boolean): void {
    const [said] = isComplete || object(part.time).end ? wordsOf([part]) : [];
    if (said && isNew(`${text(part.id)} ${said.length}`)) {
      log.add({ type: "chat_assistant", content: said, at: time(object(part.time).end) });
    }
    const id = text(metadataOf(part).sessionId ?? metadataOf(part).sessionID);
    for (const event of part.type === "tool" ? toolEvents(part, log.about.cwd) : []) {
      log.at = time(event.at) ?? log.at;
      if (isNew(`${text(part.id)} ${event.type} ${event.callId}`)) log.add(event);
      if (id && isNew(`launch ${id}`)) log.launch({ callId: event.callId, id });
    }
  }

  function answer(id: string, info: Json, parts: Json[]): void {
    if (told.has(`complete ${id}`)) return;
    for (const takeUp of queued.has(info.parentID) ? [...queued.values()] : []) takeUp();
    const completedAt = time(object(info.time).completed);
    log.at = time(object(info.time).created);
    // A summary is the model's note to itself when the context is compacted.
    const isSummary = info.summary === true;
    if (!log.runId || (!log.isOpen && !isSummary)) log.open(id);
    reply = { completedAt };
    if (!isSummary) for (const each of parts) part(each, completedAt !== undefined);
    spend(id, info, parts);
    if (completedAt) told.add(`complete ${id}`);
    log.at = completedAt ?? log.at;
    if (log.isOpen) judge(info, parts, completedAt !== undefined);
  }

  /** A message has only the tokens of its last step, so they count only where no step states its own. */
  function spend(id: string, info: Json, parts: Json[]): void {
    const steps = parts.filter(({ type, tokens }) => type === "step-finish" && tokens);
    for (const [index, { tokens, cost }] of (steps.length > 0 ? steps : [info]).entries()) {
      log.spend({ ...requestIn({ ...info, tokens, cost }), key: `${id} ${index}` });
    }
  }

  /** Version 2 records how a turn ended, and it may retry after an error until then. */
  function idle(id: string, outcome: unknown, at: number | undefined): void {
    if (!isNew(id) || !log.isOpen) return;
    log.at = at;
    if (outcome === "interrupted") log.finish(INTERRUPTED);
    else if (outcome === "failed") log.finish(...failure(lastError));
    else if (outcome === "succeeded" && !lastError) log.finish({ status: "succeeded" });
  }

  function judge(info: Json, parts: Json[], isComplete: boolean): void {
    const calls = parts.filter(({ type }) => type === "tool");
    lastError = info.error;
    if (info.error)
      log[isOverflow(info.error) || info.mayRetry || !isComplete ? "guess" : "finish"](...failure(info.error));
    else if (isComplete && !info.summary && endsTurn(info.finish) && calls.length === 0) {
      log.finish({ status: "succeeded", detail: wordsOf(parts).at(-1) });
    } else log.guess(calls.some(wasRejected) ? REJECTED : CUT_OFF);
  }

  function message(info: Json, parts: Json[]): void {
    const id = text(info.id);
    const at = time(object(info.time).created);
    if (!id) return;
    if (at && at < createdAt) log.copied += Number(isNew(id));
    else if (info.role === "idle") idle(id, info.outcome, at);
    else if (info.role === "assistant") {
      if (!shellTurns.has(info.parentID)) answer(id, info, parts);
    } else if (parts.some((part) => part.synthetic && part.text === USER_SHELL)) shellTurns.add(id);
    else if (wordsOf(parts).length > 0 && !told.has(id)) {
      const takeUp = (): void => prompt(id, at, wordsOf(parts).join("\n"));
      if (reply && !reply.completedAt) queued.set(id, takeUp);
      else takeUp();
    }
  }

  return {
    read(record) {
      const info = object(record.info);
      log.about.sessionId ??= text(info.id);
      log.about.cwd ??= text(info.directory);
      createdAt = time(object(info.time).created) ?? createdAt;
      for (const each of objects(record.messages)) message(object(each.info), objects(each.parts));
    },
    end() {
      for (const takeUp of [...queued.values()]) takeUp();
    },
  };
}
