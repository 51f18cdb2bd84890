import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { spokenText } from "../../capture/content.ts";
import { isObject, text, time } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import { parseRecord } from "../../capture/records.ts";
import { firstRecord, namesIn, statIfThere } from "../../capture/sessions/json-lines.ts";
import type { RecordSource, SessionStore, Subagent } from "../../capture/sessions/store.ts";
import { geminiSession } from "./session.ts";

/** What marks the header, and the records that change earlier ones. */
const UNTYPED = ["projectHash", "$set", "$patch", "$rewindTo"];
const unknownType = unlessAmong("user gemini info warning error");

/** Older versions write the whole session again after each message. */
function wholeFile(path: string): RecordSource {
  let version: string | undefined;
  return {
    read() {
      const stats = statIfThere(path);
      if (!stats || version === `${stats.size} ${stats.mtimeMs}`) return [];
      version = `${stats.size} ${stats.mtimeMs}`;
      return [parseRecord(readFileSync(path, "utf8"))].filter(isObject);
    },
  };
}

function projectFolder(path: string): string | undefined {
  const marker = join(dirname(path), "..", ".project_root");
  return statIfThere(marker)?.isFile() ? readFileSync(marker, "utf8").trim() : undefined;
}

/** The start of a subagent's file never changes, and a live session is asked for its subagents many times a second. */
const described = new Map<string, Subagent>();

function describeSubagent(path: string): Subagent[] {
  const first = described.has(path) ? undefined : firstRecord(path, ({ type }) => type === "user");
  if (first) {
    const id = text(basename(path, ".jsonl"));
    described.set(path, { ref: { path }, id, prompt: spokenText(first), startedAt: time(first.timestamp) });
  }
  const subagent = described.get(path);
  return subagent ? [subagent] : [];
}

/** `~/.gemini/tmp/<project>/chats/session-*.jsonl`, with a folder of subagents for each session. */
export const geminiSessions: SessionStore = {
  name: "gemini-session",
  recognises: (record) => "sessionId" in record && "projectHash" in record,
  unknownType: (record) => (UNTYPED.some((key) => key in record) ? undefined : unknownType(record.type)),
  create(log, ref) {
    log.about.cwd = ref && projectFolder(ref.path);
    return geminiSession(log);
  },
  roots: (env) => [join(env.GEMINI_CLI_HOME || env.HOME || homedir(), ".gemini", "tmp")],
  depth: 2,
  files: /\/session-[^/]*\.jsonl?$|\/chats\/[^/]+\/[^/]+\.jsonl$/,
  isSubagent: (path) => basename(dirname(dirname(path))) === "chats",
  subagents({ path }, sessionId) {
    const folder = join(dirname(path), basename(sessionId));
    return namesIn(folder, true)
      .filter((name) => name.endsWith(".jsonl"))
      .flatMap((name) => describeSubagent(join(folder, name)));
  },
  open: ({ path }) => (path.endsWith(".json") ? wholeFile(path) : undefined),
};
