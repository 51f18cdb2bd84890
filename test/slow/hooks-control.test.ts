import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { useUsers } from "../support/agents.ts";
import { pretendMachine, processInfo } from "../support/pretend-agents.ts";
import { startProxy } from "../support/proxy.ts";
import { startReceiver } from "../support/receiver.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);
const machine = (onTestFinished, url?) => pretendMachine(stack, newUser(), onTestFinished, url);

const OPT_IN = "--allow-control";
const submit = { hook_event_name: "UserPromptSubmit", prompt_id: "p1", prompt: "Go" };
const call = { tool_name: "Bash", tool_input: { command: "run a" } };
const request = { hook_event_name: "PermissionRequest", ...call };
const working = (m) => [
  m.status("busy"),
  m.hook(submit, OPT_IN),
  m.claudeBegins("Go", "p1"),
  m.claudeWrites(claude.call("a")),
];
/** Runs a hook, and leaves its reply in a file of that name. */
const replied = (m, payload, name = "reply") => `{ ${m.hook(payload, OPT_IN)}; echo null; } > "$HOME/${name}"`;
const replyIn = async (m, name = "reply") => JSON.parse(await m.line(name));

describe.skipIf(process.platform === "win32")("control through the hooks of a running Claude Code", () => {
  it.for([
    ["allow", { behavior: "allow" }],
    ["deny", { behavior: "deny", message: "Denied through runfeed: Use staging" }],
  ])("passes on %s", async ([action, decision], { onTestFinished }) => {
    const m = machine(onTestFinished);
    m.startAgent(...working(m), m.status("waiting"), replied(m, request), m.status("busy"), m.awaits("never"));
    const result = await m.control(action, { waitSeq: (await m.row("waiting")).seq, reason: "Use staging" });
    expect((await replyIn(m)).hookSpecificOutput).toEqual({ hookEventName: "PermissionRequest", decision });
    expect(await result()).toBe("taken");
    await m.row("resumed");
  });

  it("gives an answer that the keyboard beat to no prompt, not even the same one asked again", async ({
    onTestFinished,
  }) => {
    let isDown = false;
    const link = await startProxy(stack.url, () => isDown && 503);
    const m = machine(onTestFinished, link.url);
    m.startAgent(
      ...[...working(m), m.status("waiting"), `${replied(m, request)} &`, m.awaits("enter"), m.status("busy"), "wait"],
      ...[m.claudeWrites(claude.output("a"), claude.call("b", call.tool_input)), m.status("waiting")],
      ...[`${replied(m, request, "second")} &`, m.awaits("again"), m.status("busy"), m.awaits("never")],
    );
    const { seq } = await m.row("waiting");
    isDown = true;
    m.go("enter");
    expect(await replyIn(m)).toBeNull();
    const result = await m.control("allow", { waitSeq: seq });
    isDown = false;
    expect(await result()).toBe("too_late");
    await m.row("waiting", 1);
    m.go("again");
    expect(await replyIn(m, "second")).toBeNull();
  });

  it("refuses to answer a question that needs more than a yes", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const question = { ...request, tool_name: "AskUserQuestion", tool_input: { questions: [{ question: "Which?" }] } };
    m.startAgent(...working(m), m.status("waiting"), replied(m, question), m.awaits("never"));
    const result = await m.control("allow", { waitSeq: (await m.row("waiting")).seq });
    expect([await result(), await replyIn(m)]).toEqual(["refused", null]);
  });

  it("lets go of a request that is not on the screen, and reports it once it is", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    m.startAgent(...working(m), replied(m, request), m.status("waiting"), m.awaits("never"));
    expect(await replyIn(m)).toBeNull();
    const { seq, detail } = await m.row("waiting");
    const result = await m.control("allow", { waitSeq: seq });
    expect([detail, await result()]).toEqual([expect.stringContaining("run a"), "refused"]);
  });

  it("stops a turn and its command, and leaves the session and its older children", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const agent = m.startAgent(
      ...[`(${m.awaits("never")}) & echo $! > "$HOME/server"`, "sleep 3", ...working(m)],
      ...['sleep 300 & echo $! > "$HOME/command"', "wait $!"],
      ...[
        `${m.shellHook({ hook_event_name: "PostToolBatch" })} > "$HOME/reply"`,
        m.status("idle"),
        m.awaits("next"),
        replied(m, { hook_event_name: "PreToolUse", agent_id: "x", ...call }, "subagent"),
        m.hook({ ...submit, prompt_id: "p2" }, OPT_IN),
      ],
      ...[replied(m, { hook_event_name: "PreToolUse", ...call }, "later"), m.awaits("never")],
    );
    const [server, command] = [await m.line("server"), await m.line("command")].map(Number);
    onTestFinished(() => void process.kill(server));
    const result = await m.control("stop");
    expect(await replyIn(m)).toEqual({ continue: false, stopReason: "Stopped on request" });
    expect(await m.row("run_end")).toMatchObject({ status: "cancelled", detail: "Stopped on request" });
    expect(await result()).toBe("taken");
    expect([agent.pid, server, command].filter(processInfo)).toEqual([agent.pid, server]);
    m.go("next");
    expect(await replyIn(m, "subagent")).toMatchObject({ continue: false });
    expect(await replyIn(m, "later")).toBeNull();
  });

  it("ends an agent that goes on working", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const exited = once(m.startAgent("trap '' INT", ...working(m), "while :; do sleep 1; done"), "exit");
    await m.control("stop");
    expect(await exited).toEqual([null, "SIGTERM"]);
    expect(await m.row("run_end")).toMatchObject({ status: "cancelled" });
  });
});

describe("control through hooks that no process follows", () => {
  const hookOf = (m) => async (fields) => {
    const input = JSON.stringify({ session_id: "s1", ...fields });
    const { stdout, code } = await m.run(["hooks", "claude-code", OPT_IN], { input, env: m.env });
    expect(code).toBe(0);
    return stdout && JSON.parse(stdout);
  };

  it("answers a prompt, and stops the turn at its next call", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const hook = hookOf(m);
    await hook(submit);
    await m.row("run_start");
    const reply = hook(request);
    const allowed = await m.control("allow", { waitSeq: (await m.row("waiting")).seq });
    expect((await reply).hookSpecificOutput.decision).toEqual({ behavior: "allow" });
    const stopped = await m.control("stop");
    expect(await hook({ hook_event_name: "PostToolUse", ...call })).toMatchObject({ continue: false });
    expect([await allowed(), await stopped(), (await m.row("run_end")).status]).toEqual([
      "taken",
      "taken",
      "cancelled",
    ]);
  });

  it("decides nothing when the service does not answer", async ({ onTestFinished }) => {
    const silent = await startReceiver(() => {});
    onTestFinished(silent.close);
    const hook = hookOf(machine(onTestFinished, silent.url));
    expect([await hook(submit), await hook(request)]).toEqual(["", ""]);
  });
});
