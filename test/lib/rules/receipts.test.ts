import { describe, expect, it } from "vitest";
import { compress } from "../../../lib/store/log/commit.ts";
import {
  command,
  currentReceipts,
  engineError,
  range,
  result,
  runEnd,
  runStart,
  start,
  typesOf,
} from "../../support/events.ts";
import { pureSession } from "../../support/pure.ts";

const countsOf = (session) => session.run().toolCalls;

describe("a receipt", () => {
  it("claims no verdict or duration that nobody saw", () => {
    const session = pureSession();
    session.append(result("alone", { ok: undefined, result: "All tests passed" }), start("b"), result("b"));
    session.append(result("backwards", { startedAt: 9_000, endedAt: 1_000 }));
    expect(session.rows("tool_call")).toMatchObject([
      { tool: "unknown", ok: null, startedAt: null, durationMs: null },
      { ok: true, durationMs: null },
      { durationMs: null },
    ]);
  });

  it("that overtakes its start is the call's only one, and the start opens nothing", () => {
    const session = pureSession();
    session.append(result("c"), runEnd());
    expect(session.append(start("c"), start("c", { id: "again" }))).toMatchObject({ accepted: 1, duplicates: 1 });
    expect(typesOf(session.rows())).toEqual(["run_start", "tool_call", "run_end", "tool_start"]);
    expect(countsOf(session)).toEqual({ total: 1, failed: 0, unobserved: 0 });
  });

  it("that is ahead of its start in one request is still named and timed by it", () => {
    const session = pureSession();
    session.append(result("c", { at: 3_000 }), start("c", { at: 1_000 }));
    expect(session.rows("tool_call")).toMatchObject([{ tool: "Bash", args: "ls", durationMs: 2_000 }]);
    expect(session.page().run).toMatchObject({ toolCalls: { total: 1 }, openCalls: [] });
  });

  it("for other work, under an id that an ended run used, is a call of its own", () => {
    const session = pureSession();
    session.append(start("0", { id: "1" }), result("0", { id: "2" }), runEnd());
    session.append(start("0", { id: "3", args: "make" }), runEnd());
    session.append(runStart(), result("0", { id: "4", tool: "Read" }));
    const receipts = currentReceipts(session.rows());
    expect(receipts).toMatchObject([
      { args: "ls" },
      { args: "make", settled: "synthetic" },
      { tool: "Read", settled: "observed" },
    ]);
    expect(new Set(receipts.map((row) => row.runId)).size).toBe(3);
  });

  it("is synthetic when the run ends first, and superseded when the result comes after all", () => {
    const session = pureSession();
    session.append(start("c", { at: 1_000 }), runEnd("cancelled", { at: 61_000 }));
    const unseen = { ok: null, result: null, endedAt: null, durationMs: null };
    expect(session.rows()[2]).toMatchObject({ settled: "synthetic", derived: true, openMs: 60_000, ...unseen });
    expect(countsOf(session)).toEqual({ total: 1, failed: 0, unobserved: 1 });

    session.append(result("c", { ok: false, endedAt: 3_000 }));
    expect(session.append(result("c", { id: "again" }))).toMatchObject({ duplicates: 1 });
    expect(currentReceipts(session.rows())).toMatchObject([
      { settled: "recovered", supersedes: 3, at: "1970-01-01T00:00:03.000Z", durationMs: 2_000, args: "ls" },
    ]);
    expect(session.page()).toMatchObject({ runState: "ended", run: { toolCalls: { failed: 1, unobserved: 0 } } });
  });

  it("that comes late goes to its own run, and leaves the open one alone", () => {
    const session = pureSession();
    session.append(runStart({ runId: "a" }), start("c"), runStart(), runStart(), engineError("down"));
    session.append(result("c"));
    expect(currentReceipts(session.rows())).toMatchObject([{ runId: "a", settled: "recovered" }]);
    expect(session.page()).toMatchObject({ runState: "errored", run: { toolCalls: { total: 0 } } });
  });

  it("is synthetic at once for a start that comes late", () => {
    const session = pureSession();
    session.append(runStart({ runId: "a" }), runEnd(), start("c", { runId: "a" }));
    expect(session.rows().at(-1)).toMatchObject({ settled: "synthetic", runId: "a" });
  });

  it.each([
    ["run id", (run) => ({ runId: run })],
    ["event id", (run, type) => ({ id: `${run} ${type}` })],
  ])("is per run when a call id is used again under another %s", (_name, tag) => {
    const session = pureSession();
    for (const run of ["a", "b"]) {
      session.append(runStart({ runId: run }), start("0", tag(run, "start")), result("0", tag(run, "end")));
    }
    expect(session.rows("tool_call")).toMatchObject([
      { runId: "a", startSeq: 2 },
      { runId: "b", startSeq: 6 },
    ]);
  });
});

