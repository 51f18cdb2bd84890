import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Pane } from "../../recorder/routes/tmux/pane.ts";
import { ofType, useUsers } from "../support/agents.ts";
import { range } from "../support/events.ts";
import { startReceiver } from "../support/receiver.ts";
import { testRepository } from "../support/repository.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useUsers(stack);

/** A long-lived CLI that prints a call for each instruction, and an engine error when it is asked to. */
const CLI = `while printf 'agent> '; read -r line; do
  case "$line" in
    limit) echo "[error] You've hit your weekly limit" ;;
    *) printf '⚙ Bash {"command":"npm test"}\\n  ↳✓ got %s\\n' "$line"; sleep 0.5; echo '[10:42:07] Finished.' ;;
  esac
done`;

/** A tmux server of the test's own, with `script` running in the pane `work`. */
async function startPane(script, ready) {
  const user = newUser();
  const socket = join(user.home, "tmux");
  const tmux = (...args) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], { encoding: "utf8", cwd: user.home });
  tmux("new-session", "-d", "-s", "other", "cat");
  onTestFinished(() => tmux("kill-server"));
  tmux("new-session", "-d", "-s", "work", "sh", "-c", script);
  await until(() => tmux("capture-pane", "-p", "-t", "work").includes(ready));
  async function follow(...args) {
    const cli = user.start(["tmux", "work", "--socket", socket, ...user.target, ...args]);
    const type = args.includes("--send") ? "run_start" : "terminal";
    await until(async () => (await user.session.rows(type).catch(() => [])).length);
    return cli;
  }
  return { ...user, socket, tmux, follow };
}

describe("runfeed tmux", () => {
  it.each([
    [0, "succeeded"],
    [3, "failed"],
  ])("follows a pane to its last words and exit code %i, then lets it close", async (code, status) => {
    const { follow, tmux, session } = await startPane(`echo ready; read go; echo 最後 words; exit ${code}`, "ready");
    const { exited } = await follow();
    tmux("send-keys", "-t", "work", "Enter");
    expect((await exited).code).toBe(Math.min(code, 1));
    const rows = await session.rows();
    expect(ofType(rows, "terminal").at(-1).content).toBe("ready\n\n最後 words");
    expect(rows.at(-1)).toMatchObject({ status, detail: expect.stringContaining(`code ${code}`) });
    expect(tmux("list-sessions")).not.toContain("work");
  });

  it("records what the task that it sends changes in the pane's folder", async () => {
    const repo = testRepository({ "a.txt": "one\n" });
    const { follow, session } = await startPane(`cd ${repo.path}; echo ready; read task; echo $task >> a.txt`, "ready");
    await (await follow("--send", "two")).exited;
    const [{ changes }] = await session.rows("run_end");
    expect(changes).toMatchObject({ source: "git", files: [{ path: "a.txt", added: 1, removed: 0 }] });
  });

  // tmux loses the status of some of these exits until it is prompted to look again.
  it("reads the exit code of every pane", async () => {
    const { socket, tmux } = await startPane("echo ready; cat", "ready");
    for (const code of range(60)) {
      tmux("new-session", "-d", "-s", `job${code}`, "sh", "-c", `read go; exit ${code}`);
      const pane = await Pane.find(`job${code}`, socket);
      await pane.hold();
      tmux("send-keys", "-t", pane.id, "Enter");
      await expect.poll(() => pane.view(), { timeout: 10_000 }).toMatchObject({ dead: true, code });
    }
  });

  it("drives tasks through a long-lived CLI, typing each as it is", async () => {
    const { follow, tmux, session } = await startPane(CLI, "agent>");
    const task = "-C-c Enter; say 'agent> ' $(id) #{pane_id} é;";
    expect((await (await follow("--send", task, "--until", "^agent>$", "--label", "issue=7")).exited).code).toBe(0);
    const rows = await session.rows();
    expect(rows[0]).toMatchObject({ objective: task, labels: { issue: "7" } });
    expect(ofType(rows, "command")).toMatchObject([{ content: task }]);
    expect(ofType(rows, "tool_call")).toMatchObject([{ source: "pane", ok: true, result: `got ${task}` }]);
    expect(ofType(rows, "terminal").at(-1).content).toContain("Finished.");

    await (await follow("--send", "limit", "--until", "agent> $")).exited;
    expect((await session.page()).run).toMatchObject({
      status: "failed",
      toolCalls: { total: 0 },
      error: { class: "usage_limit" },
    });
    expect(tmux("show-options", "-pt", "work")).toBe("");
  });

  it("does not credit a run with what the pane showed before its instruction", async () => {
    const { follow, tmux, session } = await startPane(CLI, "agent>");
    tmux("send-keys", "-t", "work", "earlier", "Enter", "limit", "Enter");
    await until(() => tmux("capture-pane", "-p", "-t", "work").includes("weekly"));
    await (await follow("--send", "now", "--until", "^agent>$")).exited;
    expect(await session.rows("tool_call", "engine_error", "run_end")).toMatchObject([
      { result: "got now" },
      { status: "succeeded" },
    ]);
  });

  it("sees the calls of a task that is repeated word for word in one session", async () => {
    const { follow, session } = await startPane(CLI, "agent>");
    for (const _ of [1, 2]) await (await follow("--send", "again", "--until", "^agent>$")).exited;
    expect(new Set((await session.rows("tool_call")).map(({ runId }) => runId)).size).toBe(2);
  });

  it("reports a task back on its GitHub issue", async () => {
    const { follow, session } = await startPane(CLI, "agent>");
    const github = await startReceiver(({ method }, response) => response.end(method === "GET" ? "[]" : "{}"));
    onTestFinished(github.close);
    const destination = { kind: "github", token: "test-token", repos: ["acme/shop"], apiUrl: github.url };
    await stack.api.ok("POST", "/v1/subscriptions", { ...destination, instanceId: session.instanceId });
    await (await follow("--send", "Fix it", "--until", "^agent>$", "--label", "repo=acme/shop", "--label", "issue=7"))
      .exited;
    expect(await until(() => github.requests.find(({ method }) => method === "POST"))).toMatchObject({
      url: "/repos/acme/shop/issues/7/comments",
      body: expect.stringMatching(/succeeded/i),
    });
  });

  it("fails, and records no command, when the pane does not react", async () => {
    const { follow, session } = await startPane("stty -echo; echo ready; sleep 600", "ready");
    expect(await (await follow("--send", "hello")).exited).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("did not change"),
    });
    expect(await session.rows("command", "run_end")).toMatchObject([{ status: "failed" }]);
  });

  it.each([
    ["lost", ({ tmux }) => tmux("kill-pane", "-t", "work")],
    ["cancelled", (_pane, child) => child.kill("SIGINT")],
  ])("ends the run as %s when the pane or the follower is stopped", async (status, interrupt) => {
    const pane = await startPane(CLI, "agent>");
    const { child, exited } = await pane.follow();
    interrupt(pane, child);
    await exited;
    expect((await pane.session.page()).run.status).toBe(status);
  });

  it("names a target that does not exist", async () => {
    const { run, socket } = await startPane(CLI, "agent>");
    expect(await run(["tmux", "nowhere", "--socket", socket])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('No tmux pane "nowhere"'),
    });
  });
});
