import { join } from "node:path";
import type { Agent } from "../../lib/agents/agent.ts";
import { programNamed } from "../../lib/capture/agent-process.ts";

/** A made-up agent, whose files and hooks are like no real one's. */
export const acme: Agent = {
  name: "acme",
  title: "Acme",
  process: { program: programNamed("acme", "@acme/cli") },
  stream: { name: "acme-stream", recognises: () => false, unknownType: () => undefined },
  sessions: {
    name: "acme-session",
    roots: (env) => [join(env.HOME, ".acme")],
    depth: 0,
    files: /\.jsonl$/,
    recognises: ({ type }) => type === "acme_session",
    unknownType: () => undefined,
    create: (log) => ({
      read({ type, id, time, text, args, exit }) {
        log.at = time;
        if (type === "acme_session") log.about.sessionId = id;
        if (type === "prompt") log.open(id);
        if (type === "prompt") log.add({ type: "command", content: text });
        if (type === "call") log.add({ type: "tool_start", callId: id, tool: "shell", args });
        if (type === "result") log.add({ type: "tool_call", callId: id, ok: exit === 0 });
        if (type === "answer") log.finish({ status: "succeeded", detail: text });
      },
    }),
  },
  hooks: {
    name: "acme",
    settingsFiles: (env) => [join(env.HOME, ".acme", "settings.json")],
    entry: (command, seconds) => ({ command, timeoutMs: seconds * 1000 }),
    events: () => ({
      wanted: [
        { name: "Begin", role: "prompt" },
        { name: "Ask", role: "question" },
      ],
    }),
    expects: "on and chat",
    read: ({ on, chat, file, text, command }) => ({
      ...{ sessionId: chat, transcript: file },
      ...(on === "Begin"
        ? { type: "prompt", text, isTyped: true }
        : { type: "question", asked: { detail: `Acme wants to run ${command}`, tool: "shell", args: command } }),
    }),
    answers: { canWait: ({ on }) => on === "Ask", reply: ({ action }) => ({ ok: action === "allow" }) },
  },
};
