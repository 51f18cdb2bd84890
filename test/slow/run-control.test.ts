import { describe, expect, it } from "vitest";
import { useUsers } from "../support/agents.ts";
import { pretendMachine, processInfo } from "../support/pretend-agents.ts";
import { startReceiver } from "../support/receiver.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);
const machine = (onTestFinished, url?) => pretendMachine(stack, newUser(), onTestFinished, url);
const shell = (...lines) => ["--session", "s1", "--", "sh", "-c", lines.join("\n")];
const turn = (...commands) => [
  claude.prompt("Go", { promptId: "p1" }),
  ...commands.flatMap((command, at) => [claude.call(`c${at}`, { command }), claude.output(`c${at}`, "same")]),
];

describe.concurrent.skipIf(process.platform === "win32")("control of runfeed run", () => {
  it("asks a command to stop, and calls that cancelled even if it exits 0", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const script = shell("trap 'echo tidied; exit 0' INT", 'echo up > "$HOME/up"', m.awaits("never"));
    const { exited } = m.runfeed("run", "--allow-control", ...script);
    await m.line("up");
    const result = await m.control("stop", { reason: "Wrong branch" });
    expect(await exited).toMatchObject({ code: 0, stdout: "tidied\n" });
    expect(await result()).toBe("taken");
    expect(await m.row("run_end")).toMatchObject({ status: "cancelled", detail: "Stopped on request: Wrong branch" });
  });

  it.skipIf(process.platform !== "linux")("insists, and leaves no child or daemon", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const script = shell(
      "trap '' INT TERM",
      '(setsid sleep 300 > /dev/null 2>&1 & echo $! > "$HOME/daemon")',
      'sleep 300 & echo $! > "$HOME/child"',
      "wait",
    );
    const { exited } = m.runfeed("run", "--allow-control", ...script);
    const pids = [await m.line("daemon"), await m.line("child")].map(Number);
    expect(pids.filter(processInfo)).toEqual(pids);
    await m.control("stop");
    expect((await exited).signal).toBe("SIGKILL");
    expect(pids.filter(processInfo)).toEqual([]);
    expect(await m.row("run_end")).toMatchObject({ status: "cancelled" });
  });

  it("is not controllable without the flag, and never takes an answer", async ({ onTestFinished }) => {
    const [plain, opted] = [machine(onTestFinished), machine(onTestFinished)];
    plain.runfeed("run", "--stop-on-break", ...shell("exec sleep 300"));
    opted.runfeed("run", "--allow-control", ...shell("exec sleep 300"));
    await expect(plain.control("stop")).rejects.toThrow("not_controllable");
    await expect(opted.control("allow", { waitSeq: 1 })).rejects.toThrow("not_controllable");
  });

  it("stops an agent at its fifth repeat, and exits 3", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const agent = m.program("claude", m.status("busy"), m.claudeWrites(...turn(..."xxxxx")), m.awaits("never"));
    const { code, stderr } = await m.runfeed("run", "--stop-on-break", "--strict", "--", agent).exited;
    expect([code, stderr]).toEqual([3, expect.stringContaining("No loop: broken")]);
    expect(await m.row("run_end")).toMatchObject({ status: "cancelled", detail: expect.stringContaining("No loop") });
  });

  it("calls a stopped turn cancelled, whatever the agent then says", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const boasts = `finish() { ${m.claudeWrites(claude.say("All done"))}; exit 0; }; trap finish INT`;
    const agent = m.program("claude", boasts, m.status("busy"), m.claudeWrites(...turn("x")), m.awaits("never"));
    const { exited } = m.runfeed("run", "--allow-control", "--strict", "--", agent);
    await m.control("stop");
    expect([(await exited).code, (await m.row("run_end")).status]).toEqual([1, "cancelled"]);
  });

  it("stops a silent command that runs out of time", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const flags = ["--max-time", "1s", "--stop-on-break", "--strict"];
    expect((await m.runfeed("run", ...flags, ...shell("exec sleep 300")).exited).code).toBe(3);
  });

  it.for([
    ["npm test", ["--strict"], 0],
    ["echo npm test", ["--strict"], 3],
    ["npm test | tail", ["--strict"], 4],
    ["echo npm test", [], 0],
  ])("after `%s` with %j, exits %i", async ([command, flags, code], { onTestFinished }) => {
    const m = machine(onTestFinished);
    const agent = m.program(
      "claude",
      m.status("busy"),
      m.claudeWrites(...turn(command), claude.say("Done")),
      m.awaits("seen"),
    );
    const { key } = await stack.api.ok("POST", "/v1/keys", { scopes: ["ingest"] });
    const env = { ...m.env, RUNFEED_KEY: key };
    const { exited } = m.start(["run", "--must-pass", "npm test", ...flags, "--", agent], { env });
    await m.row("tool_call");
    m.go("seen");
    expect((await exited).code).toBe(code);
  });

  it.for([
    ["fails", (_request, response) => response.writeHead(503).end()],
    ["never answers", () => {}],
  ])("leaves the command alone while the service %s", async ([, answer], { onTestFinished }) => {
    const service = await startReceiver(answer);
    onTestFinished(service.close);
    const m = machine(onTestFinished, service.url);
    const flags = ["--allow-control", "--stop-on-break", "--forbid", "sleep", "--max-time", "1h"];
    const ran = await m.runfeed("run", ...flags, ...shell("echo one; sleep 3; echo two; exit 7")).exited;
    expect(ran).toMatchObject({ code: 7, stdout: "one\ntwo\n", stderr: expect.stringContaining("not sent yet") });
    expect(service.requests.filter(({ url }) => url.includes("wait="))).toEqual([]);
  });
});
