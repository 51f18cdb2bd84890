import { describe, expect, it } from "vitest";
import { useUsers } from "../support/agents.ts";
import { apiError, pretendMachine } from "../support/pretend-agents.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);

const machine = (onTestFinished) => pretendMachine(stack, newUser(), onTestFinished);

const submit = { hook_event_name: "UserPromptSubmit", prompt_id: "p1", prompt: "Go" };
const request = { hook_event_name: "PermissionRequest", tool_name: "Bash", tool_input: { command: "run a" } };
const begun = [claude.prompt("Go", { promptId: "p1" }), claude.call("a")];

describe.concurrent.skipIf(process.platform === "win32")("hooks that a running Claude Code calls", () => {
  it("follow its transcript, report a question and its answer, and notice its death", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const agent = m.startAgent(
      ...[
        m.status("busy"),
        m.hook(submit),
        m.claudeWrites(...begun),
        m.status("waiting"),
        m.shellHook(request, "false"),
      ],
      ...[m.awaits("answer"), m.status("busy"), m.awaits("never")],
    );
    expect(await m.row("waiting")).toMatchObject({ runId: "p1", detail: expect.stringContaining("run a") });
    expect(await m.session.page()).toMatchObject({ runState: "waiting", run: { toolCalls: { total: 1 } } });
    m.go("answer");
    await m.row("resumed");
    agent.kill("SIGKILL");
    expect(await m.row("run_end")).toMatchObject({ status: "lost", detail: "Claude Code is no longer running" });
  });

  it("end a turn that is interrupted with no word in the transcript", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const interrupt = m.shellHook({ hook_event_name: "Interrupt", prompt_id: "p1" }, "false");
    m.startAgent(
      m.status("busy"),
      m.hook(submit),
      m.claudeWrites(begun[0]),
      m.status("idle"),
      interrupt,
      m.awaits("never"),
    );
    expect(await m.row("run_end")).toMatchObject({ runId: "p1", status: "cancelled" });
  });

  it("take an error from the transcript when only SessionEnd gets to run", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    const failed = m.claudeWrites(begun[0], apiError("API Error: 529 Overloaded", "server_error"));
    m.startAgent(m.status("busy"), m.hook(submit), failed, m.shellHook({ hook_event_name: "SessionEnd" }));
    expect(await m.row("run_end")).toMatchObject({ status: "failed" });
    expect(await m.rows("engine_error")).toMatchObject([{ class: "overloaded" }]);
  });

  it("end a turn that leaves a server running, also with the hooks on every call of older settings", async ({
    onTestFinished,
  }) => {
    const m = machine(onTestFinished);
    const called = m.hook({ ...request, hook_event_name: "PostToolUse", tool_use_id: "a", tool_response: "Started" });
    const stop = m.hook({ hook_event_name: "Stop", background_tasks: [{ type: "shell", status: "running" }] });
    const done = m.claudeWrites(...begun, claude.output("a"), claude.say("It is up"));
    m.startAgent(m.status("busy"), m.hook(submit), called, done, stop, m.status("idle"), m.awaits("never"));
    expect(await m.row("run_end")).toMatchObject({ status: "succeeded" });
    expect(await m.rows("tool_call")).toHaveLength(1);
  });

  it("start runfeed from the shell when nothing follows the session", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    m.startAgent(m.shellHook({ hook_event_name: "Stop" }, '{ cat; echo; } > "$HOME/given"'));
    expect(JSON.parse(await m.line("given"))).toMatchObject({ hook_event_name: "Stop" });
  });

  it("say that calls were not seen where it keeps no transcript", async ({ onTestFinished }) => {
    const m = machine(onTestFinished);
    m.startAgent(m.status("busy"), m.hook(submit), m.shellHook({ hook_event_name: "Stop" }));
    expect(await m.row("run_end")).toMatchObject({ status: "succeeded" });
    expect(await m.row("run_start")).toMatchObject({ callsVisible: false });
  });
});
