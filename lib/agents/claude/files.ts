import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { spokenText } from "../../capture/content.ts";
import { type Json, object, parseJson, text, time } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import { firstRecord, namesIn, statIfThere } from "../../capture/sessions/json-lines.ts";
import type { SessionStore, Subagent } from "../../capture/sessions/store.ts";
import { isMessage } from "./messages.ts";
import { isAside, parentOf, SUBAGENT_FILE } from "./parent.ts";
import { claudeFolder } from "./process.ts";
import { claudeSession } from "./session.ts";

const WORKFLOW_FILE = /[\\/]subagents[\\/]workflows[\\/]([^\\/]+)[\\/][^\\/]+$/;
const BOOKKEEPING = new Set<unknown>(["file-history-snapshot", "permission-mode", "queue-operation"]);

const unknownType = unlessAmong(`
  user assistant system attachment progress summary cost-state call-started queue-operation last-prompt mode
  permission-mode file-history-snapshot file-history-delta attribution-snapshot content-replacement tools-used atis-latch
  api-request api-request-route api-request-shape api-request-blob
  ai-title custom-title tag agent-name agent-color agent-setting pr-link worktree-state task-summary`);

const isTranscriptRecord = (record: Json): boolean =>
  BOOKKEEPING.has(record.type) ||
  "isSidechain" in record ||
  "parentUuid" in record ||
  (isMessage(record) && "sessionId" in record);

/** Another agent chains its records in the same way, around contents of its own. */
const isImitation = (record: Json): boolean => "parts" in object(record.message) || "systemPayload" in record;

/** The start of a subagent's file never changes, and a session may be asked for its subagents many times a second. */
const described = new Map<string, Subagent>();

function describe(path: string): Subagent[] {
  const known = described.get(path);
  if (known) return [known];
  const first = firstRecord(path, isMessage);
  if (!first) return [];
  const metaPath = path.replace(/\.jsonl$/, ".meta.json");
  const meta: Json = statIfThere(metaPath) ? object(parseJson(readFileSync(metaPath, "utf8"))) : {};
  const subagent: Subagent = {
    ref: { path },
    id: WORKFLOW_FILE.exec(path)?.[1] ?? text(first.agentId) ?? SUBAGENT_FILE.exec(path)?.[1],
    callId: text(meta.toolUseId),
    prompt: spokenText(object(first.message)),
    startedAt: time(first.timestamp),
    hasNoCall: isAside(path),
  };
  described.set(path, subagent);
  return [subagent];
}

/** `~/.claude/projects/<folder>/<session>.jsonl` */
export const claudeSessions: SessionStore = {
  name: "claude-transcript",
  recognises: (record) => isTranscriptRecord(record) && !isImitation(record),
  unknownType: (record) => unknownType(record.type),
  create: claudeSession,
  roots: (env) => [join(claudeFolder(env), "projects")],
  depth: 1,
  files: /\.jsonl$/,
  isSubagent: (path) => SUBAGENT_FILE.test(path),
  parentOf,
  subagents({ path }, sessionId, wanted) {
    const folders = new Set([basename(path, ".jsonl"), basename(sessionId)]);
    const own = [...folders].flatMap((name) => {
      const folder = join(dirname(path), name, "subagents");
      return namesIn(folder, true).map((file) => join(folder, file));
    });
    // Older versions keep them beside the session's own file.
    const beside = wanted.map((id) => join(dirname(path), `agent-${basename(id)}.jsonl`));
    return [...own, ...beside].filter((file) => SUBAGENT_FILE.test(file)).flatMap(describe);
  },
};
