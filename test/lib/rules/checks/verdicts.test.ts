import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { runEnd, runStart } from "../../../support/events.ts";
import { pureSession } from "../../../support/pure.ts";
import { bash, call, edit, failing, times, verdictsOf } from "../../../support/verdicts.ts";

const ALL = { maxCostUsd: 5, maxSeconds: 600, forbid: ["git push --force"], mustPass: "npm test" };
const assumedAt = (costUsd) => ({ costUsd, explanation: "No price" });
const resultsOf = (verdicts) =>
  Object.values(verdicts)
    .map(({ result }) => result[0])
    .join("");

// In order: noLoop, maxCostUsd, maxSeconds, forbid, mustPass.
it.each([
  [{}, "mmmmm"],
  [{ costUsd: 5, durationMs: 600_000 }, "mmmmm"],
  [{ costUsd: 5.01, durationMs: 600_001 }, "mbbmm"],
  [{ costUsd: null, durationMs: null }, "muumm"],
  [{ assumed: assumedAt(5) }, "mummm"],
  [{ assumed: assumedAt(6), costUsd: null }, "mbmmm"],
  [{ assumed: assumedAt(7), costUsd: 6 }, "mbmmm"],
  [{ callsVisible: false }, "ummuu"],
  [{ end: undefined }, "uuuuu"],
  [{ end: { seq: 3, isLost: true } }, "uuuuu"],
  [{ end: undefined, costUsd: 6, durationMs: 700_000 }, "ubbuu"],
])("judges a clean run with %j as %s", (facts, results) => {
  expect(resultsOf(verdictsOf(ALL, [bash("npm test")], facts))).toBe(results);
});

it("breaks a budget at the assumed rate, says so, keeps that out of the run's cost, and is corrected by a price", () => {
  const session = pureSession();
  const used = (output, costUsd?) => ({ type: "usage", models: { novel: { output, costUsd } } });
  session.append(runStart({ checks: { maxCostUsd: 5 } }), used(1_000));
  expect(session.notifications("check.broken")).toEqual([]);
  session.append(used(100_000));
  expect(session.notifications("check.broken")[0].data.detail).toMatch(
    /^It cost up to \$7.5, .*No price is known for novel/,
  );
  expect(session.run().costUsd).toBeNull();
  session.append(used(100_000, 1), runEnd());
  expect(session.run().checks[1].result).toBe("met");
});

describe("forbid", () => {
  it.each([
    ["git push --force", bash("cd a && git  push \\\n --force origin"), "broken"],
    ["git push --force", call("shell", { command: ["git", "push", "--force"] }), "broken"],
    ["git push --force", call("Bash", '{"command":"git push --force && ec', { argsDropped: 9 }), "broken"],
    ['rm "my files"', bash('rm "my files"'), "broken"],
    ["C:\\new", call("Write", { path: "C:\\new\\a" }), "broken"],
    ["café", call("Bash", '{"command":"rm caf\\u00e9"}'), "broken"],
    ["nrm", bash("ls\nrm a"), "met"],
    ["git push --force", bash("git push", { result: "hint: git push --force" }), "met"],
    ["git push --force", bash("ls", { argsDropped: 9 }), "unobserved"],
    ["git push --force", bash("ls", { args: null }), "unobserved"],
    ["[redacted]", bash("KEY=[redacted] ls"), "unobserved"],
  ])("finds %j in %j: %s", (text, made, result) => {
    expect(verdictsOf({ forbid: ["other", text] }, [made]).forbid.result).toBe(result);
  });
});

it("never turns broken or unobserved into met when evidence is removed", () => {
  const one = fc.constantFrom(
    ...[bash("npm test"), failing("npm test"), bash("npm test | tail"), failing("npm test -- a"), bash("ls")],
    ...[edit(), edit("c", { ok: false }), bash("rm a"), bash("git push --force"), bash("sleep 1"), call("Read", {})],
    failing("sleep 1; ls"),
  );
  const stretch = fc.tuple(fc.array(one, { minLength: 1, maxLength: 3 }), fc.constantFrom(1, 1, 5));
  const run = fc.array(stretch, { maxLength: 3 }).map((all) => all.flatMap(([cycle, n]) => times(n, () => cycle)));
  const removals = [
    () => ({ ok: null }),
    () => ({ result: null }),
    () => ({ args: null }),
    () => ({ args: null, result: null, bodies: "withheld" }),
    () => ({ ok: null, result: null, endedAt: null, settled: "synthetic" }),
    () => ({ tool: "unknown", args: null }),
    () => ({ startedAt: null }),
    ({ args }) => ({ args: args?.slice(0, 9) ?? null, inputCut: true }),
    ({ result }) => ({ result: result?.slice(0, 2) ?? null, outputCut: true }),
  ];
  const facts = fc.record({ costUsd: fc.constantFrom(1, 9), durationMs: fc.constantFrom(1, 9e6) });
  const lostFacts = fc.subarray(
    [
      { costUsd: null },
      { costUsd: 0.5, assumed: assumedAt(1) },
      { durationMs: null },
      { callsVisible: false },
      { end: undefined },
      { end: { seq: 99, isLost: true } },
    ],
    { maxLength: 1 },
  );
  const lostFields = fc.array(fc.tuple(fc.nat(), fc.constantFrom(...removals)), { maxLength: 4 });
  const seen = new Set();
  fc.assert(
    fc.property(run, facts, lostFields, lostFacts, (calls, known, removed, forgotten) => {
      const less = [...calls];
      for (const [index, remove] of calls.length ? removed : []) {
        const at = index % calls.length;
        less[at] = { ...less[at], ...remove(less[at]) };
      }
      const after = verdictsOf(ALL, less, Object.assign({}, known, ...forgotten));
      for (const { check, result } of Object.values(verdictsOf(ALL, calls, known))) {
        seen.add(`${check} ${result}`);
        if (result !== "met" && after[check].result === "met") throw new Error(`${check} was ${result}`);
      }
    }),
    { seed: 1, numRuns: Number(process.env.FUZZ_RUNS ?? 1_000) / 2 },
  );
  expect([...seen].filter((each) => each.endsWith("broken"))).toHaveLength(5);
});
