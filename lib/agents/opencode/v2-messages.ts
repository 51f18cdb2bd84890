import { type Json, object, objects } from "../../capture/json.ts";

export interface Message {
  info: Json;
  parts: Json[];
}

/** Notes to the model, changes of settings, and `!` commands. */
const IGNORED = new Set<unknown>([
  "system",
  "synthetic",
  "skill",
  "shell",
  "agent-switched",
  "model-switched",
  "location-switched",
]);

function toolPart({ id, name, time, state }: Json): Json {
  const { status, input, content, error, metadata, structured } = object(state);
  const { created, ran, completed } = object(time);
  const blocks = objects(content);
  const files = blocks.filter(({ type }) => type === "file");
  return {
    type: "tool",
    tool: name,
    callID: id,
    state: {
      status: status === "streaming" ? "pending" : status,
      input,
      output: error ? undefined : blocks.filter(({ type }) => type !== "file"),
      attachments: files.map(({ mime, uri, data }) => ({ mime, url: uri ?? data })),
      error: object(error).message,
      metadata: { ...object(structured), ...object(metadata) },
      time: { start: ran ?? created, end: completed },
    },
  };
}

function errorOf(error: unknown): Json {
  const { type, message, status } = object(error);
  return { name: type === "aborted" ? "MessageAbortedError" : type, data: { message, statusCode: status } };
}

/** A row of OpenCode 2's `session_message` table, in the shape of version 1's messages. */
export function fromVersion2(type: unknown, { content, text, model, error, ...data }: Json): Message[] {
  if (IGNORED.has(type)) return [];
  if (type === "user") return [{ info: { ...data, role: type }, parts: [{ type: "text", text }] }];
  if (type === "idle") return [{ info: { ...data, role: type }, parts: [] }];
  // As a part of an unknown type, it is counted and named.
  if (type !== "assistant" && type !== "compaction") return [{ info: data, parts: [{ type: `message/${type}` }] }];
  if (type === "compaction" && !data.tokens) return [];
  const { id: modelID, providerID } = object(model);
  const info = { ...data, role: "assistant", summary: type === "compaction", modelID, providerID };
  const parts = objects(content).map((part, index) => ({
    ...(part.type === "tool" ? toolPart(part) : part),
    id: `${data.id}.${index}`,
  }));
  return [{ info: error ? { ...info, error: errorOf(error), mayRetry: true } : info, parts }];
}
