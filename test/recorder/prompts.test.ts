import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { WebSocketServer } from "ws";
import { describeWait } from "../../lib/agents/claude/hooks-text.ts";
import { opencodePlugin } from "../../lib/agents/opencode/plugin.ts";
import { stopCommand } from "../../recorder/control/stop.ts";
import { agentsUnder } from "../../recorder/system/agents.ts";
import { isPidInUse, readProcesses } from "../../recorder/system/processes.ts";
import { pretendAgents } from "../support/pretend-agents.ts";
import { claude, rollout } from "../support/records.ts";
import { append, codexRow, geminiRow, opencodeDatabase, opencodeRow } from "../support/sessions.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { datedNow, useWatchers } from "../support/watching.ts";

const stack = useStack();
const newWatcher = useWatchers(stack);

function newUser(id: string) {
  const user = newWatcher();
  const row = (type, index = 0) => until(async () => (await user.rows(id, type))[index], type);
  return {
    ...{ ...user, row },
    async control(action: string, waitSeq?: number) {
      const path = `${user.session(id).path}/controls`;
      const { runId } = await row("run_start");
      const sent = await stack.api.ok("POST", path, { action, runId, waitSeq });
      const state = async () => (await stack.api.ok("GET", `${path}/${sent.id}`)).state;
      return until(async () => (await state()) !== "sent").then(state);
    },
  };
}

describe("Claude Code under watch", () => {
  it("waits while its status file says so, and names the open call", async () => {
    const user = newUser("s1");
    const agent = pretendAgents(user);
    await user.watch();
    const lines = [agent.claudeWrites(claude.prompt("Go"), claude.call("c1")), agent.status("waiting")];
    const program = agent.program("claude", ...lines, agent.awaits("yes"), agent.status("busy"), agent.awaits("end"));
    const child = spawn(program, { env: { ...agent.env, PATH: process.env.PATH }, stdio: "ignore" });
    onTestFinished(() => void child.kill("SIGKILL"));

    expect((await user.row("waiting")).detail).toMatch(/^Claude needs permission to use Bash: /);
    agent.go("yes");
    expect(await user.row("resumed")).toMatchObject({ from: "waiting" });
    expect(await user.rows("s1", "waiting")).toHaveLength(1);
  });

  it("names every call that a prompt could be about, and none for another kind of wait", () => {
    const calls = ["ls", "rm a"].map((command) => ({ tool: "Bash", args: { command } }));
    expect(describeWait(calls)).toBe("Claude needs permission to use one of:\nBash: ls\nBash: rm a");
    expect(describeWait(calls, "a dialog")).toBe("Claude is waiting: a dialog");
  });
});

describe("Codex under watch", () => {
  const WAITING = { type: "active", activeFlags: ["waitingOnApproval"] };

  /** A daemon in which the subagent `t2` of the thread `t1` waits. `replies` outrank its own. */
  async function startDaemon(home: string, request: object, replies = {}) {
    const received = [];
    const statuses = { t1: { type: "active", activeFlags: [] }, t2: WAITING };
    const http = createServer();
    const sockets = new WebSocketServer({ server: http });
    const tell = (message) => [...sockets.clients].map((socket) => socket.send(JSON.stringify(message)));
    const setStatus = (threadId, status) => {
      statuses[threadId] = status;
      tell({ method: "thread/status/changed", params: { threadId, status } });
    };
    const handlers = {
      "thread/loaded/list": () => ({ data: ["t1", "t2"] }),
      "thread/read": ({ threadId }) => ({
        thread: { status: statuses[threadId], parentThreadId: threadId === "t2" ? "t1" : null },
      }),
      "thread/resume": () => tell({ id: 0, ...request }),
      "thread/turns/list": () => ({ data: [{ id: "r1", status: "inProgress" }] }),
      "turn/interrupt": ({ threadId }) => setStatus(threadId, { type: "idle" }),
      ...replies,
    };
    sockets.on("connection", (socket) =>
      socket.on("message", (data) => {
        const message = JSON.parse(String(data));
        const { id, method, params } = message;
        received.push(message);
        if (method && id) socket.send(JSON.stringify({ id, result: handlers[method]?.(params) ?? {} }));
      }),
    );
    const folder = join(home, ".codex/app-server-control");
    mkdirSync(folder, { recursive: true });
    await once(http.listen(join(folder, "app-server-control.sock")), "listening");
    onTestFinished(() => void http.close());
    return { received, setStatus, sent: (name) => received.filter(({ method }) => method === name) };
  }

  const beginTurn = (home: string) =>
    append(
      join(home, ".codex/sessions/2026/01/01/rollout-t1.jsonl"),
      datedNow(rollout([codexRow.meta("t1"), codexRow.begin("r1"), codexRow.prompt("Go"), codexRow.call("c1")])),
    );
  const command = { method: "item/commandExecution/requestApproval", params: { threadId: "t2", command: "rm a" } };

  it("reports a subagent's prompt, takes no control unless opted in, and leaves when it is answered", async () => {
    const user = newUser("t1");
    const daemon = await startDaemon(user.home, command);
    await user.watch();
    beginTurn(user.home);
    const { detail, seq } = await user.row("waiting");
    expect(detail).toBe("Codex needs permission to run: rm a");
    await expect(user.control("allow", seq)).rejects.toThrow("not_controllable");
    daemon.setStatus("t2", { type: "idle" });
    await user.row("resumed");
    expect([...daemon.sent("thread/resume"), ...daemon.sent("thread/unsubscribe")]).toMatchObject(
      Array(2).fill({ params: { threadId: "t2" } }),
    );
  });

  it.each([
    ["allow", command, "taken", [{ id: 0, result: { decision: "accept" } }]],
    ["deny", command, "taken", [{ id: 0, result: { decision: "decline" } }]],
    ["allow", { ...command, method: "item/tool/requestUserInput" }, "refused", []],
  ])("passes on %s only to a yes-or-no prompt", async (action, request, state, answers) => {
    const user = newUser("t1");
    const { received } = await startDaemon(user.home, request);
    await user.watch(["--allow-control"]);
    beginTurn(user.home);
    expect(await user.control(action, (await user.row("waiting")).seq)).toBe(state);
    expect(received.filter(({ result }) => result)).toEqual(answers);
  });

  it("stops a turn and its subagent's through the daemon", async () => {
    const user = newUser("t1");
    const { sent } = await startDaemon(user.home, command);
    await user.watch(["--allow-control"]);
    beginTurn(user.home);
    await user.row("waiting");
    expect(await user.control("stop")).toBe("taken");
    expect(await user.row("run_end")).toMatchObject({ status: "cancelled" });
    expect(sent("turn/interrupt").map(({ params }) => params.threadId)).toEqual(["t1", "t2"]);
  });

  it("goes on recording when the daemon is not as expected, and says so", async () => {
    const user = newUser("t1");
    await startDaemon(user.home, command, { "thread/loaded/list": () => ({ threads: [] }) });
    const { output } = await user.watch();
    const path = beginTurn(user.home);
    await until(() => output.stderr.includes("Codex's server is not as expected (thread/loaded/list gave no list)"));
    expect(existsSync(join(user.home, "watch/servers/codex.json"))).toBe(true);
    append(path, datedNow(rollout([codexRow.end()])));
    expect(await user.row("run_end")).toMatchObject({ status: "succeeded" });
  });

  it("does not count the daemon, or what runs below it, as part of the process that started it", async () => {
    const agent = pretendAgents(newWatcher());
    const others = `sleep 600 & echo $$ $! > "$HOME/pids"`;
    const daemon = agent.program("codex", others, "wait");
    const first = spawn(agent.program("codex", `${daemon} app-server --listen unix:// &`, agent.awaits("end")), {
      env: { ...agent.env, PATH: process.env.PATH, RUNFEED_RUN: daemon },
      stdio: "ignore",
    });
    const pids = (await agent.line("pids")).split(" ").map(Number);
    onTestFinished(() => void process.kill(pids[1]));
    expect(agentsUnder(readProcesses(), first.pid)).toMatchObject([{ processes: [{ pid: first.pid }] }]);
    await Promise.all([stopCommand(first.pid, false, ["RUNFEED_RUN", daemon]), once(first, "exit")]);
    expect(pids.map(isPidInUse)).toEqual([true, true]);
  });
});