it("settles the oldest of ten thousand calls that never finish, in small items, and carries on", () => {
  const session = pureSession();
  for (const batch of range(10)) session.append(...range(1_000, batch * 1_000).map((id) => start(`c${id}`)));
  expect(countsOf(session)).toEqual({ total: 10_000, failed: 0, unobserved: 9_744 });
  session.append(result("c0"), result("c9999"), runEnd());
  const receipts = currentReceipts(session.rows("tool_call"));
  expect([receipts.length, new Set(receipts.map((row) => row.callId)).size]).toEqual([10_000, 10_000]);
  expect(countsOf(session)).toEqual({ total: 10_000, failed: 0, unobserved: 9_998 });
  expect(Math.max(...session.log.commits.map((commit) => compress(JSON.stringify(commit)).length))).toBeLessThan(
    64 * 1024,
  );
});

describe("a transcript's report of a live run", () => {
  const live = (id, args) => [start(id, { args }), result(id)];
  const recorded = (id, args, more = {}) => result(id, { source: "transcript", tool: "Bash", args, ...more });
  const settledOf = (session) => currentReceipts(session.rows()).map((row) => `${row.callId} ${row.settled}`);

  it("adds nothing for a call that it matches, settles an open one, and recovers one that was missed", () => {
    const session = pureSession();
    session.append(...live("h1", { a: 1, b: 2 }), start("h2", { args: "make" }));
    const reports = [recorded("t1", { b: 2, a: 1 }), recorded("t2", "make"), recorded("t3", "ls", { endedAt: 7_000 })];
    expect(session.append(...reports)).toMatchObject({ accepted: 2, duplicates: 1 });
    expect(session.append(...reports)).toMatchObject({ accepted: 0, duplicates: 3 });
    expect(settledOf(session)).toEqual(["h1 observed", "h2 recovered", "t3 recovered"]);
    expect(session.rows().at(-1).at).toBe("1970-01-01T00:00:07.000Z");
    expect(countsOf(session)).toEqual({ total: 3, failed: 0, unobserved: 0 });
  });

  it.each([
    ["other ids", ["t1", "t2"]],
    ["the live id first", ["h1", "t2"]],
    ["the live id second", ["t1", "h1"]],
  ])("keeps a command that ran twice as two calls, with %s, together or one by one", (_name, ids) => {
    for (const isTogether of [true, false]) {
      const session = pureSession();
      session.append(...live("h1", "npm test"));
      const reports = ids.map((id) => recorded(id, "npm test"));
      for (const batch of isTogether ? [reports] : reports.map((report) => [report])) session.append(...batch);
      session.append(...reports.map((report) => ({ ...report, id: `again ${report.callId}` })));
      expect(settledOf(session).map((call) => call.split(" ")[1])).toEqual(["observed", "recovered"]);
    }
  });

  it("pairs its own starts and results with the live calls, after the run has ended", () => {
    const session = pureSession();
    session.append(runStart({ runId: "a" }), ...live("h1", "ls"), start("h2", { args: "make" }), runEnd(), runStart());
    const tag = { source: "transcript", runId: "a" };
    for (const [id, args] of [
      ["t1", "ls"],
      ["t2", "make"],
      ["t3", "pwd"],
    ]) {
      session.append(start(id, { args, ...tag }));
      session.append(result(id, tag));
    }
    expect(settledOf(session)).toEqual(["h1 observed", "h2 recovered", "t3 recovered"]);
    expect(countsOf(session)).toEqual({ total: 0, failed: 0, unobserved: 0 });
  });

  it("does not clear an engine error with old news", () => {
    const session = pureSession();
    session.append(start("h1"), engineError("overloaded"), recorded("t1", "ls"));
    expect(session.state()).toBe("errored");
  });

  it("is the record itself in a run that nobody watched", () => {
    const session = pureSession();
    session.append(command(), recorded("t1", "ls"), recorded("t2", "ls"));
    expect(settledOf(session)).toEqual(["t1 observed", "t2 observed"]);
  });
});
