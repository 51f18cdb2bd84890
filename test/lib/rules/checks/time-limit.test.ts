import { expect, it } from "vitest";
import { note, result, runEnd, runStart } from "../../../support/events.ts";
import { pureSession } from "../../../support/pure.ts";

const usage = { type: "usage", models: { m: { input: 9, output: 1 } } };
const resultOf = (session) => session.run().checks.find(({ check }) => check === "maxSeconds").result;

/** A run with a limit of 60 s that started an hour before its first event arrives. */
function lateRun() {
  const session = pureSession();
  const startedAt = session.now() - 3_600_000;
  const at = (second, event) => ({ ...event, runId: "r", at: startedAt + second * 1000 });
  session.append(at(0, runStart({ checks: { maxSeconds: 60 } })));
  return { session, at };
}

it("raises no alarm for a run that kept to its limit and arrives late, in any number of requests", () => {
  const { session, at } = lateRun();
  const events = [
    at(1, runStart({ checks: { forbid: ["rm"] } })),
    at(10, usage),
    at(20, result("a")),
    at(30, note("n")),
  ];
  for (const event of events) {
    session.advance(25);
    session.append(event);
    expect([resultOf(session), session.records()[0].checks[1].result]).toEqual(["unobserved", "unobserved"]);
  }
  session.append(at(59, runEnd()));
  expect([resultOf(session), session.notifications("check.broken")]).toEqual(["met", []]);
});

it.each([usage, result("a"), note("n")])("is broken by %j from after the limit, and dated by it", (event) => {
  const { session, at } = lateRun();
  session.append(at(61, event));
  expect(session.notifications("check.broken")).toHaveLength(1);
  expect(Date.parse(session.rows("system").at(-1).at)).toBe(at(61, {}).at);
});

it("is broken by the service's clock once the run falls silent, and corrected by a late end inside the limit", () => {
  const { session, at } = lateRun();
  session.advance(61);
  expect([resultOf(session), session.notifications("check.broken").length]).toEqual(["broken", 1]);
  session.append(at(50, runEnd()));
  expect(session.notifications("run.finished")[0].data.checks[1]).toMatchObject({ check: "maxSeconds", result: "met" });
  expect(resultOf(session)).toBe("met");
});
