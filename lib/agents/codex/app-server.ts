import { homedir } from "node:os";
import { join } from "node:path";
import type { ToolEvent } from "../../capture/adapter.ts";
import type { AgentServer, OpenQuestion, RpcPeer, ServerClient } from "../../capture/hooks/prompts.ts";
import { type Json, object, objects, serialise, text } from "../../capture/json.ts";

const RUN_COMMAND = "item/commandExecution/requestApproval";
const CHANGE_FILES = "item/fileChange/requestApproval";
/** The patch can be within a quoted string. */
const PATCHED_FILE = /\*\*\* (?:\w+ File|Move to): (.+?)(?:\\+n|$)/gm;
const WAITS = new Set<unknown>(["waitingOnApproval", "waitingOnUserInput"]);
/** A waiting thread's request is replayed well within this. Past it, the wait is reported without its subject. */
const REPLAY_MS = 2_000;

interface Thread {
  status: "busy" | "waiting" | "idle";
  changedAt: number;
  parent?: string;
  isRead?: boolean;
  isSubscribed?: boolean;
}

interface ServerRequest {
  id: unknown;
  method: unknown;
  params: Json;
}

function statusOf(status: unknown): Thread["status"] {
  const { type, activeFlags } = object(status);
  if (!text(type)) throw new Error("a thread has no status");
  if (type !== "active") return "idle";
  return Array.isArray(activeFlags) && activeFlags.some((flag) => WAITS.has(flag)) ? "waiting" : "busy";
}

/** A request to edit does not name its files, and the patch is in a call that is still open. */
const patchedBy = (calls: ToolEvent[]): string =>
  calls.flatMap(({ args }) => [...serialise(args).matchAll(PATCHED_FILE)].map(([, path]) => path)).join(", ");

/** What a request of the server's asks a person, if it is for one. */
function askedIn({ method, params }: ServerRequest, calls: ToolEvent[]): string | undefined {
  const why = text(params.reason) ? ` (${params.reason})` : "";
  switch (method) {
    case RUN_COMMAND: {
      // `commandActions` is only a summary, and a person must see all that would run.
      const subject = text(params.command) ?? text(object(params.networkApprovalContext).host) ?? "a command";
      return `Codex needs permission to run: ${subject}${why}`;
    }
    case CHANGE_FILES:
      return `Codex needs permission to edit ${patchedBy(calls) || "files"}${why}`;
    case "item/permissions/requestApproval":
      return `Codex asks for more permissions${why}`;
    case "item/tool/requestUserInput":
      return ["Codex asks:", ...objects(params.questions).flatMap(({ question }) => text(question) ?? [])].join(" ");
    case "mcpServer/elicitation/request":
      return `Codex asks: ${text(params.message) ?? "a server needs an answer"}`;
    default:
      return undefined;
  }
}

/**
 * The server tells every client of each thread's status, and only its subscribers of what is asked. A subscriber keeps
 * a thread loaded and is sent all its output, so this client is one only while the thread waits.
 */
class AppServerClient implements ServerClient {
  readonly #threads = new Map<string, Thread>();
  readonly #requests = new Map<string, ServerRequest>();

  constructor(private readonly peer: RpcPeer) {}

