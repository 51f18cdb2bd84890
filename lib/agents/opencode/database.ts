import { homedir } from "node:os";
import { join } from "node:path";
import { type Json, object, objects, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import { parseRecord } from "../../capture/records.ts";
import { statIfThere } from "../../capture/sessions/json-lines.ts";
import { query, versionOf } from "../../capture/sessions/sqlite.ts";
import type { Env, Found, RecordSource, SessionRef, SessionStore } from "../../capture/sessions/store.ts";
import { STORE_FILE, storedSession, storedSessions, storedSubagent } from "./json-store.ts";
import { opencodeSession } from "./session.ts";
import { fromVersion2, type Message } from "./v2-messages.ts";

const unknownPart = unlessAmong(
  "text reasoning tool step-start step-finish snapshot patch file agent subtask retry compaction",
);

const changedSessions = (sessions: string, messages: string): string => `
  SELECT * FROM (
    SELECT id, max(time_updated, coalesce((
      SELECT time_updated FROM ${messages} WHERE session_id = ${sessions}.id ORDER BY time_created DESC LIMIT 1
    ), 0)) AS modifiedAt FROM ${sessions} WHERE parent_id IS NULL
  ) WHERE modifiedAt >= ?`;

/** One statement, so that a message and its parts are of one moment. */
const MESSAGES = `
  SELECT message.id, message.time_created AS createdAt, message.data, part.id AS partId, part.data AS part
  FROM message LEFT JOIN part ON part.message_id = message.id
  WHERE message.session_id = ? AND message.time_created >= ?
  ORDER BY message.time_created, message.id, part.id`;

const V2_MESSAGES = "SELECT id, type, seq, data FROM session_message WHERE session_id = ? AND seq >= ? ORDER BY seq";

const TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'";
const SESSION_TABLE = /^sessions?(?:_?v\d+)?$/;
/** OpenCode makes its file, and then its tables one by one. */
const MAKING_MS = 30_000;
/** Starts the id of the empty session that stands for an unknown table, so that the table is named to the user. */
const UNKNOWN_TABLE = "table ";

/** Gives a session's messages from a position on, and the position of the last complete reply among them. */
type MessageQuery = (path: string, id: string, from: number) => { messages: Message[]; from: number };

const dataOf = (json: unknown, id: unknown): Json => ({ ...object(parseRecord(text(json) ?? "")), id });

const version1Messages: MessageQuery = (path, id, from) => {
  const messages = new Map<unknown, Message>();
  let next = from;
  for (const row of query(path, MESSAGES, id, from)) {
    const message = messages.get(row.id) ?? { info: dataOf(row.data, row.id), parts: [] };
    messages.set(row.id, message);
    if (row.partId) message.parts.push(dataOf(row.part, row.partId));
    if (object(message.info.time).completed) next = Number(row.createdAt);
  }
  return { messages: [...messages.values()], from: next };
};

const version2Messages: MessageQuery = (path, id, from) => {
  const rows = query(path, V2_MESSAGES, id, from).map(({ id, type, seq, data }) => ({
    type,
    seq,
    data: dataOf(data, id),
  }));
  const complete = rows.findLast(({ type, data }) => type === "assistant" && object(data.time).completed);
  return { messages: rows.flatMap(({ type, data }) => fromVersion2(type, data)), from: Number(complete?.seq ?? from) };
};

/** An upgraded database has both. The first that has a session's id wins. */
const SCHEMAS = [
  { sessions: "session_v2", messages: "session_message", read: version2Messages },
  { sessions: "session", messages: "message", read: version1Messages },
];
type Schema = (typeof SCHEMAS)[number];

function tablesIn(path: string): { schemas: Schema[]; unknown: string[] } {
  const names = query(path, TABLES).map(({ name }) => String(name));
  return {
    schemas: SCHEMAS.filter(({ sessions, messages }) => names.includes(sessions) && names.includes(messages)),
    unknown: names.filter((name) => SESSION_TABLE.test(name) && !SCHEMAS.some(({ sessions }) => sessions === name)),
  };
}

function databaseSessions(path: string, since: number): Found[] {
  const { schemas, unknown } = tablesIn(path);
  const modifiedAt = Math.floor(statIfThere(path)?.mtimeMs ?? 0);
  if (schemas.length + unknown.length === 0 && Date.now() - modifiedAt >= MAKING_MS) {
    throw new Error("It has no table of sessions");
  }
  const rows = schemas
    .toReversed()
    .flatMap(({ sessions, messages }) => query(path, changedSessions(sessions, messages), since));
  const found = new Map(rows.map((row) => [String(row.id), Number(row.modifiedAt)]));
  for (const name of unknown) found.set(`${UNKNOWN_TABLE}${name}`, modifiedAt);
  return [...found].map(([id, modifiedAt]) => ({ path, id, modifiedAt }));
}

/** Gives a session as `opencode export` would, from its last complete reply on. */
function databaseSession({ path, id = "" }: SessionRef): RecordSource {
  let version: string | undefined;
  const positions = new Map<Schema, number>();

  function records(): Json[] {
    if (id.startsWith(UNKNOWN_TABLE)) return [{ info: { directory: null }, messages: [{ parts: [{ type: id }] }] }];
    for (const schema of tablesIn(path).schemas) {
      const [session] = query(path, `SELECT directory, time_created FROM ${schema.sessions} WHERE id = ?`, id);
      if (!session) continue;
      const { messages, from } = schema.read(path, id, positions.get(schema) ?? 0);
      positions.set(schema, from);
      return [{ info: { id, directory: session.directory, time: { created: session.time_created } }, messages }];
    }
    return [];
  }

  return {
    read() {
      const now = versionOf(path);
      if (!now || now === version) return [];
      const found = records();
      version = now;
      return found;
    },
  };
}

const dataFolder = (env: Env): string =>
  join(env.XDG_DATA_HOME || join(env.HOME || homedir(), ".local", "share"), "opencode");

/** `~/.local/share/opencode/opencode.db`, or the files under `storage` beside it. */
export const opencodeSessions: SessionStore = {
  name: "opencode-session",
  recognises: (record) => Array.isArray(record.messages) && "directory" in object(record.info),
  unknownType: (record) =>
    objects(record.messages)
      .flatMap(({ parts }) => objects(parts).map(({ type }) => unknownPart(type)))
      .find(Boolean),
  create: opencodeSession,
  roots(env) {
    const older = join(dataFolder(env), "storage", "session");
    return statIfThere(older) ? [dataFolder(env), older] : [dataFolder(env)];
  },
  depth: 1,
  files: new RegExp(String.raw`(?:^|/)opencode[\w.-]*\.db$|${STORE_FILE.source}`),
  sessionsIn: (path, since) => (STORE_FILE.test(path) ? storedSessions : databaseSessions)(path, since),
  subagents: (ref, _sessionId, wanted) =>
    ref.id
      ? wanted.map((id) => ({ ref: STORE_FILE.test(ref.path) ? storedSubagent(ref, id) : { path: ref.path, id }, id }))
      : [],
  open: (ref) => (STORE_FILE.test(ref.path) ? storedSession : databaseSession)(ref),
};
