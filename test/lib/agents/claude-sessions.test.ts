import { describe, expect, it } from "vitest";
import { ofType } from "../../support/agents.ts";
import { claude, transcript } from "../../support/records.ts";
import { at, follow, story, useFolders } from "../../support/sessions.ts";

const newFolder = useFolders();
const { prompt, call, output, say } = claude;
const read = (records, name = "s1") => follow("claude", newFolder().append(`${name}.jsonl`, records)).end();
const turn = (text, id) => [prompt(text), call(id), output(id), say(`Did ${id}`)];
const stamped = (records, fields) => records.map((record) => ({ ...record, ...fields }));
const reply = (content, stop_reason = null) => ({ type: "assistant", message: { content, stop_reason } });
const queued = (text) => ({ type: "attachment", attachment: { type: "queued_command", prompt: text } });
const wakeUp = (id) => prompt(`<task-notification><task-id>${id}</task-id></task-notification>`);

describe("a fork of a Claude Code session", () => {
  it.each([
    ["an answer", turn("Old", "a")],
    ["two turns", [...turn("Old", "a"), ...turn("Older", "b")]],
    ["an interrupt", [prompt("Old"), call("a"), prompt("[Request interrupted by user]")]],
    ["a call with no result", [prompt("Old"), call("a")]],
    ["a result long before", [prompt("Old"), call("a"), { ...output("a"), timestamp: at(-3_600) }]],
  ])("leaves out a copy, under the new prompt's id, that stops at %s", (_name, copied) => {
    const records = transcript(stamped([...copied, ...turn("New", "n")], { promptId: "p" }));
    expect(story(read(records))).toBe("(p n n:true succeeded)");
  });

  it.each([
    ["all of the copy", [0, 1, 2, 3]],
    ["some of the copy", [1, 2]],
    ["the copy and a later record", [0, 1, 2, 3, 7]],
    ["the copy and the new prompt", [0, 1, 2, 3, 4]],
  ])("is its own session when the origin's id is on %s", (_name, indexes) => {
    const records = transcript([...turn("Old", "a"), ...turn("New", "n")], "fork").map((record, index) =>
      indexes.includes(index) ? { ...record, sessionId: "origin" } : record,
    );
    for (const name of ["fork", "renamed"]) {
      const events = read(records, name);
      expect([story(events), events[0].labels.agentSession]).toEqual(["(u4 n n:true succeeded)", "fork"]);
    }
  });

  it.each([
    ["a prompt typed while a tool ran", [prompt("Go"), call("a"), output("a"), prompt("And this"), say("Done")]],
    ["a slash command that asks no model", [...turn("Go", "a"), prompt("<command-name>/model</command-name>")]],
    ["a teammate's message", [...turn("Go", "a"), prompt("<teammate-message>Hi</teammate-message>"), say("Hi")]],
    ["a wake-up", [...turn("Go", "a"), wakeUp("x"), say("Noted")]],
  ])("is not what %s makes of a session", (_name, records) => {
    expect(story(read(transcript(stamped(records, { promptId: "p" }))))).toMatch(/^\(p a a:true succeeded\)/);
  });
});

describe("history that is written again", () => {
  const first = transcript(stamped(turn("Go", "a"), { promptId: "u0" }));

  it.each([
    ["as it was", (record) => record],
    ["under new uuids", (record) => ({ ...record, uuid: `${record.uuid}x` })],
    ["under new uuids and times", (record, index) => ({ ...record, uuid: `x${index}`, timestamp: at(50 + index) })],
  ])("counts once, %s", (_name, again) => {
    const next = transcript([...turn("Go", "a"), ...turn("Next", "b")]).slice(4);
    const events = read([...first, ...first.map(again), ...next]);
    expect(story(events)).toBe("(u0 a a:true succeeded) (u4 b b:true succeeded)");
    expect(ofType(events, "chat_assistant")).toHaveLength(2);
  });

  it("is not what a repeated prompt and answer are", () => {
    const events = read(transcript([prompt("Go"), say("Done"), prompt("Go"), say("Done"), prompt("Go")]));
    expect(story(events)).toBe("(u0 succeeded) (u2 succeeded) (u4 lost?)");
  });
});

