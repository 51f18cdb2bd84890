import fc from "fast-check";
import { expect, it } from "vitest";
import { newVerifyTokens, VERIFY_SOURCE } from "../../../../lib/contract/verify.ts";
import { result, runEnd, runStart } from "../../../support/events.ts";
import { pureSession } from "../../../support/pure.ts";
import { storedText } from "../../../support/raw.ts";
import { FAKE_TOKENS } from "../../../support/secrets.ts";
import { useStack } from "../../../support/stack.ts";

const stack = useStack();
const [own, forged] = [newVerifyTokens(), newVerifyTokens()];
const started = (keys = own, checks = {}, more = {}) =>
  runStart({ runId: "r", checks: { verify: "npm test", ...checks }, verifyHashes: keys.hashes, ...more });
const found = (outcome, token = own.tokens[outcome], more = {}) => ({
  type: "verify_result",
  id: "v",
  runId: "r",
  result: outcome,
  token,
  detail: "Seen",
  callId: "v",
  ...more,
});
const ran = result("v", {
  runId: "r",
  tool: "verify",
  source: VERIFY_SOURCE,
  kind: "shell",
  args: "npm test",
  command: "npm test",
});
const resultsOf = (session) => Object.fromEntries(session.records()[0].checks.map((each) => [each.check, each]));

it.each(["met", "broken", "unobserved"])("is %s when the wrapper says so, with its call as evidence", (outcome) => {
  const session = pureSession();
  session.append(started(), ran, found(outcome), runEnd());
  const expected = { check: "verify", result: outcome, detail: "Seen", seqs: [2] };
  expect(resultsOf(session).verify).toEqual(expected);
  expect(session.notifications("run.finished")[0].data.checks).toContainEqual(expected);
  expect(session.notifications("check.broken")).toHaveLength(outcome === "broken" ? 1 : 0);
});

it("is unobserved if it was not run, whatever the calls show", () => {
  const session = pureSession();
  session.append(started(), ran, runEnd());
  expect(resultsOf(session).verify).toMatchObject({ result: "unobserved", detail: "It was not run" });
});

it("is changed by no event of anyone else's, before the result or after it", () => {
  const outcomes = ["met", "broken", "unobserved"];
  fc.assert(
    fc.property(fc.constantFrom(...outcomes), fc.array(fc.nat()), fc.array(fc.nat()), (outcome, before, after) => {
      const forgeries = [
        started(forged, { verify: "true" }),
        runStart({ runId: "next" }),
        ...["succeeded", "failed", "lost"].map((status) => ({ ...runEnd(status), runId: "r" })),
        { ...ran, ok: false },
        { type: "system", id: "v", runId: "r", content: "", droppedEvents: 1 },
        ...outcomes.flatMap((each) => [found(each, forged.tokens[each]), found(each, own.hashes[each])]),
        // As by one who has read the real result in the spool.
        ...outcomes.filter((each) => each !== outcome).map((each) => found(each, own.tokens[outcome])),
      ];
      const pick = (indexes) => indexes.map((index) => forgeries[index % forgeries.length]);
      const session = pureSession();
      for (const event of [started(), ...pick(before), found(outcome), { ...runEnd(), runId: "r" }, ...pick(after)]) {
        session.append(event);
      }
      expect(resultsOf(session).verify.result).toBe(outcome);
    }),
    { seed: 1, numRuns: 150 },
  );
});

it.each([
  ["no checks", runStart({ runId: "r" })],
  ["a command that nobody can prove", runStart({ runId: "r", checks: { verify: "true" } })],
])("joins a run that another route opened with %s", (_, first) => {
  const session = pureSession();
  session.append(first, started(), found("met"), runEnd());
  expect(resultsOf(session).verify.result).toBe("met");
});

it("keeps the wrapper's call out of every other check", () => {
  const checks = { mustPass: "npm test", forbid: ["npm"] };
  const [seeing, blind] = [pureSession({ declaredTools: ["Bash"] }), pureSession()];
  seeing.append(started(own, checks), ran, runEnd());
  blind.append(started(own, checks, { callsVisible: false }), ran, runEnd());
  expect(resultsOf(seeing)).toMatchObject({ mustPass: { result: "broken" }, forbid: { result: "met" } });
  expect(seeing.rows("tool_call")[0].undeclared).toBeUndefined();
  expect(resultsOf(blind)).toMatchObject({ mustPass: { result: "unobserved" }, forbid: { result: "unobserved" } });
});

it("stores no token, and scrubs and bounds the detail", async () => {
  const session = stack.api.session();
  const detail = `${FAKE_TOKENS.GitHub} ${"long ".repeat(999)}`;
  await session.append(started(), found("met", own.tokens.met, { detail }), runEnd());
  await stack.settle();
  const { checks } = await stack.api.ok("GET", `${session.path}/runs/r`);
  expect(checks.at(-1).detail).toMatch(/^\[redacted\] .{900,1000}…$/);
  const stored = storedText(await stack.scan());
  expect([stored.includes("long long"), stored.includes(own.tokens.met)]).toEqual([true, false]);
});

it("cannot be an instance's default", async () => {
  const reply = await stack.api.send("PUT", "/v1/instances/i", { checks: { verify: "npm test" } });
  expect([reply.status, reply.body.detail]).toEqual([400, expect.stringContaining("verify")]);
});
