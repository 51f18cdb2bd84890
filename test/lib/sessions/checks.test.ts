import { describe, expect, it } from "vitest";
import { command, note, pane, range, result, runEnd, runStart, start } from "../../support/events.ts";
import { storedText } from "../../support/raw.ts";
import { FAKE_TOKENS } from "../../support/secrets.ts";
import { useStack } from "../../support/stack.ts";
import { until } from "../../support/wait.ts";

const stack = useStack();

const ran = (callId, line, more = {}) => result(callId, { tool: "Bash", args: { command: line }, ...more });
const failures = (count, more = {}) => range(count).map((id) => ran(`f${id}`, "npm test", { ok: false, ...more }));
const spent = (costUsd) => ({ type: "usage", models: { m: { input: costUsd * 1e3, output: 1, costUsd } } });
const opened = (checks, more = {}) => runStart({ runId: "r", checks, ...more });
const recordOf = (session, runId = "r") => stack.api.ok("GET", `${session.path}/runs/${runId}`);
const resultsOf = async (session, runId = "r") =>
  Object.fromEntries((await recordOf(session, runId)).checks.map(({ check, result }) => [check, result]));

async function sessionOf(...events) {
  const session = stack.api.session();
  await session.append(...events);
  return session;
}

async function told(session, ...types) {
  await stack.settle();
  return (await session.notifications(...types)).sort((a, b) => a.data.timelineSeq - b.data.timelineSeq);
}

describe("a breach", () => {
  it("of the loop check is announced at the fifth repeat, once, and leaves the status alone", async () => {
    const session = await sessionOf(opened());
    for (const call of failures(4)) await session.append(call);
    expect(await resultsOf(session)).toEqual({ noLoop: "unobserved" });
    await session.append(failures(5)[4]);
    const [broken] = await told(session, "check.broken");
    expect(broken.data).toMatchObject({ check: "noLoop", seqs: [2, 3, 4, 5, 6], timelineSeq: 7, runId: "r" });

    await session.append(...failures(25), runEnd());
    const verdict = { check: "noLoop", result: "broken", detail: broken.data.detail, seqs: broken.data.seqs };
    expect(await told(session, "check.broken", "run.finished")).toMatchObject([
      broken,
      { data: { status: "succeeded", checks: [verdict] } },
    ]);
    expect(await session.rows("system")).toMatchObject([{ seq: 7, derived: true, check: verdict }]);
  });

  it("is dated by what broke the check, however late that arrives", async () => {
    const at = Date.now() - 600_000;
    const events = [opened({ maxCostUsd: 5 }, { at }), ...failures(5, { at: at + 1 }), { ...spent(6), at: at + 2 }];
    const rows = await (await sessionOf(...events)).rows("system");
    expect(rows.map((row) => [row.check.check, Date.parse(row.at) - at])).toEqual([
      ["noLoop", 1],
      ["maxCostUsd", 2],
    ]);
  });

  it("of each other check is announced when it happens, before the run's end", async () => {
    const session = await sessionOf(
      opened({ maxCostUsd: 5, forbid: ["push --force"], mustPass: "npm test" }),
      spent(5),
    );
    await session.append(start("p", { args: { command: "git push --force" } }), spent(6), spent(7));
    expect(await resultsOf(session)).toMatchObject({ forbid: "broken", maxCostUsd: "broken", mustPass: "unobserved" });
    await session.append(runEnd());
    expect((await told(session, "check.broken", "run.finished")).map(({ data }) => [data.check, data.seqs])).toEqual([
      ["forbid", [2]],
      ["maxCostUsd", [4]],
      ["mustPass", [1]],
      [undefined, undefined],
    ]);
    const { runs } = await stack.api.ok("GET", `/v1/runs?instance_id=${session.instanceId}`);
    expect(runs[0].checks).toEqual((await recordOf(session)).checks);
  });

  it("that comes to light after the end, and after a later run began, is still announced", async () => {
    const session = await sessionOf(opened({ maxCostUsd: 5, mustPass: "make" }), ran("t", "make"), spent(1), runEnd());
    expect(await resultsOf(session)).toEqual({ noLoop: "met", maxCostUsd: "met", mustPass: "met" });
    await session.append(runStart());
    await session.append({ ...spent(9), runId: "r" }, result("e", { tool: "Edit", args: { path: "a.c" }, runId: "r" }));
    expect((await told(session, "check.broken")).map(({ data }) => data.check)).toEqual(["maxCostUsd", "mustPass"]);
  });

  it("in a backfill is on record, and announced to nobody", async () => {
    const session = stack.api.session();
    await stack.api.ok("POST", `${session.path}/timeline?notify=false`, [opened(), ...failures(5), runEnd()]);
    expect([await resultsOf(session), await told(session)]).toEqual([{ noLoop: "broken" }, []]);
  });
});

