import { describe, expect, it } from "vitest";
import { ofType } from "../../support/agents.ts";
import { rollout } from "../../support/records.ts";
import { codexRow, follow, story, useFolders } from "../../support/sessions.ts";

const newFolder = useFolders();
const { meta, begin, prompt, call, cell, output, item, ran, spawned, end } = codexRow;
const read = (rows) => follow("codex", newFolder().append("a.jsonl", rollout(rows))).end();
const turn = (id, callId) => [begin(id), prompt("Go"), call(callId), output(callId, "Exit code: 0"), end()];
const mcp = (id, isError) => item({ type: "McpToolCall", id, server: "desk", tool: "close", result: { isError } });
const hosted = (type, fields = {}) => ["response_item", { type, status: "completed", ...fields }];

describe("the calls in a Codex rollout", () => {
  it.each([
    ["a cell's commands", [cell("c", "a", "b"), ran("x", "a", 0), ran("y", "b", 1), output("c")], "c c:true y:false"],
    ["a cell that ran none", [cell("c"), output("c")], "c c:true"],
    ["a cell that threw", [cell("c"), output("c", "Script failed\nOutput:\n")], "c c:false"],
    ["a command that outlasts its cell", [cell("c", "a"), output("c"), ran("x", "a", 2)], "c c:false"],
    ["a command that outlasts its turn", [cell("c", "serve"), output("c")], "c c:null"],
    ["a tool of an MCP server in a cell", [cell("c"), mcp("x", true), output("c")], "c c:false"],
    ["a client's tool in a cell", [cell("c"), item({ type: "DynamicToolCall", id: "x", success: false })], "c c:false"],
    ["a verdict before the result", [call("c"), mcp("c", true), output("c", "Output:\nno")], "c c:false"],
    ["a verdict after the result", [call("c"), output("c", "Output:\nno"), mcp("c", true)], "c c:false"],
    ["a result with no verdict", [call("c"), output("c", "Plan updated"), call("d")], "c c:null d"],
    ["a slow command", [call("c"), output("c", "Process running with session ID 1"), ran("c", "a", 1)], "c c:false"],
    ["a web search", [hosted("web_search_call", { id: "w", status: "failed" })], "w:false"],
    [
      "a tool search that Codex runs",
      [hosted("tool_search_call", { call_id: "s" }), hosted("tool_search_output", { call_id: "s" })],
      "s s:true",
    ],
    [
      "a tool search that the provider runs",
      [hosted("tool_search_call", { id: "s", call_id: null }), hosted("tool_search_output", { call_id: null })],
      "s:true",
    ],
  ])("count %s", (_name, rows, expected) => {
    expect(story(read([meta("m"), begin("t"), ...rows, end()]))).toBe(`(t ${expected} succeeded)`);
  });

  it("name an MCP server's tool as the stream does", () => {
    const asked = hosted("function_call", { call_id: "c", name: "close", namespace: "mcp__desk" });
    expect(ofType(read([meta("m"), begin("t"), asked]), "tool_start")).toMatchObject([{ tool: "mcp__desk__close" }]);
  });
});

describe("the history that a Codex thread copies", () => {
  const subagent = { source: { subagent: { thread_spawn: { parent_thread_id: "mum" } } } };

  it("is told by the time in its turn ids", () => {
    const id = (time) => `0199aaaa-${time}-7000-8000-000000000000`;
    const rows = [meta(id("0002"), { forked_from_id: "mum" }), ...turn(id("0001"), "a"), ...turn(id("0003"), "b")];
    expect(story(read(rows))).toBe(`(${id("0003")} b b:true succeeded)`);
  });

  it.each(["rollout-2025-mum.jsonl", "renamed.jsonl"])("is told by the turn ids in %s beside it", (name) => {
    const { append } = newFolder();
    append(name, rollout([meta("mum"), ...turn("m1", "a")]));
    const fork = rollout([meta("kid", { forked_from_id: "mum" }), ...turn("m1", "a"), ...turn("k1", "b")]);
    expect(story(follow("codex", append("fork.jsonl", fork)).end())).toBe("(k1 b b:true succeeded)");
  });

  it("ends, in a subagent's file alone, with the turn that launched it", () => {
    const rows = [meta("kid", subagent), meta("mum"), ...turn("m1", "a"), begin("m2"), ...turn("k1", "b")];
    expect(story(read(rows))).toBe("(k1 b b:true succeeded)");
  });

  it("is not counted again when a subagent is read with its parent", () => {
    const { append } = newFolder();
    const before = [meta("mum"), ...turn("m1", "a"), begin("m2"), call("s", "spawn_agent")];
    append("rollout-2025-kid.jsonl", rollout([meta("kid", subagent), ...before, ...turn("k1", "b")]));
    const parent = append("rollout-2025-mum.jsonl", rollout([...before, spawned("s", "kid"), end()]));
    expect(story(follow("codex", parent).end())).toBe("(m1 a a:true succeeded) (m2 s s>b s>b:true s:true succeeded)");
  });
});

describe("the threads of one Codex history", () => {
  const [DATED, ARCHIVED] = ["sessions/2025/02/01", "archived_sessions"];
  const spawnedBy = (parent_thread_id) => ({ source: { subagent: { thread_spawn: { parent_thread_id } } } });

  it.each([
    [DATED, ARCHIVED],
    [ARCHIVED, DATED],
  ])("are found from %s in %s", (from, other) => {
    const { append } = newFolder();
    append(`${other}/rollout-2025-kid.jsonl`, rollout([meta("kid", spawnedBy("mum")), ...turn("k1", "b")]));
    const before = [meta("mum"), begin("m1"), call("s", "spawn_agent"), spawned("s", "kid"), end()];
    const parent = append(`${from}/rollout-2025-mum.jsonl`, rollout(before));
    expect(story(follow("codex", parent).end())).toBe("(m1 s s>b s>b:true s:true succeeded)");

    const forked = rollout([meta("fork", { forked_from_id: "mum" }), ...before.slice(1), ...turn("f1", "c")]);
    expect(story(follow("codex", append(`${other}/rollout-2025-fork.jsonl`, forked)).end())).toBe(
      "(f1 c c:true succeeded)",
    );
  });

  it("give each review to the run of its time, when one reviewer serves many and began on a later day", () => {
    const { append } = newFolder();
    const reviewer = meta("kid", { source: { subagent: { other: "guardian" } }, parent_thread_id: "mum" });
    append("sessions/2025/03/01/rollout-2025-kid.jsonl", rollout([reviewer, ...turn("k1", "x"), ...turn("k2", "y")]));
    const parent = append(
      `${DATED}/rollout-2025-mum.jsonl`,
      rollout([meta("mum"), ...turn("m1", "a"), ...turn("m2", "b")]),
    );
    const calls = ofType(follow("codex", parent).end(), "tool_call").map(({ runId, callId }) => `${runId} ${callId}`);
    expect(calls).toEqual(["m1 a", "m1 x", "m2 b", "m2 y"]);
  });
});

it("keeps a Codex turn during which the user ran a command", () => {
  const shell = prompt("<user_shell_command>\nls\n</user_shell_command>");
  expect(story(read([meta("m"), begin("t"), shell, prompt("Go"), shell, end()]))).toBe("(t succeeded)");
});