  async start(): Promise<void> {
    await this.peer.request("initialize", { clientInfo: { name: "runfeed", version: "1" } });
    this.peer.send({ method: "initialized" });
    const { data } = await this.peer.request("thread/loaded/list", {});
    if (!Array.isArray(data)) throw new Error("thread/loaded/list gave no list");
    for (const threadId of data) {
      // It may have been closed since.
      const thread = await this.#read(threadId).catch(() => undefined);
      if (thread && !this.#threads.has(threadId)) await this.#setStatus(threadId, thread.status);
    }
  }

  async receive({ id, method, params: given }: Json): Promise<void> {
    const params = object(given);
    const threadId = String(params.threadId);
    if (method === "thread/status/changed") await this.#setStatus(threadId, params.status);
    else if (method === "thread/closed") this.#threads.delete(threadId);
    else if (method === "serverRequest/resolved") this.#requests.delete(JSON.stringify(params.requestId));
    else if (id !== undefined) this.#requests.set(JSON.stringify(id), { id, method, params });
  }

  session(id: string, calls: ToolEvent[] = []): ReturnType<ServerClient["session"]> {
    const family = this.#family(id);
    const questions = family.flatMap((threadId) => this.#questionsOf(threadId, calls));
    const status = this.#threads.get(id)?.status;
    return status && { status: questions.length > 0 ? "waiting" : status, questions };
  }

  async answer(key: string, action: "allow" | "deny"): Promise<boolean> {
    // The server replies in order, so after a round trip it has told of any earlier answer.
    await this.peer.request("thread/loaded/list", {});
    const request = this.#requests.get(key);
    if (request) this.peer.send({ id: request.id, result: { decision: action === "allow" ? "accept" : "decline" } });
    return request !== undefined;
  }

  async interrupt(id: string): Promise<string[]> {
    const family = this.#family(id);
    for (const threadId of family.filter((each) => this.#threads.get(each)?.status !== "idle")) {
      const newest = { threadId, limit: 1, sortDirection: "desc" };
      const [turn] = objects((await this.peer.request("thread/turns/list", newest)).data);
      if (turn?.status === "inProgress") await this.peer.request("turn/interrupt", { threadId, turnId: turn.id });
    }
    return family;
  }

  #family(id: string): string[] {
    const family = new Set([id]);
    for (const parent of family) {
      for (const [child, thread] of this.#threads) if (thread.parent === parent) family.add(child);
    }
    return [...family];
  }

  #questionsOf(threadId: string, calls: ToolEvent[]): OpenQuestion[] {
    const thread = this.#threads.get(threadId);
    if (thread?.status !== "waiting") return [];
    const questions = [...this.#requests].flatMap(([key, request]) => {
      const { method, params } = request;
      const detail = params.threadId === threadId && askedIn(request, calls);
      return detail ? { key, detail, isAnswerable: method === RUN_COMMAND || method === CHANGE_FILES } : [];
    });
    if (questions.length > 0 || Date.now() - thread.changedAt < REPLAY_MS) return questions;
    return [{ key: `${threadId} ${thread.changedAt}`, detail: "Codex needs an answer" }];
  }

  async #read(threadId: string): Promise<Json> {
    return object((await this.peer.request("thread/read", { threadId })).thread);
  }

  async #setStatus(threadId: string, stated: unknown): Promise<void> {
    const status = statusOf(stated);
    if (object(stated).type === "notLoaded") return void this.#threads.delete(threadId);
    const thread = Object.assign<Partial<Thread>, Thread>(this.#threads.get(threadId) ?? {}, {
      status,
      changedAt: Date.now(),
    });
    this.#threads.set(threadId, thread);
    if (status !== "waiting") {
      for (const [key, { params }] of this.#requests) if (params.threadId === threadId) this.#requests.delete(key);
    }
    const { isRead, isSubscribed = false } = thread;
    Object.assign(thread, { isRead: true, isSubscribed: status === "waiting" });
    // A thread that is closed meanwhile has no parent to tell of.
    if (!isRead) thread.parent = text((await this.#read(threadId).catch(() => undefined))?.parentThreadId);
    if (isSubscribed === (status === "waiting")) return;
    if (isSubscribed) await this.peer.request("thread/unsubscribe", { threadId });
    else if (thread.isSubscribed) await this.peer.request("thread/resume", { threadId, excludeTurns: true });
  }
}

export const codexServer: AgentServer = {
  socket: (env) =>
    join(env.CODEX_HOME || join(env.HOME || homedir(), ".codex"), "app-server-control", "app-server-control.sock"),
  client: (peer) => new AppServerClient(peer),
};