it("reports what Gemini CLI's hook notes, until the call has its result", async () => {
  const user = newUser("g1");
  await user.watch();
  const reply = (output?) => geminiRow.reply("m2", "", geminiRow.call("c1", output));
  const path = join(user.home, ".gemini/tmp/app/chats/session-g1.jsonl");
  append(path, [geminiRow.header(), ...datedNow([geminiRow.prompt("m1", "Go"), reply()])]);
  const payload = { session_id: "g1", hook_event_name: "Notification", notification_type: "ToolPermission" };
  const input = JSON.stringify({ ...payload, details: { command: "ls" } });
  expect(await user.run(["hooks", "gemini-cli"], { input })).toMatchObject({ stdout: "", stderr: "" });
  expect((await user.row("waiting")).detail).toBe("Gemini CLI needs permission to run: ls");
  append(path, datedNow([reply("a.txt")]));
  await user.row("resumed");
  expect(await user.rows("g1", "waiting")).toHaveLength(1);
});

it("reports and answers the prompts of OpenCode's subagents through its plugin", async () => {
  const user = newUser("o1");
  const source = opencodePlugin.source({ folder: join(user.home, "questions/opencode"), allowControl: true });
  const { Runfeed } = await import(user.file(source, "plugin.mjs"));
  const answers = [];
  const client = {
    session: { get: async ({ path }) => ({ data: { parentID: path.id === "child" ? "o1" : undefined } }) },
    // The keyboard was first for the second.
    postSessionIdPermissionsPermissionId: async (answer) => ({ error: answers.push(answer) > 1 ? "404" : undefined }),
  };
  const { event } = await Runfeed({ client });
  const emit = (type, properties) => event({ event: { type, properties: { sessionID: "child", ...properties } } });
  await user.watch(["--allow-control"]);
  const database = opencodeDatabase(join(user.home, ".local/share/opencode"));
  onTestFinished(database.close);
  const prompt = opencodeRow.prompt("m1", "Go");
  prompt.info.time.created = Date.now();
  database.write("o1", [prompt]);

  for (const id of ["p1", "p2"]) await emit("permission.asked", { id, permission: "bash", patterns: [`rm ${id}`] });
  const first = await user.row("waiting");
  expect([first.detail, await user.control("allow", first.seq)]).toEqual([
    "OpenCode needs permission to use bash: rm p1",
    "taken",
  ]);
  await emit("permission.replied", { requestID: "p1" });
  expect(await user.control("deny", (await user.row("waiting", 1)).seq)).toBe("too_late");
  expect(answers).toEqual([
    { path: { id: "child", permissionID: "p1" }, body: { response: "once" } },
    { path: { id: "child", permissionID: "p2" }, body: { response: "reject" } },
  ]);
});
