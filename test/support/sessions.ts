import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import Database from "libsql";
import { afterAll } from "vitest";
import { SessionFollower } from "../../lib/agents/follow.ts";
import { agentNamed } from "../../lib/agents/registry.ts";
import { jsonLines } from "./agents.ts";
import { tempFolder } from "./folders.ts";
import { START } from "./records.ts";

/** Session files as agents write them, with only the fields that matter. */

export const at = (seconds) => new Date(START + seconds * 1000).toISOString();

/** Makes folders that last as long as the test file. */
export function useFolders() {
  const folders = [];
  afterAll(() => {
    for (const folder of folders) folder.remove();
  });
  return () => {
    const folder = tempFolder();
    folders.push(folder);
    return { path: folder.path, append: (name, records) => append(join(folder.path, name), records) };
  };
}

export function append(path, records) {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, Array.isArray(records) ? jsonLines(records) : records);
  return path;
}

export const follow = (agent, path, more = {}) =>
  new SessionFollower(agentNamed(agent), { path, id: more.id }, more.from);

/** Events in a word each, less prose and usage: `(`, `parent>call`, `call:ok`, `status?)`. */
export const story = (events) =>
  [...events]
    .flatMap((event) => {
      const call = `${event.parentCallId ? `${event.parentCallId}>` : ""}${event.callId}`;
      const words = {
        run_start: `(${event.runId}`,
        tool_start: call,
        tool_call: `${call}:${event.ok}`,
        engine_error: "error",
        run_end: `${event.status}${event.inferred ? "?" : ""})`,
      };
      return words[event.type] ?? [];
    })
    .join(" ");

export const codexRow = {
  meta: (id, fields = {}) => ["session_meta", { id, cwd: "/w", ...fields }],
  begin: (turn_id) => ["event_msg", { type: "task_started", turn_id }],
  model: (model) => ["turn_context", { model }],
  prompt: (text) => ["response_item", { type: "message", role: "user", content: [{ type: "input_text", text }] }],
  call: (call_id, name = "exec_command") => [
    "response_item",
    { type: "function_call", call_id, name, arguments: "{}" },
  ],
  cell: (call_id, ...commands) => [
    "response_item",
    {
      type: "custom_tool_call",
      call_id,
      name: "exec",
      input: commands.map((cmd) => `await tools.exec_command(${JSON.stringify({ cmd })});`).join("\n") || "text(1)",
    },
  ],
  output: (call_id, output = "Script completed\nOutput:\n") => [
    "response_item",
    { type: "function_call_output", call_id, output },
  ],
  item: (item) => ["event_msg", { type: "item_completed", item }],
  ran: (id, command, exit_code) =>
    codexRow.item({ type: "CommandExecution", id, command: ["bash", "-lc", command], exit_code }),
  spawned: (id, agent_thread_id) => codexRow.item({ type: "SubAgentActivity", id, kind: "started", agent_thread_id }),
  tokens: (total_token_usage, last_token_usage) => [
    "event_msg",
    { type: "token_count", info: { total_token_usage, last_token_usage } },
  ],
  end: (fields = {}) => ["event_msg", { type: "task_complete", last_agent_message: "Done", ...fields }],
};

export const piSession = (messages, header = {}) => [
  { type: "session", id: "p1", cwd: "/w", timestamp: at(0), ...header },
  ...messages.map((message, index) => ({ type: "message", id: `m${index}`, timestamp: at(index), message })),
];

export const piRow = {
  prompt: (content, fields = {}) => ({ role: "user", content, ...fields }),
  call: (id) => ({ role: "assistant", content: [{ type: "toolCall", id, name: "bash" }], stopReason: "toolUse" }),
  output: (toolCallId, isError = false) => ({ role: "toolResult", toolCallId, content: "out", isError }),
  say: (text, fields = {}) => ({ role: "assistant", content: [{ type: "text", text }], stopReason: "stop", ...fields }),
  fail: (errorMessage) => ({ role: "assistant", content: [], stopReason: "error", errorMessage }),
};

export const geminiRow = {
  header: (sessionId = "g1") => ({ sessionId, projectHash: "h", startTime: at(0) }),
  prompt: (id, text) => ({ id, type: "user", timestamp: at(0), content: [{ text }] }),
  reply: (id, content, ...toolCalls) => ({
    ...{ id, type: "gemini", timestamp: at(1), content, toolCalls, model: "gemini-2.5-pro" },
    tokens: { input: 100, cached: 40, output: 7, thoughts: 3 },
  }),
  call: (id, output, fields = {}) => ({
    ...{
      id,
      name: "run_shell_command",
      args: { command: "ls" },
      status: output === undefined ? "scheduled" : "success",
    },
    result: output === undefined ? undefined : [{ functionResponse: { response: { output } } }],
    ...fields,
  }),
};

