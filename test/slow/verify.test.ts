import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { readProcesses } from "../../recorder/system/processes.ts";
import { useUsers } from "../support/agents.ts";
import { pretendAgents, priced } from "../support/pretend-agents.ts";
import { claude } from "../support/records.ts";
import { GIT_ENV, testRepository } from "../support/repository.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useUsers(stack);

const FIX = "echo fixed > state";
const VERIFY = ["--verify", "sh test/check.sh", "--strict"];
/** Port 0 cannot be listened on. */
const DOWN = { RUNFEED_URL: "http://127.0.0.1:0" };

function setUp() {
  const repo = testRepository({ state: "broken\n", "test/check.sh": "echo checking\ngrep -q fixed state\n" });
  const user = newUser(GIT_ENV);
  const agents = pretendAgents(user);
  function start(flags: string[], command: string | string[], env = {}) {
    const words = typeof command === "string" ? ["sh", "-c", command] : command;
    const cli = user.start(["run", ...user.target, ...flags, "--", ...words], {
      cwd: repo.path,
      env: { ...agents.env, ...env },
    });
    onTestFinished(() => void cli.child.kill());
    return cli;
  }
  async function record(index = -1) {
    const { runId } = (await user.session.rows("run_start")).at(index);
    const run = await stack.api.ok("GET", `${user.session.path}/runs/${runId}`);
    return { ...run, verify: run.checks.find(({ check }) => check === "verify") };
  }
  return { ...agents, repo, user, start, record, run: (...args) => start(...args).exited };
}

