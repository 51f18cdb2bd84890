import fc from "fast-check";
import { expect, it } from "vitest";
import { note, result, runEnd, runStart } from "../../../support/events.ts";
import { pureSession } from "../../../support/pure.ts";
import { bash, edit, failing, times, verdictsOf } from "../../../support/verdicts.ts";

const checks = { mustPass: "npm test", noLoop: false };
const CALLS = [bash("npm test"), bash("npm test"), failing("npm test"), bash("npm test | tail"), bash("rm a"), edit()];
/** A few of these fill a commit. */
const long = note("x".repeat(30_000));

const reported = (calls, now) =>
  calls.map((call, index) => result(`c${index}`, { ...call, runId: "r", at: now + index, startedAt: now + index }));

it("judges mustPass on every call, however they fall into requests and commits, before the end or after it", () => {
  const seen = new Set();
  const story = fc.record({
    calls: fc.array(fc.constantFrom(...CALLS), { maxLength: 6 }),
    endsAfter: fc.nat(6),
    endings: fc.constantFrom([runEnd()], [runEnd("lost"), runEnd()], [runStart({ runId: "next" }), runEnd()]),
    breaks: fc.array(fc.constantFrom("none", "request", "commit"), { minLength: 9, maxLength: 9 }),
  });
  fc.assert(
    fc.property(story, ({ calls, endsAfter, endings, breaks }) => {
      const session = pureSession();
      const events = [runStart({ runId: "r", checks }), ...reported(calls, session.now())];
      events.splice(endsAfter + 1, 0, ...endings.map((ending) => ({ runId: "r", ...ending })));
      const requests = [[]];
      for (const [index, event] of events.entries()) {
        requests.at(-1).push(event, ...(breaks[index] === "commit" ? [long, long, long, long] : []));
        if (breaks[index] === "request") requests.push([]);
      }
      for (const request of requests) session.append(...request);

      const finished = session.notifications("run.finished").findLast(({ data }) => data.status === "succeeded");
      expect(finished.data.checks[0].result).toBe(verdictsOf(checks, calls.slice(0, endsAfter)).mustPass.result);
      const [recorded] = session.records()[0].checks;
      expect(recorded.result).toBe(verdictsOf(checks, calls).mustPass.result);
      seen.add(recorded.result);
    }),
    { seed: 1, numRuns: 150 },
  );
  expect([...seen].sort()).toEqual(["broken", "met", "unobserved"]);
});

it("finds the same loop at the same call, however the calls fall into requests", () => {
  const seen = new Set();
  const call = fc.constantFrom(
    ...CALLS,
    bash("sleep 1"),
    bash("npm test", { result: "other" }),
    edit("c", { ok: null }),
  );
  const some = (minLength) => fc.array(call, { minLength, maxLength: 4 });
  const story = fc.record({ before: some(0), cycle: some(1), laps: fc.integer({ min: 4, max: 6 }), size: fc.nat(30) });
  fc.assert(
    fc.property(story, ({ before, cycle, laps, size }) => {
      const session = pureSession();
      const calls = [...before, ...times(laps, () => cycle)];
      const events = [runStart({ runId: "r" }), ...reported(calls, session.now()), runEnd()];
      while (events.length) session.append(...events.splice(0, size + 1));

      const { result, seqs } = verdictsOf({}, calls).noLoop;
      expect(session.records()[0].checks).toMatchObject([{ result, seqs }]);
      expect(session.rows("system").map(({ seq }) => seq - 1)).toEqual(result === "broken" ? seqs.slice(-1) : []);
      seen.add(result);
    }),
    { seed: 1, numRuns: 150 },
  );
  expect([...seen]).toEqual(expect.arrayContaining(["broken", "met"]));
});
