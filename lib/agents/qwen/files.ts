import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { object, parseJson, text, time } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import { namesIn, statIfThere } from "../../capture/sessions/json-lines.ts";
import type { SessionStore, Subagent } from "../../capture/sessions/store.ts";
import { qwenSession } from "./session.ts";

const SUBAGENT_FILE = /[\\/]subagents[\\/][^\\/]+[\\/]agent-[^\\/]+\.jsonl$/;
const unknownType = unlessAmong("user assistant tool_result system");

/** The call that launched a subagent never changes, and a live session is asked for them many times a second. */
const described = new Map<string, Subagent>();

function describe(path: string): Subagent[] {
  const metaPath = path.replace(/\.jsonl$/, ".meta.json");
  const meta = described.has(path) || !statIfThere(metaPath) ? {} : object(parseJson(readFileSync(metaPath, "utf8")));
  if (meta.agentId)
    described.set(path, { ref: { path }, callId: text(meta.toolUseId), startedAt: time(meta.createdAt) });
  const subagent = described.get(path);
  return subagent ? [subagent] : [];
}

/** `~/.qwen/projects/<folder>/chats/<session>.jsonl`, with `subagents/<session>` beside `chats`. */
export const qwenSessions: SessionStore = {
  name: "qwen-session",
  recognises: (record) =>
    "sessionId" in record && "parentUuid" in record && ("parts" in object(record.message) || "systemPayload" in record),
  unknownType: (record) => unknownType(record.type),
  create: qwenSession,
  roots: (env) => [join(env.QWEN_RUNTIME_DIR || env.QWEN_HOME || join(env.HOME || homedir(), ".qwen"), "projects")],
  depth: 2,
  files: new RegExp(String.raw`/chats/[^/]+\.jsonl$|${SUBAGENT_FILE.source}`),
  isSubagent: (path) => SUBAGENT_FILE.test(path),
  parentOf: (path) => join(path, "..", "..", "..", "chats", `${basename(dirname(path))}.jsonl`),
  subagents({ path }, sessionId) {
    const folder = join(path, "..", "..", "subagents", basename(sessionId));
    return namesIn(folder)
      .map((name) => join(folder, name))
      .filter((file) => SUBAGENT_FILE.test(file))
      .flatMap(describe);
  },
};