describe("a loop", () => {
  const long = (end) => `${"a line of the log\n".repeat(600)}${end}`;

  it.each([
    ["broken", () => long("same")],
    ["met", (id) => long(`${id}%`)],
  ])("is %s by what long results say past the cut", async (verdict, resultOf) => {
    const calls = range(5).map((id) => ran(`c${id}`, "cat log", { result: resultOf(id) }));
    expect(await resultsOf(await sessionOf(opened(), ...calls, runEnd()))).toEqual({ noLoop: verdict });
  });

  it.each([
    ["unobserved", 2],
    ["broken", 0],
  ])("of calls that a transcript fills in is %s if they were %i s apart, around others", async (verdict, gap) => {
    const at = (second) => Date.now() - 60_000 + second * 1000;
    const edits = range(5).map((id) => result(`e${id}`, { tool: "Edit", args: { id }, at: at(2 * id + 1) }));
    const tests = failures(5, { source: "transcript" }).map((call, id) => ({ ...call, at: at(gap * id) }));
    const session = await sessionOf(opened(), ...edits);
    await session.append(...tests, runEnd());
    expect(await resultsOf(session)).toEqual({ noLoop: verdict });
  });
});

it.each([
  ["bodies are withheld", {}, [ran("t", "make", { bodies: "withheld" }), runEnd()]],
  ["calls are not visible", { callsVisible: false }, [runEnd()]],
  ["the run is lost", {}, [ran("t", "make"), runEnd("lost")]],
  ["a pane has a gap", {}, [pane("⚙ Bash make", "  ↳✓ ok"), pane("[10:00:00] Much later."), runEnd()]],
  ["a spool dropped events", {}, [ran("t", "make"), { ...note("Some are gone."), droppedEvents: 3 }, runEnd()]],
])("leaves the checks of calls unobserved when %s", async (_, more, events) => {
  const session = await sessionOf(opened({ forbid: ["rm"], mustPass: "make" }, more), ...events);
  expect(await resultsOf(session)).toEqual({ noLoop: "unobserved", forbid: "unobserved", mustPass: "unobserved" });
});

it("judges a run's earlier calls by the checks that a second start adds", async () => {
  const session = await sessionOf(opened({ mustPass: "make" }), ran("a", "rm -rf a"), ran("b", "make"));
  await session.append(opened({ forbid: ["rm -rf"], mustPass: "other" }), runEnd());
  expect(await resultsOf(session)).toEqual({ noLoop: "met", forbid: "broken", mustPass: "met" });
});

it("stores no secret that a check holds, and still knows its command", async () => {
  const line = `GITHUB_TOKEN=${FAKE_TOKENS.GitHub} make`;
  const session = stack.api.session();
  await stack.api.ok("PUT", `/v1/instances/${session.instanceId}`, { checks: { forbid: [FAKE_TOKENS.GitHub] } });
  await session.append(opened({ mustPass: line }), ran("t", line), runEnd());
  expect(await resultsOf(session)).toMatchObject({ forbid: "unobserved", mustPass: "met" });
  expect(storedText(await stack.scan())).not.toContain(FAKE_TOKENS.GitHub);
});