describe.skipIf(process.platform === "win32")("runfeed run", () => {
  it("verifies a fix, shows the line as a call, and finds the run by its commit", async () => {
    const { run, record, user, repo } = setUp();
    const line = "sh test/check.sh > /dev/stdout; echo built > artifact";
    const ran = await run(["--verify", line, "--strict"], `${FIX}; git commit -qam Fix; echo mine`);
    expect(ran).toMatchObject({ code: 0, stdout: "mine\n", stderr: expect.stringMatching(/^checking\n.*Verify: met/) });
    const [receipt] = await user.session.rows("tool_call");
    expect(receipt).toMatchObject({ tool: "verify", ok: true, result: "checking" });
    const sha = repo.sh("git rev-parse HEAD");
    expect(await record()).toMatchObject({
      status: "succeeded",
      verify: { result: "met", seqs: [receipt.seq] },
      changes: { source: "git", files: [{ path: "state", added: 1, removed: 1 }], commits: [{ sha, subject: "Fix" }] },
    });
    await until(async () => (await stack.api.ok("GET", `/v1/runs?commit=${sha.slice(0, 7)}`)).runs.length === 1);
    expect((await user.run(["report"], { cwd: repo.path })).stdout).toContain("- `state` modified +1 −1");
  });

  it.each([
    ["no fix", "true", [], 3, "broken", "exited with code 1"],
    ["an emptied test", ": > test/check.sh", [], 4, "unobserved", "took 2 lines from the test file test/check.sh"],
    ["an emptied test that is allowed", ": > test/check.sh", ["--allow-test-changes"], 0, "met", "were allowed"],
    ["a failed command", `${FIX}; exit 7`, [], 1, "unobserved", "was not run"],
  ])("judges %s", async (_, script, flags, code, result, detail) => {
    const { run, record } = setUp();
    expect((await run([...VERIFY, ...flags], script)).code).toBe(code);
    expect((await record()).verify).toMatchObject({ result, detail: expect.stringContaining(detail) });
  });

  it("does not call a pass met outside a repository", async () => {
    const { run, record, repo } = setUp();
    repo.sh("rm -rf .git");
    expect(await run(VERIFY, FIX)).toMatchObject({ code: 4, stderr: expect.stringContaining("no working tree") });
    expect((await record()).changes).toBeNull();
  });

  it("gives each turn its own changes, and judges the tests over all of them", async () => {
    const { run, record, program, status, claudeWrites, user, repo } = setUp();
    const turn = (promptId) =>
      claudeWrites({ ...claude.prompt("Go", { promptId }), cwd: repo.path }, claude.say("Done", "end_turn"));
    const ran = run(VERIFY, [
      program(
        "claude",
        status("busy"),
        ": > test/check.sh",
        turn("p1"),
        turn("p2"),
        'until [ -e "$HOME/go" ]; do sleep 0.1; done',
      ),
    ]);
    await until(async () => (await user.session.rows("run_start").catch(() => [])).length === 2);
    user.file("", "go");
    expect(await ran).toMatchObject({ code: 4, stderr: expect.stringContaining("test/check.sh") });
    expect((await record(0)).changes.files).toMatchObject([{ path: "test/check.sh" }]);
    expect(await record(1)).toMatchObject({ verify: { result: "unobserved" }, changes: { source: "git", files: [] } });
  });

  it("keeps its key from the line, and from the command unless it is passed", async () => {
    const { run } = setUp();
    const flags = ["--verify", 'echo "line:$RUNFEED_KEY$COPY."'];
    const script = 'echo "command:$RUNFEED_KEY."';
    const env = { COPY: `Bearer ${stack.rootKey}` };
    expect(await run(flags, script, env)).toMatchObject({
      stdout: "command:.\n",
      stderr: expect.stringContaining("line:."),
    });
    expect(await run([...flags, "--pass-key"], script, env)).toMatchObject({
      stdout: `command:${stack.rootKey}.\n`,
      stderr: expect.stringContaining("line:."),
    });
  });

  it("keeps its verdict when another holder of the key ends the run and claims a pass", async () => {
    const { start, record, user, awaits, go } = setUp();
    const { exited } = start(VERIFY, `echo up; ${awaits("go")}`);
    const { runId } = await until(async () => (await user.session.rows("run_start").catch(() => []))[0]);
    await user.session.append(
      { type: "verify_result", runId, result: "met", token: "0".repeat(64), detail: "Passed" },
      { type: "run_end", runId, status: "succeeded" },
    );
    go("go");
    expect((await exited).code).toBe(3);
    expect((await record(0)).verify.result).toBe("broken");
  });

  it("streams all of the line's output, and keeps its scrubbed end", async () => {
    const { run, user } = setUp();
    const secret = "hunter2-Zx81-k3Qp-77ab";
    const { stderr } = await run(["--verify", "seq 100000; echo $DB_PASSWORD last"], "true", { DB_PASSWORD: secret });
    expect(stderr).toMatch(/^1\n2\n.*\n100000\n/s);
    const [{ seq }] = await user.session.rows("tool_call");
    const { result, resultDropped } = await stack.api.ok("GET", `${user.session.path}/timeline/${seq}`);
    expect([result.length, result.endsWith(" last"), result.includes(secret)]).toEqual([8_192, true, false]);
    expect(resultDropped).toBeGreaterThan(580_000);
  });

  it.runIf(process.platform === "linux").each([
    ["at its timeout", ["--verify-timeout", "2s"], { code: 3 }, "succeeded", "broken"],
    ["at the run's time limit", ["--max-time", "5s", "--stop-on-break"], { code: 3 }, "cancelled", "unobserved"],
    ["when runfeed is stopped", [], { signal: "SIGTERM" }, "cancelled", "unobserved"],
  ])("leaves nothing of the line %s", async (_, flags, exit, status, result) => {
    const { start, record, user } = setUp();
    const line = `trap '' TERM; for how in setsid 'env -i' command; do ($how sleep 300 & echo $! >> "$HOME/pids"); done; sleep 300`;
    const { child, exited } = start(["--verify", line, "--strict", ...flags], "true");
    const file = join(user.home, "pids");
    const pids = () => (existsSync(file) ? readFileSync(file, "utf8").match(/\d+/g) : null)?.map(Number) ?? [];
    await until(() => pids().length === 3);
    if (flags.length === 0) child.kill("SIGTERM");
    expect(await exited).toMatchObject(exit);
    await until(
      () =>
        !readProcesses()
          .all()
          .some(({ pid }) => pids().includes(pid)),
      "the line's children to end",
      5_000,
    );
    expect(await record()).toMatchObject({ status, verify: { result } });
  });

  it("decides by itself while the service is down, but not when the service refuses it", async () => {
    const { run } = setUp();
    expect((await run(VERIFY, "true", DOWN)).code).toBe(3);
    expect(await run(VERIFY, FIX, DOWN)).toMatchObject({ code: 0, stderr: expect.stringContaining("were not judged") });
    expect((await run([...VERIFY, "--max-cost", "5"], FIX, DOWN)).code).toBe(4);
    expect((await run(VERIFY, FIX, { RUNFEED_KEY: "not-a-key" })).code).toBe(4);
  });

  it("stops a run at its limits while the service is down", async () => {
    const { run, program, status, claudeWrites } = setUp();
    const flags = ["--stop-on-break", "--strict"];
    expect(await run([...flags, "--max-time", "1s"], "exec sleep 300", DOWN)).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("Time limit: broken"),
    });
    const spends = claudeWrites(
      claude.prompt("Go", { promptId: "p1" }),
      priced(claude.call("c1", { command: "ls" }), "m1"),
    );
    const agent = program("claude", status("busy"), spends, "sleep 300");
    expect(await run([...flags, "--max-cost", "0.00001"], [agent], DOWN)).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("Cost limit: broken"),
    });
  });

  it.each(["read", "append", "down"])("writes a job's summary and labels (%s)", async (access) => {
    const { run, record, user } = setUp();
    const secret = "hunter2-Zx81-k3Qp-77ab";
    const summary = user.file("Earlier", "summary.md");
    const keys = { append: { RUNFEED_KEY: (await stack.api.withKey({ scopes: ["ingest"] })).key }, down: DOWN };
    const job = { GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: summary, GITHUB_JOB: "fix", GITHUB_ACTOR: "octocat" };
    await run(VERIFY, `${FIX}; touch ${secret}`, { ...job, DB_PASSWORD: secret, ...keys[access] });
    const text = readFileSync(summary, "utf8");
    expect(text).toMatch(/^Earlier\n\n### Run succeeded\n.*Verify: met.*2 files, \+1 −1/s);
    expect(text).not.toContain(secret);
    if (access !== "down") expect((await record()).labels).toMatchObject({ job: "fix", actor: "octocat" });
  });

  it("refuses flags that would do nothing", async () => {
    const { run } = setUp();
    expect(await run(["--allow-test-changes"], "echo ran")).toMatchObject({ code: 1, stdout: "" });
    expect((await run(["--verify", "a", "--verify", "b"], "true")).stderr).toContain("Give it once");
  });
});
