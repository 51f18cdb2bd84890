import { Command } from "commander";
import { describe, expect, it } from "vitest";
import { recordArguments, withRecordFlags } from "../../cli/record/options.ts";
import { canBeAnswered, stopReply } from "../../lib/agents/claude/hooks-replies.ts";
import { stopIn } from "../../recorder/control/inbox.ts";
import { judgeStrictly } from "../../recorder/control/strict.ts";

const run = (results = {}, status = "succeeded", controls = []) => ({
  ...{ status, controls, pollAfterMs: 1_000 },
  checks: Object.entries(results).map(([check, result]) => ({ check, result, detail: "Why", seqs: [] })),
});

describe("--strict", () => {
  const mustPass = { mustPass: "make" };
  it.each([
    ["every check is met", 0, true, mustPass, [run({ noLoop: "met", mustPass: "met" })]],
    ["a program that makes no calls states no check", 0, true, undefined, [run({ noLoop: "unobserved" })]],
    ["a later turn makes the command pass", 0, true, mustPass, [run({ mustPass: "broken" }), run({ mustPass: "met" })]],
    ["the run failed with its checks met", 1, false, mustPass, [run({ mustPass: "met" }, "failed")]],
    ["the run failed and the service is down", 1, false, mustPass, undefined],
    ["another route saw the run cancelled", 1, true, undefined, [run({}, "cancelled")]],
    ["the run looped, unasked", 3, true, undefined, [run({ noLoop: "broken" })]],
    ["the run was stopped at a breach", 3, false, undefined, [run({ maxCostUsd: "broken" }, "cancelled")]],
    ["an earlier turn broke a check", 3, true, undefined, [run({ forbid: "broken" }), run({ forbid: "met" })]],
    ["a stated check is unobserved", 4, true, mustPass, [run({ mustPass: "unobserved" })]],
    ["an instance's check is unobserved", 4, true, undefined, [run({ maxCostUsd: "unobserved" })]],
    ["the loop check was asked for and is unobserved", 4, true, { noLoop: true }, [run({ noLoop: "unobserved" })]],
    ["a stated check was not judged", 4, true, mustPass, [run({ noLoop: "met" })]],
    ["the service has not seen the end", 4, true, undefined, [run({}, null)]],
    ["the service is down", 4, true, undefined, undefined],
  ])("when %s, exits %i", (_name, code, succeeded, stated, runs) => {
    const ending = judgeStrictly(succeeded, stated, runs);
    expect([ending.code, ending.reasons.length > 0]).toEqual([code, code !== 0]);
  });

  const verify = { verify: "make" };
  const found = (result) => ({ verified: { check: "verify", result, detail: "Why", seqs: [] } });
  it.each([
    ["the service is down and verify is met", 0, { ...verify, noLoop: false }, undefined, found("met")],
    ["the service is down and verify is broken", 3, verify, undefined, found("broken")],
    ["the service is down and verify is unobserved", 4, verify, undefined, found("unobserved")],
    ["the service is down and another check is stated", 4, { ...verify, ...mustPass }, undefined, found("met")],
    [
      "the service is down and a limit was passed",
      3,
      { maxSeconds: 1 },
      undefined,
      { breaches: run({ maxSeconds: "broken" }).checks },
    ],
    ["the service refuses the key", 4, verify, undefined, { ...found("met"), isRefused: true }],
    ["the service has another result for verify", 3, verify, [run({ verify: "met" })], found("broken")],
    [
      "an earlier turn was not verified",
      0,
      verify,
      [run({ verify: "unobserved" }), run({ verify: "met" })],
      found("met"),
    ],
  ])("when %s, exits %i", (_name, code, stated, runs, own) => {
    expect(judgeStrictly(true, stated, runs, own).code).toBe(code);
  });
});

it("stops a run only for what its machine opted in to", () => {
  const asked = run({}, null, [{ id: "ctl_3", action: "stop", reason: "Wrong branch" }]);
  const broken = run({ noLoop: "broken", forbid: "unobserved" }, null);
  expect(stopIn(asked, { allowControl: true }).why).toBe("Stopped on request: Wrong branch");
  expect(stopIn(broken, { stopOnBreak: true }).why).toContain("broken check");
  expect(stopIn(asked, { stopOnBreak: true })).toBeUndefined();
  expect(stopIn(broken, { allowControl: true })).toBeUndefined();
  expect(stopIn(run({ forbid: "unobserved" }, null), { stopOnBreak: true })).toBeUndefined();
});

it("writes the flags for a hook so that they read back the same", () => {
  const parse = (words) => withRecordFlags(new Command().exitOverride()).parse(words, { from: "user" }).opts();
  const options = parse([
    ...["--max-cost", "0.0000001", "--max-time", "100s", "--must-pass", "a && 'b'", "--forbid=--force"],
    ...["--forbid", "x=y", "--no-loop-check", "--stop-on-break", "--allow-control"],
  ]);
  expect(options).toMatchObject({ maxCost: 1e-7, maxTime: 100, forbid: ["--force", "x=y"], loopCheck: false });
  expect(parse(recordArguments(options))).toEqual(options);
  expect(recordArguments(parse([]))).toEqual([]);
});

it("holds a hook for an answer only at a yes-or-no prompt that is on a screen", () => {
  const asks = (tool_name) => ({ hook_event_name: "PermissionRequest", tool_name });
  expect(canBeAnswered(asks("Bash"), { CLAUDE_CODE_ENTRYPOINT: "cli" })).toBe(true);
  expect(canBeAnswered(asks("Bash"), { CLAUDE_CODE_ENTRYPOINT: "sdk-cli" })).toBe(false);
  expect(canBeAnswered(asks("AskUserQuestion"), {})).toBe(false);
  expect(canBeAnswered({ hook_event_name: "PreToolUse", tool_name: "Bash" }, {})).toBe(false);
});

it("keeps a stopped turn's next call from running, and never blocks a new prompt", () => {
  const replyTo = (hook_event_name) => stopReply({ hook_event_name }, "Why");
  expect(replyTo("PreToolUse")).toMatchObject({ continue: false, hookSpecificOutput: { permissionDecision: "deny" } });
  expect(replyTo("PermissionRequest").hookSpecificOutput.decision).toMatchObject({ behavior: "deny", interrupt: true });
  expect(replyTo("UserPromptSubmit")).toBeUndefined();
});