describe("an instance", () => {
  it("changes only the fields that a PUT names", async () => {
    const put = (body) => stack.api.ok("PUT", "/v1/instances/partial", body);
    const all = { tools: ["Read"], checks: { maxCostUsd: 1 }, expectRunEverySeconds: 9e6 };
    for (const [name, value] of Object.entries(all)) await put({ [name]: value });
    expect(await put({})).toMatchObject(all);
    expect(await put({ tools: null })).toMatchObject({ ...all, tools: null });
    expect(Object.keys(await put({ checks: null, expectRunEverySeconds: null }))).toEqual([
      "instanceId",
      "createdAt",
      "tools",
    ]);
    expect((await stack.api.send("PUT", "/v1/instances/partial", { checks: { maxCost: 1 } })).status).toBe(400);
  });

  it("gives its checks to each live run, under the run's own", async () => {
    const session = stack.api.session();
    await stack.api.ok("PUT", `/v1/instances/${session.instanceId}`, { checks: { maxCostUsd: 1, noLoop: false } });
    await session.append(command("go", { runId: "plain" }), spent(2), runEnd());
    await session.append(opened({ maxCostUsd: 3 }), spent(2), runEnd());
    await session.append(
      command("go", { runId: "late" }),
      opened({ maxCostUsd: 3 }, { runId: "late" }),
      spent(2),
      runEnd(),
    );
    await stack.api.ok("POST", `${session.path}/timeline?notify=false`, [runStart({ runId: "old" }), runEnd()]);
    expect(await Promise.all(["plain", "r", "late", "old"].map((runId) => resultsOf(session, runId)))).toEqual([
      { maxCostUsd: "broken" },
      { maxCostUsd: "met" },
      { maxCostUsd: "met" },
      { noLoop: "met" },
    ]);
  });
});

describe("with the producer dead", () => {
  it("maxSeconds fires, whatever state the run was left in", async () => {
    const left = [[], [{ type: "waiting", reason: "human" }], [opened({ maxSeconds: 30 })]];
    const sessions = await Promise.all(
      left.map((events, index) => sessionOf(opened(index < 2 ? { maxSeconds: 30 } : {}), ...events)),
    );
    stack.advance(20);
    expect(await told(sessions[0], "check.broken")).toEqual([]);
    stack.advance(11);
    for (const session of sessions) {
      expect(await told(session, "check.broken")).toMatchObject([{ data: { check: "maxSeconds", seqs: [1] } }]);
      expect(await recordOf(session)).toMatchObject({ status: null, checks: [{}, { result: "broken" }] });
    }
  });

  it("instance.silent fires once a spell, and a run begins the next", async () => {
    const session = stack.api.session();
    const expectEvery = (seconds) =>
      stack.api.ok("PUT", `/v1/instances/${session.instanceId}`, { expectRunEverySeconds: seconds });
    const silencesAfter = async (seconds) => {
      stack.advance(seconds);
      const isOwed = ({ pk, dueAt, rings }) =>
        pk.S.endsWith(session.instanceId) && (rings || Number(dueAt?.N) <= stack.services.now());
      await until(async () => !(await stack.scan({ FilterExpression: "attribute_exists(dueAt)" })).some(isOwed));
      return stack.api.readAll("/v1/events", `&instance_id=${session.instanceId}&types=instance.silent`);
    };

    await expectEvery(100);
    expect(await silencesAfter(60)).toEqual([]);
    await expectEvery(100);
    expect(await silencesAfter(41)).toMatchObject([{ data: { expectRunEverySeconds: 100, lastRunAt: null } }]);
    await expectEvery(100);
    expect(await silencesAfter(500)).toHaveLength(1);

    for (const _ of range(2)) {
      await session.append(runStart(), runEnd());
      await stack.settle();
      expect(await silencesAfter(70)).toHaveLength(1);
    }
    await stack.api.ok("POST", `${session.path}/timeline?notify=false`, [runStart(), runEnd()]);
    expect(await silencesAfter(31)).toMatchObject([{}, { data: { lastRunAt: expect.any(String) } }]);

    await session.append(runStart(), runEnd());
    await expectEvery(null);
    expect(await silencesAfter(500)).toHaveLength(2);
  });
});
