import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { jsonLines, ofType } from "../support/agents.ts";
import { currentReceipts } from "../support/events.ts";
import { History } from "../support/history.ts";
import { useImporters } from "../support/importing.ts";
import { claude, codex, SAMPLES, START, transcript } from "../support/records.ts";
import { EVERY_SAMPLE } from "../support/samples.ts";
import { importedTotals } from "../support/spending.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useImporters(stack);
const iso = (seconds) => new Date(START + seconds * 1000).toISOString();
const without = (rows, ...fields) =>
  rows.map((row) => Object.fromEntries(Object.entries(row).filter(([name]) => !fields.includes(name))));

describe("runfeed import", () => {
  it.each(Object.keys(EVERY_SAMPLE))("recognises %s, and stores nothing the second time", async (format) => {
    const { run, file, target, session } = newUser();
    const path = file(EVERY_SAMPLE[format]);
    const first = await run(["import", path, ...target]);
    expect(first).toMatchObject({ code: 0, stderr: "", stdout: expect.stringContaining(`: ${format}\n`) });
    const rows = await session.rows();
    expect(currentReceipts(rows)).toMatchObject([{ ok: false, settled: "observed" }]);
    expect(ofType(rows, "run_end")).toMatchObject([{ status: "succeeded", detail: "Done" }]);

    expect((await run(["import", path, ...target])).stdout).toContain("stored 0 events");
    expect(await session.rows()).toEqual(rows);
  });

  it("announces a run once, however often its file is imported", async () => {
    const { run, file, target, session } = newUser();
    const path = file(SAMPLES["claude-transcript"]);
    for (let count = 0; count < 2; count++) await run(["import", path, ...target]);
    await stack.settle();
    expect(await session.notifications("run.finished")).toHaveLength(1);
  });

  it("keeps recorded times, and claims no duration where there are none", async () => {
    const timed = newUser();
    await timed.run(["import", timed.file(SAMPLES["claude-transcript"]), ...timed.target]);
    expect((await timed.session.page()).run).toMatchObject({ startedAt: iso(0), endedAt: iso(3) });
    expect(await timed.session.rows("tool_call")).toMatchObject([{ startedAt: iso(1), durationMs: 1000 }]);

    const untimed = newUser();
    await untimed.run(["import", ...untimed.target], { input: jsonLines(SAMPLES["codex-exec"]) });
    expect(await untimed.session.rows("tool_call")).toMatchObject([{ durationMs: null }]);
  });

  it("reads past a BOM, CRLF, noise, a 15 MB line, an image and a half-written line, and counts what it skips", async () => {
    const { run, file, target, session } = newUser();
    const image = [{ type: "image", source: { media_type: "image/png", data: "A".repeat(100_000) } }];
    const records = [
      claude.init(),
      claude.call("big"),
      claude.output("big", "x\u2028y ".repeat(2_500_000)),
      claude.call("img"),
      claude.output("img", image),
      claude.result(),
    ];
    const lines = records.map((record) => JSON.stringify(record));
    const path = file(
      `\ufeff${["[wrapper] starting", ...lines.toSpliced(2, 0, "", "42"), '{"type":"assis'].join("\r\n")}`,
    );
    const { code, stdout } = await run(["import", path, ...target]);
    expect([code, stdout]).toEqual([0, expect.stringContaining("skipped 3 lines")]);
    const [big, img] = await session.rows("tool_call");
    expect(big.result.length + big.resultDropped).toBe(10_000_000);
    expect(img.result).toMatch(/^\[image\/png not stored, digest \w{8}\]$/);
  });

  it("recovers the open call of a file that had stopped mid-run, and corrects its ending", async () => {
    const { run, file, target, session } = newUser();
    await run(["import", file(SAMPLES["claude-transcript"].slice(0, 2)), ...target]);
    await run(["import", file(SAMPLES["claude-transcript"]), ...target]);
    const rows = await session.rows();
    expect(currentReceipts(rows)).toMatchObject([{ settled: "recovered", endedAt: iso(2) }]);
    expect(ofType(rows, "run_end")).toMatchObject([
      { status: "lost", inferred: true },
      { status: "succeeded", supersedes: ofType(rows, "run_end")[0].seq },
    ]);
  });

  it("notes the ending of a longer file whose last answer states no stop reason", async () => {
    const { run, file, target, session } = newUser();
    const records = transcript([claude.prompt("Go"), claude.call("a"), claude.output("a"), claude.say("Done", null)]);
    await run(["import", file(records.slice(0, 2)), ...target]);
    await run(["import", file(records), ...target]);
    expect(await session.rows("system")).toMatchObject([
      { content: expect.stringMatching(/ended as lost.*succeeded/s) },
    ]);
  });

  it("imports every file though nobody reads its report", async () => {
    const { start, file, target, session } = newUser();
    const paths = ["1", "2", "3", "4"].map((said) => file([...codex.start(), codex.say(said), codex.done]));
    const { child, exited } = start(["import", ...paths, ...target]);
    child.stdout.destroy();
    expect(await exited).toMatchObject({ code: 0, stderr: "" });
    expect(await session.rows("run_end")).toHaveLength(paths.length);
  });

  it.skipIf(process.platform === "win32")("imports the rest of a folder that has an unreadable entry", async () => {
    const { run, file, home, target, session } = newUser();
    symlinkSync("a.jsonl", join(home, "a.jsonl"));
    file(SAMPLES.pi, "b.jsonl");
    expect(await run(["import", home, ...target])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`Skipped ${join(home, "a.jsonl")}`),
    });
    expect(await session.rows("run_end")).toHaveLength(1);
  });

  it("explains a key that was pasted with an ellipsis", async () => {
    const { run, file } = newUser({ RUNFEED_KEY: "rf_1234…" });
    expect((await run(["import", file(SAMPLES.pi)])).stderr).toContain("The key has a character that no key has");
  });

  it("takes an empty RUNFEED_INSTANCE as unset", async () => {
    const { run, file } = newUser({ RUNFEED_INSTANCE: "" });
    expect((await run(["import", file(SAMPLES.pi)])).stdout).toContain("instance pi,");
  });

  it("with --keep-open, gives a growing file the timeline that one import would", async () => {
    const [stepwise, whole] = [newUser(), newUser()];
    const records = SAMPLES["claude-transcript"];
    for (let length = 1; length <= records.length; length++) {
      await stepwise.run(["import", stepwise.file(records.slice(0, length)), "--keep-open", ...stepwise.target]);
    }
    await whole.run(["import", whole.file(records), ...whole.target]);
    expect(without(await stepwise.session.rows(), "createdAt")).toEqual(
      without(await whole.session.rows(), "createdAt"),
    );
  });

  it("keeps apart two invocations of one Codex thread, whose call ids repeat", async () => {
    const { run, file, target, session } = newUser();
    const invocation = (said) => [...codex.start(), codex.say(said), ...codex.command("item_1"), codex.done];
    await run(["import", file(invocation("first")), ...target]);
    await run(["import", file([...invocation("first"), ...invocation("second")]), ...target]);
    expect((await session.rows("run_end")).map(({ detail }) => detail)).toEqual(["first", "second"]);
    expect(await session.rows("tool_call")).toHaveLength(2);
  });

  it("imports a folder quietly, a subagent into a session of its own, and names what it passes over", async () => {
    const { run, file, home, session } = newUser();
    mkdirSync(join(home, "logs/subagents"), { recursive: true });
    const records = [claude.prompt("Look"), claude.say("Seen")];
    file(transcript(records), "logs/main.jsonl");
    file(
      transcript(records.map((record) => ({ ...record, isSidechain: true, agentId: "a1" }))),
      "logs/subagents/a1.jsonl",
    );
    file('{"agentType":"Explore"}', "logs/subagents/a1.meta.json");
    const { code, stdout, stderr } = await run(["import", join(home, "logs"), "--instance", session.instanceId]);
    expect([code, stdout, stderr]).toEqual([
      0,
      expect.stringContaining("2 files; skipped 1 file"),
      expect.stringContaining("a1.meta.json"),
    ]);
    expect((await stack.api.session(session.instanceId, "s1.agent-a1").page()).run.status).toBe("succeeded");
    await stack.settle();
    expect(await session.notifications()).toEqual([]);
  });

  it("totals a history with every known trap as it was served, and the same after a second import", async () => {
    const user = newUser();
    const history = new History(user.home);
    history.addClaude();
    history.addCodex();
    const totals = await importedTotals(stack, user);
    expect(totals).toMatchObject(history.truth);
    expect(totals.claude).toMatchObject({ unpriced: 0, unmeasured: 0 });
    expect(await importedTotals(stack, user)).toEqual(totals);
  });

  it("counts once a subagent that was imported before its parent", async () => {
    const user = newUser();
    const history = new History(user.home, ["subagents"], { turns: 1, calls: 1 });
    history.addClaude();
    history.addCodex();
    const files = readdirSync(user.home, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
    // A subagent's file sorts after its parent's.
    for (const name of files.sort().reverse()) {
      await user.run(["import", join(user.home, name), "--instance", user.session.instanceId]);
    }
    const { claude, codex } = history.truth;
    expect(await importedTotals(stack, user)).toMatchObject({
      claude: { ...claude, runs: 2 },
      codex: { ...codex, runs: 2 },
    });
  });

  it("makes no run of records that it does not know, and counts them by type", async () => {
    const { run, file, target } = newUser();
    const novel = { type: "message", message: { role: "novelty" } };
    const { stdout } = await run(["import", file([SAMPLES.pi[0], { type: "x" }, { type: "x" }, novel]), ...target]);
    expect(stdout).toMatch(/nothing to store\n.*does not know: x \(2\), message\/novelty \(1\)/);
  });

  it("stores an integer past 2^53 in a call's arguments as it was written", async () => {
    const { run, file, target, session } = newUser();
    const text = jsonLines([claude.init(), claude.call("c", { id: "N" })]).replace('"N"', "1234567890123456789");
    await run(["import", file(text), ...target]);
    expect(await session.rows("tool_start")).toMatchObject([{ args: '{"id":1234567890123456789}' }]);
  });

  const table = [
    { seq: 7, type: "command", content: 'Fix "it" {now}\\', created_at: "2025-03-01 10:00:00", user_id: 1 },
    { seq: 8, type: "outcome", content: "done — fixed", created_at: "2025-03-01 10:00:05", user_id: 1 },
  ];
  it.each([
    ["JSON Lines", jsonLines(table)],
    ["an indented array", JSON.stringify(table, null, 2)],
    [
      "an array with a row a line, newest first",
      `[${table
        .toReversed()
        .map((row) => JSON.stringify(row))
        .join(",\n")}]`,
    ],
    ["a query tool's reply", JSON.stringify([{ results: table, success: true }], null, 2)],
    [
      "rows dated in epoch seconds",
      jsonLines(table.map((row, index) => ({ ...row, created_at: START / 1000 + index * 5 }))),
    ],
    ["an append request", JSON.stringify({ events: table })],
  ])("reads a coding_timeline export saved as %s", async (_name, content) => {
    const { run, file, target, session } = newUser();
    await run(["import", file(content), ...target]);
    expect(await session.rows("command", "run_end")).toMatchObject([
      { id: "7", content: table[0].content, at: iso(0) },
      { status: "succeeded", at: iso(5) },
    ]);
  });

  it("files a table's rows under the sessions that they name", async () => {
    const { run, file, session } = newUser();
    const rows = ["a", "b"].flatMap((id) =>
      table.map((row) => ({ ...row, session_id: id, instance_id: session.instanceId })),
    );
    await run(["import", file(rows)]);
    for (const id of ["a", "b"])
      expect(await stack.api.session(session.instanceId, id).rows("command")).toHaveLength(1);
  });

  it("rebuilds a session from its exported rows, with nothing derived twice", async () => {
    const { run, file, target, session } = newUser();
    const original = stack.api.session();
    await original.append(
      { type: "command", content: "Test it", at: iso(0) },
      { type: "terminal", content: '⚙ Bash {"command":"ls"}\n  ↳✓ a.txt\n[error] Not logged in\n', at: iso(1) },
      { type: "outcome", content: "failed — no login", at: iso(2) },
      { type: "run_start", runId: "r2", labels: { issue: "4" }, at: iso(3) },
      { type: "tool_start", callId: "open", tool: "Read", at: iso(4) },
      { type: "tool_start", callId: "late", tool: "Read", at: iso(4) },
      { type: "run_end", status: "cancelled", at: iso(6) },
      { type: "tool_call", callId: "late", ok: true, result: "text", at: iso(5) },
    );
    const exported = await original.rows();
    await run(["import", file(exported), ...target]);
    const comparable = (rows) => without(rows, "createdAt", "id", "derived");
    expect(comparable(await session.rows())).toEqual(comparable(exported));
    expect((await run(["import", file(exported), ...target])).stdout).toContain("stored 0 events");

    const back = ["--instance", original.instanceId, "--session", original.sessionId];
    expect((await run(["import", file(exported), ...back])).stdout).toContain("stored 0 events");
    expect(await original.rows()).toEqual(exported);
  });

  it.each([
    ["tables", (content, at) => ({ seq: 1, type: "system", content, created_at: at })],
    ["exports", (content, at) => ({ seq: 1, id: "1", type: "system", content, runId: null, at, createdAt: at })],
  ])("keeps the rows of two %s that use the same ids, in one session and once", async (_name, row) => {
    const { run, file, target, session } = newUser();
    const paths = [file([row("first", iso(0))]), file([row("second", iso(9))])];
    await run(["import", ...paths, ...target]);
    await run(["import", ...paths.toReversed(), ...target]);
    expect((await session.rows()).map(({ content }) => content)).toEqual(["first", "second"]);
  });

  it.each([
    ["an unknown format", '{"hello":"world"}\n', [], /not recognised.*claude-stream, claude-transcript, codex-exec/],
    ["dates that could be read two ways", [{ ...table[0], created_at: "01/03/2025" }], [], /at: expected ISO 8601/],
    ["JSON that is not valid", '{"sessionId":"g",}', [], /no valid JSON record\. It begins: \{"sessionId"/],
    ["an empty file", "", [], /It is empty/],
    ["the wrong --format", SAMPLES.pi, ["--format", "codex-exec"], /This is pi, not codex-exec/],
    ["a bad --session", SAMPLES.pi, ["--session", "a b"], /1 to 128 characters/],
  ])("explains %s", async (_name, content, args, message) => {
    const { run, file } = newUser();
    expect(await run(["import", file(content), ...args])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});
