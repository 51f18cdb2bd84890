import { describe, expect, it } from "vitest";
import { formatsOf } from "../../../lib/agents/import-formats.ts";
import { qwenHooks } from "../../../lib/agents/qwen/hooks.ts";
import { ofType } from "../../support/agents.ts";
import { importRecords } from "../../support/formats.ts";
import { EVERY_SAMPLE } from "../../support/samples.ts";
import { follow, qwenRecords, qwenRow, story, useFolders } from "../../support/sessions.ts";

const newFolder = useFolders();
const { prompt, say, call, output, event } = qwenRow;
const read = (rows) => follow("qwen", newFolder().append("chats/qw1.jsonl", qwenRecords(rows))).end();

describe("a Qwen Code session", () => {
  const error = event("api_error", { error_message: "401 No" });
  const inBackground = [
    call("t", "agent"),
    output("t", undefined, { resultDisplay: { type: "task_execution", status: "background" } }),
    say("Started"),
  ];

  it.each([
    ["an answer", [say("Done")], "succeeded?)"],
    [
      "an exit code that it calls a success",
      [call("c"), output("c", undefined, { status: "success", resultDisplay: { exitCode: 1 } })],
      "c c:false lost?)",
    ],
    [
      "an interrupt",
      [call("c"), output("c", { error: "Cancelled" }, { status: "cancelled" })],
      "c c:false cancelled?)",
    ],
    ["an error", [error], "error failed?)"],
    ["an error that it gets past", [error, say("Done")], "succeeded?)"],
    ["an error in a request on the side", [say("Done"), error], "succeeded?)"],
    ["a prompt typed in the turn", [prompt("Also", { subtype: "mid_turn_user_message" }), say("Done")], "succeeded?)"],
    ["a subagent that is still at work", inBackground, "t t:true lost?)"],
    [
      "one that wakes it",
      [...inBackground, prompt("Over", { subtype: "notification" }), say("Done")],
      "t t:true succeeded?)",
    ],
  ])("tells of %s", (_name, rows, expected) => {
    expect(story(read([prompt("Go"), ...rows]))).toBe(`(q0 ${expected}`);
  });

  it("leaves out what a fork copied", () => {
    const copied = [prompt("Old"), say("Done")].map((row) => ({ ...row, forkedFrom: { sessionId: "a" } }));
    expect(story(read([...copied, prompt("New"), say("Done")]))).toBe("(q2 succeeded?)");
  });

  it("nests a subagent's calls, and counts each request once though two files have it", () => {
    const { append } = newFolder();
    const spent = event("api_response", {
      model: "m",
      input_token_count: 100,
      cached_content_token_count: 40,
      output_token_count: 7,
      total_token_count: 110,
    });
    append(
      "subagents/qw1/agent-x.jsonl",
      qwenRecords([prompt("Look"), call("k"), output("k"), say("Seen")], { agentId: "x" }),
    );
    append("subagents/qw1/agent-x.meta.json", JSON.stringify({ agentId: "x", toolUseId: "t" }));
    const path = append(
      "chats/qw1.jsonl",
      qwenRecords([prompt("Go"), call("t", "agent"), spent, output("t"), spent, say("Done")]),
    );
    const events = follow("qwen", path).end();
    expect(story(events)).toBe("(q0 t t>k t>k:true t:true succeeded?)");
    expect(ofType(events, "usage").at(-1).models).toEqual({ m: { input: 200, cached: 80, cacheWrite: 0, output: 20 } });
  });
});

describe("Qwen Code's stream", () => {
  const stream = EVERY_SAMPLE["qwen-stream"];

  it("is not taken for Claude Code's, and has the cache within its input", () => {
    expect(formatsOf(stream[0]).map(({ name }) => name)).toEqual(["qwen-stream"]);
    expect(ofType(importRecords("qwen-stream", stream), "usage").at(-1).models.m).toMatchObject({
      input: 200,
      cached: 80,
    });
  });

  it("is a new run after a resume, which repeats its first record", () => {
    const resumed = stream.map((record, index) => (index ? { ...record, uuid: `r${index}` } : record));
    const ids = [stream, resumed].map((records) => importRecords("qwen-stream", records)[0].runId);
    expect(new Set(ids).size).toBe(2);
  });
});

it.each([
  ["run_shell_command", { command: "rm x" }, "Qwen Code needs permission to run: rm x"],
  ["write_file", { file_path: "/w/a" }, "Qwen Code needs permission to use write_file: /w/a"],
])("names what Qwen Code's prompt for %s asks", (tool_name, tool_input, detail) => {
  const payload = { session_id: "qw1", hook_event_name: "PermissionRequest", tool_name, tool_input };
  expect(qwenHooks.read(payload)).toMatchObject({ sessionId: "qw1", type: "question", asked: { detail } });
});
