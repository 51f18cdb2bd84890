import { Command } from "commander";
import { expect, it, vi } from "vitest";
import { checkArguments, checksFrom, withCheckOptions } from "../../../../cli/check-options.ts";
import { describeChecks } from "../../../../lib/view/checks.ts";
import { tell } from "../../../../lib/view/rows.ts";
import { result, runEnd, runStart } from "../../../support/events.ts";
import { useStack } from "../../../support/stack.ts";

// All that a new check takes: a descriptor, and its entry in the registry.
vi.mock("../../../../lib/checks/registry.ts", async (original) => {
  const { broken, callsMissing, met } = await import("../../../../lib/checks/check.ts");
  const maxFailures = {
    name: "maxFailures",
    schema: (z) => z.int().nonnegative(),
    flag: {
      option: "maxFailures",
      argument: "count",
      help: "allow this many failed calls",
      parse: Number,
      format: (most) => [`${most}`],
    },
    title: "Failure limit",
    breach: "too many failed calls",
    describe: (most) => `at most ${most} failed`,
    note(most, evidence, call) {
      if (call.ok === false) evidence.failures = [...(evidence.failures ?? []), call.seq].slice(0, most + 1);
    },
    judge: (most, { failures = [] }, run) =>
      failures.length > most
        ? broken(`More than ${most} failed`, ...failures)
        : (callsMissing(run) ?? met("Few failed")),
  };
  return { CHECKS: [...(await original()).CHECKS, maxFailures] };
});

const stack = useStack();

it("gives a made-up check its flag and its wording", () => {
  const options = withCheckOptions(new Command())
    .parse(["--max-failures", "1", "--no-loop-check"], { from: "user" })
    .opts();
  expect(checksFrom(options)).toEqual({ noLoop: false, maxFailures: 1 });
  expect(checkArguments(options)).toEqual(["--no-loop-check", "--max-failures=1"]);
  expect(describeChecks({ maxFailures: 1 })).toBe("no loop, at most 1 failed");
});

it("validates it, judges it and announces its breach", async () => {
  const session = stack.api.session();
  const setDefault = (maxFailures) =>
    stack.api.send("PUT", `/v1/instances/${session.instanceId}`, { checks: { maxFailures } });
  expect([(await setDefault("many")).status, (await setDefault(2)).status]).toEqual([400, 200]);
  const failures = ["a", "b"].map((id) => result(id, { tool: "Bash", ok: false }));

  await session.append(runStart({ runId: "own", checks: { maxFailures: 1 } }), ...failures);
  await stack.settle();
  expect(await session.notifications("check.broken")).toMatchObject([{ data: { check: "maxFailures", seqs: [2, 3] } }]);
  expect(tell((await session.rows("system"))[0]).title).toBe("Check broken: too many failed calls");

  await session.append(
    runStart({ runId: "default" }),
    ...[...failures, runEnd()].map((each) => ({ ...each, runId: "default" })),
  );
  expect((await stack.api.ok("GET", `${session.path}/runs/default`)).checks.at(-1)).toMatchObject({
    check: "maxFailures",
    result: "met",
  });
  expect(JSON.stringify(await stack.api.ok("GET", "/openapi.json"))).toContain("maxFailures");
});
