import { basename } from "node:path";
import { type Json, object, text, time } from "../../capture/json.ts";
import type { SessionReader, SessionRef } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import type { ModelTotal } from "../../capture/spend/meter.ts";
import { copiedCount, ownSession } from "./copies.ts";
import { INTERACTIVE_ENTRYPOINTS, isMessage } from "./messages.ts";
import { repliesOfOrigins } from "./origin.ts";
import { inheritedFinder } from "./parent.ts";
import { Repeats } from "./repeats.ts";
import { ClaudeTurns } from "./turns.ts";
import { modelTotals, Requests, totalSince } from "./usage.ts";

/** How many records at a time are searched for the end of a copied history. */
const HEAD_RECORDS = 2_000;
const READ_TYPES = new Set<unknown>(["user", "assistant", "attachment", "system", "cost-state"]);
/** Stands for a reply that is written again. All that can be new in it is its count of tokens. */
const RECOUNT = Symbol("recount");

/** Reads a transcript. Its first records wait until it is known whose they are. */
export function claudeSession(log: TurnLog, ref: SessionRef | undefined): SessionReader {
  const turns = new ClaudeTurns(log);
  const repeats = new Repeats();
  const requests = new Requests();
  const isInherited = ref && inheritedFinder(ref.path);
  const fileName = ref && basename(ref.path).replace(/\.jsonl.*/, "");
  let head: Json[] | undefined = [];
  let isSubagentFile = false;
  let origins: Set<string> | undefined;
  let totals = new Map<string, ModelTotal>();
  const copiedRequests = new Set<string>();

  const isOfMainFile = ({ isSidechain, sessionId }: Json): boolean =>
    isSidechain !== true || (fileName !== undefined && sessionId === fileName);
  /** A side chain that comes before the first prompt. */
  const isWarmUp = (record: Json): boolean => record.isSidechain === true && (!record.agentId || isOfMainFile(record));

  /** A subagent's own file states its parent's session, whose runs it must not cut into. */
  function noteSession(record: Json): void {
    const sessionId = text(record.sessionId);
    const agentId = isSubagentFile ? text(record.agentId) : undefined;
    if (sessionId) log.about.sessionId ??= agentId ? `${sessionId}.agent-${agentId}` : sessionId;
    log.about.cwd = text(record.cwd) ?? log.about.cwd;
    if (record.entrypoint) log.about.interactive = INTERACTIVE_ENTRYPOINTS.has(record.entrypoint);
    log.about.branch = text(record.gitBranch) ?? log.about.branch;
  }

  function readCosts(record: Json): void {
    const before = totals;
    totals = modelTotals(record.modelUsage);
    for (const [model, total] of totals) log.cost(model, totalSince(total, before.get(model)));
  }

  function read(record: Json): void {
    if (record.type === "cost-state") readCosts(record);
    log.at = time(record.timestamp);
    if (isMessage(record)) noteSession(record);
    if (record.isSidechain === true && !isSubagentFile) turns.calls.read(record, true);
    else turns.read(record);
    const found = record.type === RECOUNT ? requests.read(object(record.reply), true) : requests.read(record);
    for (const request of found) if (!copiedRequests.has(request.key)) log.spend(request);
  }

  function take(records: Json[]): void {
    for (const record of records) {
      if (!head) read(record);
      else if (head.push(record) >= HEAD_RECORDS) readHead(head, false);
    }
  }

  /** With `isAll`, no more records are to be had for now. */
  function readHead(records: Json[], isAll: boolean): void {
    const messages = records.filter(isMessage);
    isSubagentFile = messages.length > 0 && !messages.some(isOfMainFile);
    origins ??= ref && !isSubagentFile ? repliesOfOrigins(ref.path, messages[0]) : new Set();
    const own = ownSession(records, fileName);
    const copies = records.splice(0, copiedCount(records, own, origins));
    for (const { key } of copies.flatMap((copy) => requests.read(copy))) copiedRequests.add(key);
    log.copied += copies.filter(isMessage).length;
    if (copies.length > 0 && (!isAll || !records.some(isMessage))) return;
    head = undefined;
    log.about.sessionId = own;
    for (const record of records) read(record);
  }

  return {
    read(record) {
      if (!READ_TYPES.has(record.type)) return;
      if (isInherited?.(record)) return void log.copied++;
      const fresh = repeats.take(record);
      const isRecount = !fresh.includes(record) && object(record.message).id;
      take(isRecount ? [...fresh, { type: RECOUNT, timestamp: record.timestamp, reply: record }] : fresh);
    },
    caughtUp() {
      take(repeats.release());
      if (head?.some((record) => isMessage(record) && !isWarmUp(record))) readHead(head, true);
    },
    end() {
      take(repeats.release());
      if (head) readHead(head, true);
      turns.calls.flush();
    },
  };
}
