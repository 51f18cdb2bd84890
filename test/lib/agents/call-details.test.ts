import { describe, expect, it } from "vitest";
import { describeClaudeCall } from "../../../lib/agents/claude/tools.ts";
import { describeCodexCall } from "../../../lib/agents/codex/tools.ts";
import { describeGeminiCall } from "../../../lib/agents/gemini/tools.ts";
import { ofType } from "../../support/agents.ts";
import { importRecords as read } from "../../support/formats.ts";
import { claude, codex, rollout, transcript } from "../../support/records.ts";
import { EVERY_SAMPLE } from "../../support/samples.ts";
import { codexRow, geminiRow } from "../../support/sessions.ts";

const PATCH = "*** Begin Patch\n*** Update File: a.ts\n*** Move to: b.ts\n+x\n*** Delete File: c.ts\n*** End Patch";

describe("a call's details", () => {
  it.each(Object.entries(EVERY_SAMPLE))(
    "say that %s ran a shell, and that its failure was no denial",
    (format, records) => {
      const events = read(format, records);
      expect(ofType(events, "tool_start")).toMatchObject([{ kind: "shell" }]);
      expect(ofType(events, "tool_call").map(({ denied }) => denied)).toEqual([undefined]);
    },
  );

  it.each([
    [describeClaudeCall, "PowerShell", { command: "ls" }, { kind: "shell", command: "ls", cwd: "/w" }],
    [
      describeClaudeCall,
      "NotebookEdit",
      { notebook_path: "/w/a.ipynb" },
      { kind: "edit", cwd: "/w", paths: ["/w/a.ipynb"] },
    ],
    [describeClaudeCall, "TodoWrite", {}, { kind: "read" }],
    [describeClaudeCall, "Monitor", { command: "npm test" }, { kind: "other" }],
    [describeClaudeCall, "mcp__files__read", { path: "a" }, { kind: "other" }],
    [describeClaudeCall, "mcp__box__shell", { command: "ls" }, {}],
    [describeCodexCall, "exec_command", '{"cmd":"ls","workdir":"/x"}', { kind: "shell", command: "ls", cwd: "/x" }],
    [
      describeCodexCall,
      "shell",
      { command: ["bash", "-lc", "a && b"] },
      { kind: "shell", command: "a && b", cwd: "/w" },
    ],
    [
      describeCodexCall,
      "shell",
      { command: ["python", "-c", "f('a')"] },
      { kind: "shell", command: "python -c 'f('\\''a'\\'')'", cwd: "/w" },
    ],
    [describeCodexCall, "apply_patch", PATCH, { kind: "edit", cwd: "/w", paths: ["a.ts", "b.ts", "c.ts"] }],
    [describeCodexCall, "write_stdin", '{"chars":""}', { kind: "wait" }],
    [describeCodexCall, "write_stdin", '{"chars":"y"}', { kind: "other" }],
    [
      describeGeminiCall,
      "run_shell_command",
      { command: "ls", dir_path: "../x" },
      { kind: "shell", command: "ls", cwd: "/x" },
    ],
  ])("come from the tool and its arguments: %#", (describeCall, tool, args, expected) => {
    expect(describeCall(tool, args, "/w")).toEqual(expected);
  });

  it("give Claude Code's folder only for a command that no other can have moved", () => {
    const records = [claude.prompt("Go"), claude.call("a"), claude.call("b"), claude.output("a"), claude.output("b")];
    const moved = [...records.map((record) => ({ ...record, cwd: "/w" })), { ...claude.call("c"), cwd: "/x" }];
    expect(ofType(read("claude-transcript", transcript(moved)), "tool_start").map(({ cwd }) => cwd)).toEqual([
      "/w",
      undefined,
      "/x",
    ]);
  });

  it("are those of the command that settles a Codex cell", () => {
    const ran = codexRow.item({
      type: "CommandExecution",
      id: "x",
      command: ["sh", "-c", "ls"],
      cwd: "file:///a%20b",
      exit_code: 0,
    });
    const events = read("codex-rollout", rollout([codexRow.begin("t"), codexRow.cell("c", "ls"), ran]));
    expect(ofType(events, "tool_call")).toMatchObject([{ callId: "c", kind: "shell", command: "ls", cwd: "/a b" }]);
  });

  it("include an edit's files for the recorder, which are never sent", () => {
    const changes = {
      "/w/a": { type: "add", content: "1\n2\n" },
      "/w/b": { type: "update", unified_diff: "@@\n-x\n+y\n+z", move_path: "/w/c" },
    };
    const patched = read(
      "codex-rollout",
      rollout([codexRow.begin("t"), codexRow.item({ type: "FileChange", id: "x", changes })]),
    );
    const toolUseResult = { filePath: "/w/d", structuredPatch: [{ lines: [" a", "-b"] }] };
    const edited = read(
      "claude-transcript",
      transcript([claude.prompt("Go"), { ...claude.output("e"), toolUseResult }]),
    );
    const receipts = ofType([...patched, ...edited], "tool_call");
    expect(receipts.flatMap(({ files }) => files)).toEqual([
      { path: "/w/a", status: "added", added: 2, removed: 0 },
      { path: "/w/c", from: "/w/b", status: "renamed", added: 2, removed: 1 },
      { path: "/w/d", status: "modified", added: 0, removed: 1 },
    ]);
    expect(JSON.stringify(receipts)).not.toContain('"files"');
  });
});

