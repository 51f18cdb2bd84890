import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { describe, expect, it, onTestFinished } from "vitest";
import { opencodeSessions } from "../../../lib/agents/opencode/database.ts";
import { ofType } from "../../support/agents.ts";
import { START } from "../../support/records.ts";
import {
  at,
  follow,
  geminiRow,
  opencodeDatabase,
  opencodeRow,
  piRow,
  piSession,
  story,
  useFolders,
} from "../../support/sessions.ts";

const newFolder = useFolders();

describe("a Pi session", () => {
  const { prompt, call, output, say, fail } = piRow;
  const read = (records) => story(follow("pi", newFolder().append("a.jsonl", records)).end());

  it.each([
    ["a failed command", [call("c"), output("c", true), say("Done")], "c c:false succeeded)"],
    ["a retry that recovers", [fail("529 overloaded"), say("Done")], "succeeded)"],
    ["a full context that is compacted", [fail("400 prompt is too long"), say("Done")], "succeeded)"],
    ["a refusal", [fail("401 invalid x-api-key")], "error failed)"],
    ["retries that run out", [fail("529 overloaded"), fail("529 overloaded")], "error failed?)"],
    ["an interrupt", [say("", { stopReason: "aborted" })], "cancelled)"],
    ["a kill", [call("c")], "c lost?)"],
  ])("tells of %s", (_name, messages, expected) => {
    expect(read(piSession([prompt("Go"), ...messages]))).toBe(`(m0 ${expected}`);
  });

  it("leaves out what a fork copied", () => {
    const messages = [prompt("Old"), say("Done"), prompt("New"), say("Done")];
    expect(read(piSession(messages, { parentSession: "/p.jsonl", timestamp: at(1.5) }))).toBe("(m2 succeeded)");
  });
});

describe("a Gemini CLI session", () => {
  const { header, prompt, reply, call } = geminiRow;
  const read = (records) => follow("gemini", newFolder().append("chats/session-a.jsonl", records)).end();

  it("takes a command's verdict from its exit code, and a growing message once", () => {
    const events = read([
      header(),
      prompt("u", "Go"),
      reply("a", "Looking"),
      reply("a", "Looking", call("c")),
      reply("a", "Looking", call("c", "Output: no\nExit Code: 2\nProcess Group PGID: 7")),
      { $set: { lastUpdated: at(2) } },
      reply("b", "Done"),
    ]);
    expect(story(events)).toBe("(u c c:false succeeded?)");
    expect(ofType(events, "chat_assistant").map(({ content }) => content)).toEqual(["Looking", "Done"]);
  });

  it("does not take a command's own words for its exit code", () => {
    const printed = call("c", "Output: a\nExit Code: 2\nProcess Group PGID: 7", { resultDisplay: "a\nExit Code: 2" });
    expect(story(read([header(), prompt("u", "Go"), reply("a", "", printed)]))).toBe("(u c c:true lost?)");
  });

  it.each([
    ["the prompt that follows at once", 9.004, "(u succeeded?) (v cancelled?)"],
    ["the turn before, when the next prompt was typed later", 15, "(u cancelled?) (v lost?)"],
  ])("gives a cancel to %s", (_name, seconds, expected) => {
    const cancel = { id: "i", type: "info", content: "Request cancelled.", timestamp: at(9) };
    const next = { ...prompt("v", "More"), timestamp: at(seconds) };
    expect(story(read([header(), prompt("u", "Go"), reply("a", "Done"), cancel, next]))).toBe(expected);
  });

  it("claims no ending for a prompt that nothing answered", () => {
    expect(story(read([header(), prompt("u", "Go")]))).toBe("(u lost?)");
  });

  it.each([
    ["a prompt that is taken back", [{ $rewindTo: "u" }], true],
    ["one that is then answered", [{ $rewindTo: "u" }, reply("a", "", call("c"))], false],
    ["a rewind of a turn that had a reply", [reply("a", "", call("c")), { $rewindTo: "u" }], false],
    ["a prompt that still waits", [], false],
  ])("knows whether the agent has left the turn: %s", (_name, records, expected) => {
    const path = newFolder().append("chats/session-a.jsonl", [header(), prompt("u", "Go"), ...records]);
    const follower = follow("gemini", path);
    Array.from(follower.read());
    expect(follower.openRun).toMatchObject({ ending: { status: "lost" }, isGivenUp: expected });
  });

  it("does not take the note that stands for a missing reply as an answer", () => {
    const note = { id: "n", type: "gemini", content: [{ text: "[The response was cut off.]" }], tokens: null };
    const events = read([header(), prompt("u", "Go"), reply("a", "", call("c", "Output: a")), note]);
    expect(story(events)).toBe("(u c c:true lost?)");
  });

  it("is read from the one JSON document of older versions", () => {
    const messages = [prompt("u", "Go"), reply("a", "", call("c", "Output: a")), reply("b", "Done")];
    const path = newFolder().append("chats/session-a.json", JSON.stringify({ ...header(), messages }, null, 2));
    expect(story(follow("gemini", path).end())).toBe("(u c c:true succeeded?)");
  });

  it("has a subagent's calls under the call that launched it", () => {
    const { append } = newFolder();
    append("chats/g1/k.jsonl", [header("k"), prompt("ku", "Look"), reply("ka", "", call("k", "Output: a"))]);
    const launch = call("t", "Seen", { name: "invoke_agent", args: { agent_name: "helper", prompt: "Look" } });
    const path = append("chats/session-a.jsonl", [header(), prompt("u", "Go"), reply("a", "", launch)]);
    expect(story(follow("gemini", path).end())).toBe("(u t t>k t>k:true t:true lost?)");
  });
});

