import { homedir } from "node:os";
import { join } from "node:path";
import { isObject, type Json, text } from "../../capture/json.ts";
import { unlessAmong } from "../../capture/record-types.ts";
import { firstRecord, namesIn } from "../../capture/sessions/json-lines.ts";
import type { SessionRef, SessionStore, Subagent } from "../../capture/sessions/store.ts";
import { codexRollout, isBareHeader } from "./rollout.ts";
import { findThread, foldersNear, isUnspawned, parentThread } from "./threads.ts";

const ROLLOUT = /[\\/]rollout-[^\\/]*\.jsonl(?:\.zst)?$/;
const ENVELOPES = new Set<unknown>(["session_meta", "response_item", "event_msg", "turn_context"]);

const unknownItem = unlessAmong(`
  message agent_message reasoning function_call function_call_output custom_tool_call custom_tool_call_output
  local_shell_call web_search_call tool_search_call tool_search_output image_generation_call additional_tools
  ghost_snapshot compaction`);

const unknownEvent = unlessAmong(`
  task_started task_complete turn_aborted token_count item_started item_completed user_message agent_message
  agent_reasoning agent_reasoning_raw_content exec_command_end patch_apply_end mcp_tool_call_end web_search_end error
  collab_agent_spawn_end collab_waiting_end collab_close_end collab_agent_interaction_end context_compacted
  thread_settings_applied thread_name_updated thread_rolled_back entered_review_mode exited_review_mode`);

const unknownRole = unlessAmong("user assistant developer system");

const unknownEnvelope = unlessAmong(`
  session_meta turn_context world_state compacted token_usage_record inter_agent_communication_metadata`);

function unknownType(record: Json): string | undefined {
  if (isBareHeader(record) || record.record_type) return undefined;
  if (!isObject(record.payload)) return unknownItem(record.type);
  const inner = record.type === "response_item" ? unknownItem : record.type === "event_msg" && unknownEvent;
  if (!inner) return unknownEnvelope(record.type);
  const type = record.payload.type === "message" ? unknownRole(record.payload.role) : inner(record.payload.type);
  return type && `${record.type}/${type}`;
}

/** A rollout's header never changes, and is long. */
const headers = new Map<string, Thread>();

interface Thread {
  id?: string;
  parent?: string;
  hasNoCall?: boolean;
}

function threadIn(path: string): Thread {
  const meta = headers.has(path) ? undefined : firstRecord(path)?.payload;
  if (isObject(meta))
    headers.set(path, { id: text(meta.id), parent: parentThread(meta), hasNoCall: isUnspawned(meta) });
  return headers.get(path) ?? {};
}

/** One that did not begin near its parent's first day, or near `at`, is looked for by its id. */
function subagents({ path }: SessionRef, _sessionId: string, wanted: string[], at?: number): Subagent[] {
  const own = threadIn(path).id;
  const beside = foldersNear(path, at)
    .flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))
    .filter((other) => own && ROLLOUT.test(other) && threadIn(other).parent === own);
  return [
    ...beside.map((other) => ({ ref: { path: other }, ...threadIn(other) })),
    ...wanted.flatMap((id) => {
      const other = findThread(path, id);
      return other && other !== path ? [{ ref: { path: other }, id }] : [];
    }),
  ];
}

/** `~/.codex/sessions/YYYY/MM/DD/rollout-*.jsonl`, which Codex may compress once it is old, or move to `archived_sessions`. */
export const codexSessions: SessionStore = {
  name: "codex-rollout",
  recognises: (record) => (ENVELOPES.has(record.type) && isObject(record.payload)) || isBareHeader(record),
  unknownType,
  create: codexRollout,
  roots: (env) =>
    ["sessions", "archived_sessions"].map((name) =>
      join(env.CODEX_HOME || join(env.HOME || homedir(), ".codex"), name),
    ),
  depth: 3,
  files: ROLLOUT,
  isSubagent: (path) => threadIn(path).parent !== undefined,
  parentOf(path) {
    const { parent } = threadIn(path);
    return parent && findThread(path, parent);
  },
  subagents,
};