describe("a call that was refused permission", () => {
  const failed = claude.output("c", "It needs approval", true);
  const cellError =
    'Script failed\nWall time 0.0 seconds\nOutput:\n\nScript error:\nexec_command failed: CreateProcess { message: "Rejected(no)" }';
  const geminiError = {
    status: "error",
    result: [{ functionResponse: { response: { error: "Tool execution denied by policy." } } }],
  };
  const state = { status: "error", error: "The user rejected permission to use this specific tool call." };

  it.each([
    ["claude-transcript", transcript([claude.prompt("Go"), { ...failed, toolDenialKind: "permission-rule" }])],
    [
      "claude-transcript",
      transcript([claude.prompt("Go"), claude.output("c", "The user doesn't want to proceed with it", true)]),
    ],
    [
      "claude-stream",
      [claude.init(), { ...failed, tool_result_meta: [{ id: "c", permission_decision: { decision: "reject" } }] }],
    ],
    ["codex-rollout", rollout([codexRow.begin("t"), codexRow.cell("c", "ls"), codexRow.output("c", cellError)])],
    [
      "codex-rollout",
      rollout([codexRow.begin("t"), codexRow.call("c"), codexRow.output("c", "exec command rejected by user")]),
    ],
    [
      "codex-exec",
      [...codex.start(), { type: "item.completed", item: { id: "c", type: "command_execution", status: "declined" } }],
    ],
    ["gemini-session", [geminiRow.header(), geminiRow.reply("a", "", geminiRow.call("c", "", geminiError))]],
    ["opencode-stream", [{ type: "tool_use", sessionID: "o", part: { callID: "c", tool: "bash", state } }]],
  ])("is denied in %s", (format, records) => {
    expect(ofType(read(format, records), "tool_call")).toMatchObject([{ ok: false, denied: true }]);
  });
});

describe("a run", () => {
  const claudeFrom = (entrypoint, said = "Go") => transcript([claude.prompt(said, { entrypoint, cwd: "/w" })]);
  const codexFrom = (originator) =>
    rollout([codexRow.meta("m", { originator }), codexRow.begin("t"), codexRow.prompt("Go")]);

  it.each([
    ["claude-transcript", claudeFrom("cli"), true],
    ["claude-transcript", claudeFrom("sdk-cli"), undefined],
    ["claude-transcript", claudeFrom("cli", "<task-notification></task-notification>"), undefined],
    ["claude-stream", [{ ...claude.init(), cwd: "/w" }], undefined],
    ["codex-rollout", codexFrom("codex-tui"), true],
    ["codex-rollout", codexFrom("codex_exec"), undefined],
  ])("in %s has its folder, and is interactive only if a person typed it: %#", (format, records, expected) => {
    const [{ cwd, interactive }] = read(format, records);
    expect([cwd, interactive]).toEqual(["/w", expected]);
  });

  it("has the reset time that its agent's file states in a field", () => {
    const message = "You've hit your usage limit";
    const limited = { ...claude.say(message), isApiErrorMessage: true, quotaLimits: { resetsAt: 1_900_000_000 } };
    const rate_limits = {
      primary: { used_percent: 100, resets_at: 1_900_000_000 },
      secondary: { used_percent: 9, resets_at: 2e9 },
    };
    const rows = [
      codexRow.begin("t"),
      ["event_msg", { type: "token_count", rate_limits }],
      codexRow.end({ error: { message } }),
    ];
    const events = [
      ...read("claude-transcript", transcript([claude.prompt("Go"), limited])),
      ...read("codex-rollout", rollout(rows)),
    ];
    expect(ofType(events, "engine_error").map(({ resetsAt }) => resetsAt)).toEqual([19e11, 19e11]);
  });
});
