import { expect, it } from "vitest";
import { useClockwork } from "../../support/clockwork.ts";
import { engineError, range, result, runEnd, runStart, start } from "../../support/events.ts";
import { subscribeStandIn } from "../../support/stand-ins/index.ts";

const clockwork = useClockwork();
const task = { objective: "Fix the login", labels: { repo: "acme/app", branch: "fix" } };

/** A phone that gets the default types. `after` gives the lines of each message that some events add. */
async function startPhone() {
  const { api, taken } = await subscribeStandIn(clockwork, "ntfy");
  const session = api.session("laptop");
  const news = async (seconds = 0) => {
    await clockwork.run(seconds);
    return taken.splice(0).map(({ lockScreen }) => lockScreen.split("\n"));
  };
  return { api, news, after: (...events) => session.append(...events).then(() => news()) };
}

it("tells of a breach at once, and of each verdict and the estimated cost at the end", async () => {
  const { after } = await startPhone();
  const checks = { forbid: ["git push --force"], maxCostUsd: 5 };
  const push = { tool: "Bash", args: "git push --force" };
  const [breach] = await after(runStart({ ...task, checks }), start("c1", push), result("c1", push));
  expect(breach.slice(0, 3)).toEqual([
    "Check broken: a forbidden call in acme/app (fix)",
    "Task: Fix the login",
    expect.stringContaining("git push --force"),
  ]);

  const usage = { type: "usage", costSource: "estimated", models: { m: { input: 4_000, output: 200, costUsd: 0.42 } } };
  const [end] = await after(usage, runEnd());
  expect(end.slice(0, 5)).toEqual([
    "Run succeeded with a broken check in acme/app (fix)",
    "Task: Fix the login",
    "Cost: about $0.42 at list prices, not a subscription's bill",
    expect.stringMatching(/^Cost limit: met/),
    expect.stringMatching(/^Nothing forbidden: broken \(row 2\)/),
  ]);
});

it("tells of a guessed ending as a guess, then of its correction, and counts no calls that it could not see", async () => {
  const { after } = await startPhone();
  const [guess] = await after(
    runStart({ ...task, runId: "r", callsVisible: false }),
    runEnd("succeeded", { inferred: true }),
  );
  const [truth] = await after(runEnd("failed", { runId: "r" }));
  expect([guess[0], truth[0]]).toEqual([
    "Run probably succeeded in acme/app (fix)",
    "Correction: run failed in acme/app (fix)",
  ]);
  for (const lines of [guess, truth]) expect(lines).toContain("Tool calls: not visible");
});

it("tells once of an instance that has fallen silent", async () => {
  const { api, news } = await startPhone();
  await api.ok("PUT", "/v1/instances/nightly", { expectRunEverySeconds: 120 });
  expect(await news(400)).toEqual([["No run for 2m 00s on nightly", "Last run: none since one was expected"]]);
});

it("makes five messages of 200 errors, and one of the run's end", async () => {
  const { after, news } = await startPhone();
  await after(runStart(), ...range(200).map((n) => engineError(`overloaded ${n}`)));
  const messages = [...(await news(10)), ...(await after(runEnd("failed")))];
  expect(messages.map(([headline]) => headline).sort()).toEqual([
    ...Array(5).fill("Engine error: overloaded on laptop"),
    "Run failed on laptop",
  ]);
});

it("shows nothing of a call whose body is withheld, though it awaits an answer and breaks a check", async () => {
  const { api, after } = await startPhone();
  await api.ok("PATCH", "/v1/settings", { storeBodies: false });
  const call = { tool: "Bash", args: "deploy --to privateword" };
  const messages = await after(
    runStart({ ...task, checks: { forbid: ["deploy"] } }),
    start("c1", call),
    { type: "waiting", reason: "human", detail: `Bash: ${call.args}` },
    result("c1", { ...call, ok: false, result: "privateword" }),
    runEnd("failed"),
  );
  expect(messages.map(([headline]) => headline)).toContain("Run needs you in acme/app (fix)");
  expect(messages.flat().join("\n")).not.toContain("privateword");
});