describe("an OpenCode session", () => {
  const { prompt, reply, call } = opencodeRow;
  function open() {
    const folder = newFolder().path;
    const database = opencodeDatabase(folder);
    onTestFinished(database.close);
    return { ...database, folder, follower: follow("opencode", database.path, { id: "o1" }) };
  }

  it("is followed through the write-ahead log, with a failed command as failed", () => {
    const { write, follower } = open();
    write("o1", [prompt("u", "Go"), reply("a", 1, [call("c", "running")])]);
    expect(story(follower.read())).toBe("(u c");
    write("o1", [
      reply("a", 1, [call("c", "completed", { exit: 2 })], { finish: "tool-calls" }),
      reply("b", 2, ["Done"], { finish: "stop" }),
    ]);
    expect(story(follower.read())).toBe("c:false succeeded)");
    expect(story(follower.read())).toBe("");
  });

  it("is not missed in a database whose tables are still to be made, but is in an old one without them", () => {
    const [fresh, old] = [newFolder(), newFolder()].map(({ append }) => append("opencode.db", ""));
    utimesSync(old, 1, 1);
    expect(opencodeSessions.sessionsIn(fresh, 0)).toEqual([]);
    expect(() => opencodeSessions.sessionsIn(old, 0)).toThrow("no table of sessions");
  });

  function upgrade(path, rows) {
    const database = new Database(path);
    onTestFinished(() => database.close());
    database.exec(`
      CREATE TABLE session_v2 (id, parent_id, directory, time_created, time_updated);
      CREATE TABLE session_message (id, session_id, type, seq, time_created, time_updated, data);
      INSERT INTO session_v2 VALUES ('o1', NULL, '/w', 1, 1);`);
    const insert = database.prepare("INSERT INTO session_message VALUES (?, 'o1', ?, ?, 1, 1, ?)");
    for (const [seq, [type, data]] of rows.entries()) {
      insert.run([
        `n${seq}`,
        type,
        seq,
        JSON.stringify({ time: { created: START + seq, completed: START + seq }, ...data }),
      ]);
    }
    return database;
  }
  const ran = { type: "tool", id: "c", name: "shell", state: { status: "completed", metadata: { exit: 1 } } };
  const refused = ["assistant", { error: { type: "provider.auth", message: "Invalid API key" } }];

  it.each([
    [
      "an interrupt",
      [
        ["assistant", { content: [ran] }],
        ["idle", { outcome: "interrupted" }],
      ],
      "c c:false cancelled)",
    ],
    ["an error", [refused, ["idle", { outcome: "failed" }]], "error failed)"],
    [
      "a retry",
      [refused, ["assistant", { finish: "stop" }], ["shell", {}], ["idle", { outcome: "succeeded" }]],
      "succeeded)",
    ],
  ])("is read from version 2's tables where both have it: %s", (_name, rows, expected) => {
    const { write, follower, path } = open();
    for (const id of ["o1", "o2"]) write(id, [prompt(`${id}u`, "Old")]);
    upgrade(path, [["user", { text: "Go" }], ...rows]);
    expect(opencodeSessions.sessionsIn(path, 0).map(({ id }) => id)).toEqual(["o1", "o2"]);
    expect(story(follower.end())).toBe(`(n0 ${expected}`);
  });

  it("names a table of sessions that it does not know", () => {
    const { path } = open();
    upgrade(path, []).exec("CREATE TABLE session_v3 (id)");
    const follower = follow("opencode", path, opencodeSessions.sessionsIn(path, 0).at(-1));
    expect([follower.end(), [...follower.unknown.keys()]]).toEqual([[], ["table session_v3"]]);
  });

  it("ends as failed on a provider's error, and changes none of OpenCode's files", () => {
    const { write, follower, folder } = open();
    const error = { name: "APIError", data: { message: "Invalid API key", statusCode: 401 } };
    write("o1", [prompt("u", "Go"), reply("a", 1, [], { error })]);
    const files = () => readdirSync(folder).map((name) => `${name} ${readFileSync(join(folder, name)).length}`);
    const before = files();
    expect(story(follower.read())).toBe("(u error failed)");
    expect(files()).toEqual(before);
  });

  it("has a subagent's calls under the call that launched it", () => {
    const { write, follower } = open();
    write("kid", [prompt("ku", "Look"), reply("ka", 1, [call("k", "completed", { exit: 0 })])], "o1");
    write("o1", [prompt("u", "Go"), reply("a", 1, [call("t", "completed", { sessionId: "kid" })])]);
    expect(story(follower.read())).toBe("(u t t>k t>k:true t:true");
  });
});