describe("a Claude Code turn", () => {
  const search = { type: "server_tool_use", id: "s", name: "web_search", input: {} };
  const found = { type: "web_search_tool_result", tool_use_id: "s", content: [] };

  it.each([
    [
      "ends with a reply in which the API ran a tool",
      [prompt("Go"), reply([search, found, { type: "text", text: "Found" }], "end_turn")],
      "(u0 s s:true succeeded)",
    ],
    [
      "ends on one of two parallel tools",
      [prompt("Go"), call("a"), call("b"), { ...output("a"), toolEndsTurn: true }, output("b")],
      "(u0 a b a:true b:true succeeded)",
    ],
    [
      "is no success while a deferred call awaits its answer",
      [prompt("Go"), call("a"), { type: "attachment", attachment: { type: "hook_deferred_tool" } }],
      "(u0 a cancelled?)",
    ],
    [
      "is only a guess at an answer that Esc may have cut",
      [prompt("Go"), say("Half", "stop_sequence")],
      "(u0 succeeded?)",
    ],
    [
      "is cancelled when a hook refuses its slash command, and the turn before is not",
      [...turn("Go", "a"), prompt("<command-name>/ship</command-name>"), prompt("Operation stopped by hook: no")],
      "(u0 a a:true succeeded) (u4 cancelled)",
    ],
    [
      "takes nothing from a side chain before it",
      [...stamped(turn("Warmup", "w"), { isSidechain: true, agentId: "x" }), ...turn("Go", "a")],
      "(u4 a a:true succeeded)",
    ],
  ])("%s", (_name, records, expected) => {
    expect(story(read(transcript(records)))).toBe(expected);
  });

  it("keeps a queued prompt, also one that came as the turn ended", () => {
    const mid = queued([{ type: "text", text: "Mid" }]);
    const events = read(
      transcript([prompt("Go"), call("a"), output("a"), mid, say("One"), queued("Late"), say("Two")]),
    );
    expect(ofType(events, "command")).toMatchObject([
      { content: "Go", runId: "u0" },
      { content: "Mid", runId: "u0" },
      { content: "Late", runId: "u5" },
    ]);
  });
});

describe("a Claude Code subagent", () => {
  const launch = reply([{ type: "tool_use", id: "t", name: "Agent", input: { prompt: "Look" } }], "tool_use");
  const own = transcript(stamped(turn("Look", "k"), { isSidechain: true, agentId: "x" }));

  it("has its calls under the call that launched it, as they are written", () => {
    const { append } = newFolder();
    const main = transcript([prompt("Go"), launch, output("t"), say("Done")]);
    const follower = follow("claude", append("s1.jsonl", main.slice(0, 2)));
    append("s1/subagents/agent-x.jsonl", own.slice(0, 2));
    expect(story(follower.read())).toBe("(u0 t t>k");
    append("s1/subagents/agent-x.jsonl", own.slice(2));
    append("s1.jsonl", main.slice(2));
    expect(story(follower.read())).toBe("t>k:true t:true succeeded)");
  });

  it("keeps the turn open from the background, until it has woken the agent", () => {
    const { append } = newFolder();
    const launched = { ...output("t"), toolUseResult: { status: "async_launched", agentId: "x" } };
    const main = transcript([prompt("Go"), launch, launched, say("Started"), wakeUp("x"), say("Done")]);
    const follower = follow("claude", append("s1.jsonl", main.slice(0, 4)));
    expect(story(follower.read())).toBe("(u0 t t:true");
    append("s1/subagents/agent-x.jsonl", own);
    append("s1.jsonl", main.slice(4));
    expect(story(follower.read())).toBe("t>k t>k:true succeeded)");
  });
});
