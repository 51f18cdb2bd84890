import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { jsonLines, ofType } from "../../support/agents.ts";
import { claude, rollout, SAMPLES, transcript } from "../../support/records.ts";
import {
  append,
  codexRow,
  copilotEvents,
  copilotRow,
  follow,
  geminiRow,
  piRow,
  piSession,
  qwenRecords,
  qwenRow,
  story,
  useFolders,
} from "../../support/sessions.ts";

const newFolder = useFolders();
const ARGS = { id: "LONG" };
const twice = (turn) => [...turn("1"), ...turn("2")];

const SESSIONS = {
  claude: transcript(
    twice((n) => [claude.prompt("続けて"), claude.call(n, ARGS), claude.output(n), claude.say("Done")]),
  ),
  codex: rollout([
    codexRow.meta("c"),
    ...twice((n) => [
      codexRow.begin(n),
      codexRow.prompt("続けて"),
      ["response_item", { type: "local_shell_call", call_id: n, arguments: ARGS }],
      codexRow.output(n, "Exit code: 1"),
      codexRow.end(),
    ]),
  ]),
  pi: piSession(
    twice((n) => [
      piRow.prompt("続けて"),
      { ...piRow.call(n), content: [{ type: "toolCall", id: n, name: "get", arguments: ARGS }] },
      piRow.output(n),
      piRow.say("Done"),
    ]),
  ),
  copilot: copilotEvents([
    copilotRow.start,
    ...twice((n) => [
      copilotRow.prompt("続けて"),
      ...copilotRow.request("", copilotRow.call(n, { arguments: ARGS }), copilotRow.output(n, 0)),
      ...copilotRow.request("Done"),
    ]),
  ]),
  qwen: qwenRecords(
    twice((n) => [qwenRow.prompt("続けて"), qwenRow.call(n, "get", ARGS), qwenRow.output(n), qwenRow.say("Done")]),
  ),
  gemini: [
    geminiRow.header(),
    ...twice((n) => [
      geminiRow.prompt(`u${n}`, "続けて"),
      geminiRow.reply(`a${n}`, "", geminiRow.call(n, "out", { args: ARGS })),
      geminiRow.reply(`b${n}`, "Done"),
    ]),
  ],
};

describe.each(Object.entries(SESSIONS))("following %s", (agent, records) => {
  const bytes = Buffer.from(jsonLines(records).replaceAll('"LONG"', "1234567890123456789"));
  const rows = (events) => events.filter(({ type }) => type !== "usage");

  it("gives what one reading gives, wherever the writes are cut and the follower is started again", () => {
    const folder = newFolder();
    const whole = rows(follow(agent, folder.append("whole.jsonl", bytes)).end());
    expect(ofType(whole, "run_end")).toHaveLength(2);
    let count = 0;
    const stops = fc.array(fc.tuple(fc.nat(bytes.length), fc.boolean()), { maxLength: 6 });
    const property = fc.property(stops, (cuts) => {
      const path = folder.append(`${count++}.jsonl`, "");
      const events = [];
      let follower = follow(agent, path);
      let written = 0;
      for (const [cut, restarts] of cuts.toSorted(([a], [b]) => a - b)) {
        append(path, bytes.subarray(written, cut));
        written = cut;
        events.push(...follower.read());
        if (restarts) follower = follow(agent, path, { from: follower.position });
      }
      append(path, bytes.subarray(written));
      expect(rows([...events, ...follower.end()])).toEqual(whole);
    });
    fc.assert(property, { seed: 12, numRuns: 40 });
  });

  it("keeps an integer past 2^53 in a call's arguments as it was written", () => {
    const [start] = ofType(follow(agent, newFolder().append("a.jsonl", bytes)).end(), "tool_start");
    expect(start.args).toBe('{"id":1234567890123456789}');
  });
});

it("reads a file again from its start once it has been replaced by a shorter one", () => {
  const path = newFolder().append("s1.jsonl", SAMPLES["claude-transcript"]);
  const follower = follow("claude", path);
  expect(story(follower.read())).toBe("(u0 c1 c1:false succeeded)");
  writeFileSync(path, jsonLines(transcript([claude.prompt("Again", { uuid: "v" })])));
  expect(story(follower.read())).toBe("(v");
});

it("counts the lines and the types of record that it cannot read", () => {
  const novel = jsonLines([...SAMPLES["claude-transcript"], { type: "novelty" }, { type: "novelty" }]);
  const follower = follow("claude", newFolder().append("s1.jsonl", `${novel}not JSON\n`));
  follower.end();
  expect([[...follower.unknown], follower.unreadable]).toEqual([[["novelty", 2]], 1]);
});
