import { execFileSync, spawn } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { agentNamed } from "../../lib/agents/registry.ts";
import { findWriters } from "../../recorder/system/agents.ts";
import { readProcesses } from "../../recorder/system/processes.ts";
import { useUsers } from "../support/agents.ts";
import { range } from "../support/events.ts";
import { pretendMachine } from "../support/pretend-agents.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useUsers(stack);

/** Makes a child process take this machine for another system. */
const as = (platform) => ({
  NODE_OPTIONS: `--import=data:text/javascript,Object.defineProperty(process,'platform',{value:'${platform}'})`,
});

function pretendTo(platform) {
  const real = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  onTestFinished(() => {
    Object.defineProperty(process, "platform", { value: real });
    vi.unstubAllEnvs();
  });
}

/** Programs ahead of the system's on the PATH, which note each call in the file `calls`. */
function tools(user, scripts) {
  mkdirSync(join(user.home, "bin"));
  user.file("", "calls");
  for (const [name, script] of Object.entries(scripts)) {
    chmodSync(user.file(`#!/bin/sh\necho ${name} >> ${user.home}/calls\n${script}\n`, `bin/${name}`), 0o755);
  }
  const calls = () => readFileSync(join(user.home, "calls"), "utf8").split("\n").filter(Boolean);
  return { PATH: `${user.home}/bin:${process.env.PATH}`, calls };
}

describe.skipIf(process.platform === "win32")("with no /proc, as on macOS", () => {
  const line = (pid, command, state = "S") => `${pid} 1 ${state} Wed Dec  2 10:00:00 2026 ${command}`;

  it("finds the agents of many sessions among 500 processes with one ps", () => {
    const user = newUser();
    mkdirSync(join(user.home, "Application Support"));
    const program = user.file("", "Application Support/pi");
    const lines = [
      ...range(500).map((n) => line(1000 + n, `/usr/bin/other ${n}`)),
      line(7, `${program} -p Go`),
      line(8, "pi", "Z"),
    ];
    const table = user.file(`${lines.join("\n")}\n`);
    const { PATH, calls } = tools(user, {
      ps: `[ "$TZ$LC_ALL" = UTCC ] && cat ${table}`,
      lsof: "printf 'p7\\nfcwd\\nn/my work\\n'",
    });
    pretendTo("darwin");
    vi.stubEnv("PATH", PATH);

    const processes = readProcesses();
    const writers = ["/my work", "/other", "/third"].map(
      (cwd) => findWriters(agentNamed("pi"), processes, { path: "s", cwd })[0],
    );
    expect(writers).toMatchObject([
      { process: { pid: 7, startedAt: Date.parse("2026-12-02T10:00:00Z") } },
      undefined,
      undefined,
    ]);
    expect(processes.argumentsOf(7)).toEqual([program, "-p", "Go"]);
    expect([calls(), processes.hasFailed()]).toEqual([["ps", "lsof"], false]);
  });

  it.each([
    ["in the foreground", "S+", "/dev/ttys001", "/dev/ttys001"],
    ["in the background", "S", "/dev/ttys001", undefined],
    ["whose output is piped", "S+", "->0x1f", undefined],
  ])("tells the terminal of a process %s", (_, state, output, terminal) => {
    const { PATH } = tools(newUser(), {
      ps: `echo '${line(7, "pi", state)}'`,
      lsof: `printf 'p7\\nf0\\nn/dev/ttys001\\nf1\\nn${output}\\n'`,
    });
    pretendTo("darwin");
    vi.stubEnv("PATH", PATH);
    expect(readProcesses().terminalOf(7)).toBe(terminal);
  });

  it("reads the system's own ps", () => {
    const child = spawn("sleep", ["600"]);
    onTestFinished(() => void child.kill());
    pretendTo("darwin");
    const processes = readProcesses();
    const found = processes.tree(process.pid).find(({ pid }) => pid === child.pid);
    expect(found.startedAt).toBeCloseTo(Date.now(), -6);
    expect([processes.isRunning(found), processes.isRunning({ ...found, birth: "earlier" })]).toEqual([true, false]);
  });

  it("takes a ps that fails for no news of the agent, and notices its death once ps works", async () => {
    const m = pretendMachine(stack, newUser(), onTestFinished);
    const ps = execFileSync("sh", ["-c", "command -v ps"], { encoding: "utf8" }).trim();
    const { PATH, calls } = tools(m, { ps: `[ -e ${m.home}/broken ] && exit 1; exec ${ps} "$@"`, lsof: "exit 1" });
    Object.assign(m.env, as("darwin"), { PATH });
    const watch = m.runfeed("watch");
    await until(() => watch.output.stdout.includes("Read the history"));
    const agent = m.startAgent(
      m.status("busy"),
      m.claudeWrites(claude.prompt("Go"), claude.call("a")),
      m.awaits("never"),
    );
    await m.row("tool_start");
    m.go("broken");
    const before = calls().length;
    await until(() => calls().length >= before + 4);
    expect(await m.rows("run_end")).toEqual([]);
    rmSync(join(m.home, "broken"));
    agent.kill("SIGKILL");
    expect(await m.row("run_end")).toMatchObject({ status: "lost" });
  });

  it("wraps an agent without named pipes", async () => {
    const m = pretendMachine(stack, newUser(), onTestFinished);
    const { PATH, calls } = tools(m, { mkfifo: "exit 1", lsof: "exit 1" });
    Object.assign(m.env, as("darwin"), { PATH });
    const turn = m.claudeWrites(claude.prompt("Go", { promptId: "p1" }), claude.say("Done"));
    const { exited } = m.runfeed(
      "run",
      "--",
      m.program("claude", m.status("busy"), turn, m.awaits("seen"), "echo Done"),
    );
    await m.row("chat_assistant");
    m.go("seen");
    expect(await exited).toMatchObject({ code: 0, stdout: "Done\n" });
    expect(await m.row("run_end")).toMatchObject({ runId: "p1", status: "succeeded" });
    expect(calls()).not.toContain("mkfifo");
  });
});

describe("with no process table, as on Windows", () => {
  it("knows no agent to be there or gone, and still tells whether a process of its own runs", () => {
    pretendTo("win32");
    const processes = readProcesses();
    expect([processes.all(), processes.hasFailed()]).toEqual([[], true]);
    expect([process.pid, 2 ** 30].map((pid) => processes.isRunning({ pid, birth: "" }))).toEqual([true, false]);
  });

  it("installs hooks on every call, with no line of shell, and records from their payloads", async () => {
    const { run, session, home } = newUser({ ...as("win32"), PATH: "" });
    const { hooks } = JSON.parse((await run(["hooks"])).stdout);
    expect(hooks.PostToolUse[0].hooks[0].command).toMatch(/^\S+ \S+ hooks claude-code$/);
    const input = JSON.stringify({
      session_id: "s1",
      transcript_path: join(home, "s1.jsonl"),
      hook_event_name: "UserPromptSubmit",
      prompt: "Go",
    });
    await run(["hooks", "claude-code", "--instance", session.instanceId], { input });
    await run(["flush"]);
    expect(await session.rows("command")).toMatchObject([{ content: "Go", source: "hook" }]);
  });
});
