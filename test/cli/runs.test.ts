import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { runCli } from "../support/cli.ts";
import { engineError, result, runEnd, runStart, usage } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { connectMcp } from "../support/mcp.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const home = tempFolder();
afterAll(home.remove);

const cli = (...args) =>
  runCli(args, {
    home: home.path,
    env: { RUNFEED_URL: stack.api.url, RUNFEED_KEY: stack.api.key, TZ: "UTC", FORCE_COLOR: "0" },
  });
const cellsOf = ({ stdout }) =>
  stdout
    .trimEnd()
    .split("\n")
    .map((line) => line.trim().split(/ {2,}/));

beforeAll(async () => {
  const session = stack.api.session("laptop", "cart");
  const [from, to] = ["2025-06-01T09:00:00Z", "2025-06-01T09:01:30Z"];
  await session.append(
    runStart({ runId: "r1", at: from, objective: "Fix the cart", labels: { agent: "claude", repo: "acme/app" } }),
    result("c", { tool: "Bash", args: { command: "git push --force\u001b[2J origin" }, ok: false }),
    usage({ large: { input: 4_000, output: 200, costUsd: 1.5 } }, { costSource: "estimated" }),
    engineError("You've hit your weekly limit"),
    runEnd("failed", { at: to }),
  );
  await session.append(
    runStart({ runId: "r2", objective: "Again", labels: { repo: '=HYPERLINK("x"), y' }, callsVisible: false }),
    usage({ unknown: { input: 10, output: 1 } }),
    runEnd(),
  );
  await stack.settle();
});

describe("runfeed runs", () => {
  it("gives a failure's date, repo and reason, and says what an estimate is", async () => {
    expect(cellsOf(await cli("runs", "--status", "failed,lost", "--label", "repo=acme/app"))).toEqual([
      ["STATE", "STARTED", "TOOK", "AGENT", "REPO", "SESSION", "CALLS", "COST", "OBJECTIVE"],
      [
        "failed",
        "2025-06-01 09:00",
        "1m 30s",
        "claude",
        "acme/app",
        "cart",
        "1 call, 1 failed",
        "~$1.50",
        "Fix the cart",
      ],
      ["↳ usage limit: You've hit your weekly limit"],
      [expect.stringContaining("list prices")],
    ]);
  });

  it("claims neither no calls nor no cost where it knows neither", async () => {
    const { stdout } = await cli("runs", "--since", "7d");
    expect(stdout).toMatch(/^succeeded .*not visible +unpriced +Again$/m);
    expect(stdout).not.toMatch(/0 calls|\$0|failed/);
  });

  it("names a filter that it cannot read", async () => {
    expect(await cli("runs", "--since", "last week")).toMatchObject({ code: 1, stderr: expect.stringContaining("7d") });
  });
});

it("lists a session as failed though its last run succeeded", async () => {
  expect((await cli("sessions", "--state", "failed")).stdout).toMatch(/^failed +laptop +cart .*Fix the cart$/m);
});

describe("runfeed stats", () => {
  it("totals by a label, and says what the cost leaves out", async () => {
    const shown = await cli("stats", "--by", "label.agent");
    expect(cellsOf(shown).slice(1)).toEqual([
      ["claude", "1", "1", "1", "4K in, 200 out", "~$1.50"],
      ["(none)", "1", "0", "0", "10 in, 1 out", "unpriced", "1 unpriced"],
      ["Total", "2", "1", "1", "4.01K in, 201 out", "~$1.50", "1 unpriced"],
    ]);
    expect(shown.stderr).toContain("list prices");
  });

  it("writes CSV in which a label is no formula, and an unknown cost no zero", async () => {
    expect((await cli("stats", "--by", "label.repo", "--csv")).stdout.split("\n")).toEqual([
      "key,runs,failed,toolCalls,input,cached,cacheWrite,output,costUsd,estimated,unpriced,unmeasured",
      "acme/app,1,1,1,4000,0,0,200,1.5,1,0,0",
      `"'=HYPERLINK(""x""), y",1,0,0,10,0,0,1,,0,1,0`,
      "",
    ]);
  });
});

describe("runfeed search", () => {
  it("shows the run, and marks the match", async () => {
    expect(cellsOf(await cli("search", "--", "--FORCE origin"))).toEqual([
      ["failed", "2025-06-01 09:00", "laptop", "cart", "Fix the cart"],
      ["#2 args", '{"command":"git push «--force origin»"}'],
    ]);
  });

  it("says so when nothing matches", async () => {
    expect(await cli("search", "npm publish")).toMatchObject({ stdout: "", stderr: expect.stringMatching(/^Nothing/) });
  });
});

it("gives a model the same answers over MCP", async () => {
  const mcp = await connectMcp(stack.api);
  const labels = { repo: "acme/app" };
  for (const [tool, input, path] of [
    ["runs_list", { labels, status: ["failed"] }, "runs?label.repo=acme/app&status=failed"],
    ["runs_stats", { group_by: "model", until: "2025-07-01" }, "stats?group_by=model&until=2025-07-01"],
    ["runs_search", { q: "git push" }, "search?q=git%20push"],
  ]) {
    const overHttp = await stack.api.ok("GET", `/v1/${path}`);
    expect(await mcp.call(tool, input)).toEqual({ ...overHttp, asOf: expect.any(String) });
  }
  expect(await mcp.failure("runs_stats", { since: "2025-07-01", until: "2025-06-01" })).toContain("since");
});