export const opencodeRow = {
  prompt: (id, text, seconds = 0) => ({
    info: { id, role: "user", time: { created: START + seconds * 1000 } },
    parts: [{ id: `${id}.0`, type: "text", text }],
  }),
  /** It is complete once it has a `finish` or an `error`. */
  reply: (id, seconds, parts, fields = {}) => ({
    info: {
      ...{
        id,
        role: "assistant",
        modelID: "m",
        cost: 0.5,
        tokens: { input: 60, output: 7, reasoning: 3, cache: { read: 40 } },
      },
      time: {
        created: START + seconds * 1000,
        completed: fields.finish || fields.error ? START + seconds * 1000 + 900 : undefined,
      },
      ...fields,
    },
    parts: parts.map((part, index) => ({
      id: `${id}.${index}`,
      ...(typeof part === "string" ? { type: "text", text: part } : part),
    })),
  }),
  call: (callID, status, metadata = {}) => ({
    type: "tool",
    tool: "bash",
    callID,
    state: { status, input: {}, output: "out", metadata },
  }),
};

/** OpenCode's database, held open as OpenCode holds it, so that new rows are in the write-ahead log. */
export function opencodeDatabase(folder) {
  mkdirSync(folder, { recursive: true });
  const path = join(folder, "opencode.db");
  const database = new Database(path);
  database.exec(`
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, data);`);
  const put = (table, ...values) =>
    database.prepare(`REPLACE INTO ${table} VALUES (${values.map(() => "?")})`).run(values);
  return {
    path,
    close: () => database.close(),
    write(sessionId, messages, parentId = null) {
      for (const {
        info: { id, ...info },
        parts,
      } of messages) {
        put("message", id, sessionId, info.time.created, Date.now(), JSON.stringify(info));
        for (const { id: partId, ...part } of parts) put("part", partId, id, JSON.stringify(part));
      }
      put("session", sessionId, parentId, "/w", START, Date.now());
    },
  };
}

export const copilotEvents = (rows) =>
  rows.map(([type, data = {}, more], index) => ({ type, data, id: `e${index}`, timestamp: at(index / 10), ...more }));

export const copilotRow = {
  start: ["session.start", { sessionId: "cp1", copilotVersion: "1", context: { cwd: "/w" } }],
  prompt: (content, fields = {}) => ["user.message", { content, ...fields }],
  /** One request to the model, with the rows of the calls that it asks for. */
  request: (content, ...calls) => [
    ["assistant.turn_start"],
    [
      "session.usage_record",
      { usage: { model: "m", inputTokens: 100, cacheReadTokens: 40, outputTokens: 10, cost: 1 } },
    ],
    ["assistant.message", { content, toolRequests: calls.map(() => ({})) }],
    ...calls,
    ["assistant.turn_end"],
  ],
  call: (toolCallId, fields = {}) => [
    "tool.execution_start",
    { toolCallId, toolName: "bash", arguments: { command: "ls" }, ...fields },
  ],
  output: (toolCallId, exitCode, fields = {}) => [
    "tool.execution_complete",
    { toolCallId, success: true, shellExecution: { exitCode }, result: { content: "out" }, ...fields },
  ],
};

export const qwenRecords = (rows, fields = {}) =>
  rows.map((row, index) => ({
    uuid: `q${index}`,
    parentUuid: null,
    sessionId: "qw1",
    timestamp: at(index),
    cwd: "/w",
    ...fields,
    ...row,
  }));

export const qwenRow = {
  prompt: (text, fields = {}) => ({ type: "user", message: { parts: [{ text }] }, ...fields }),
  say: (text) => ({ type: "assistant", message: { parts: [{ text }] }, usageMetadata: { promptTokenCount: 100 } }),
  call: (id, name = "run_shell_command", args = { command: "ls" }) => ({
    type: "assistant",
    message: { parts: [{ functionCall: { id, name, args } }] },
  }),
  output: (id, response = { output: "out" }, toolCallResult = {}) => ({
    type: "tool_result",
    message: { parts: [{ functionResponse: { id, response } }] },
    toolCallResult,
  }),
  event: (name, fields) => ({
    type: "system",
    subtype: "ui_telemetry",
    systemPayload: { uiEvent: { "event.name": `qwen-code.${name}`, ...fields } },
  }),
};
