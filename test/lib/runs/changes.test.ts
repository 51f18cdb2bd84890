import { afterAll, beforeAll, expect, it } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { runList } from "../../../lib/contract/runs.ts";
import { runCli } from "../../support/cli.ts";
import { callTool } from "../../support/deployed/run-jobs.ts";
import { runEnd, runStart } from "../../support/events.ts";
import { tempFolder } from "../../support/folders.ts";
import { storedText } from "../../support/raw.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack();
const home = tempFolder();
afterAll(home.remove);

const SHA = "3f9a2c1".padEnd(40, "a");
const TWIN = "3f9a2c1".padEnd(40, "b");
const PR = "https://github.com/Acme/app/pull/7";
const files = [{ path: "src/add.ts", status: "modified", added: 3, removed: 1 }];
const commitsOf = (...shas: string[]) => shas.map((sha) => ({ sha, subject: "Fix add" }));
const idsOf = async (query: string, api = stack.api) =>
  (await api.ok("GET", `/v1/runs?${query}`)).runs.map(({ runId }) => runId).join(" ");

beforeAll(async () => {
  const made = {
    git: { source: "git", files, commits: commitsOf("0".repeat(40), SHA), pullRequests: [PR] },
    twin: { source: "git", commits: commitsOf(TWIN) },
    short: { source: "receipts", commits: commitsOf("abcdef0") },
    none: undefined,
  };
  for (const [index, [runId, changes]] of Object.entries(made).entries()) {
    const start = runStart({ runId, at: Date.UTC(2025, index) });
    await stack.api.session(runId, runId).append(start, runEnd("succeeded", { changes }));
  }
  await createClient(stack.api).untilListed();
});

it.each([
  ["commit=3f9a2c1", "twin git"],
  ["commit=3F9A2C1A", "git"],
  [`commit=${TWIN}`, "twin"],
  [`commit=${"abcdef0".padEnd(40, "1")}`, "short"],
  ["commit=1234567", ""],
  ["commit=3f9a2c1&session_id=git", "git"],
  ["commit=3f9a2c1&order=ended&instance_id=twin", "twin"],
  [`pr=${PR}`, "git"],
  [`pr=${encodeURIComponent(`${PR.toLowerCase()}/files#top`)}`, "git"],
  [`pr=${PR}0`, ""],
  [`pr=${PR}&commit=${TWIN}`, ""],
])("finds the runs for %s", async (query, expected) => expect(await idsOf(query)).toBe(expected));

it.each(["commit=3f9a2c", "commit=HEAD~1234", "commit=", "pr=7", "pr=https://github.com/acme/app/issues/7"])(
  "refuses %s, and names it",
  async (query) => {
    const { body } = await stack.api.send("GET", `/v1/runs?${query}`);
    expect(body).toMatchObject({ status: 400, detail: expect.stringContaining(`${query.split("=")[0]}: expected`) });
  },
);

it("gives the counts in a list, the whole in one run, and null where nothing was observed", async () => {
  const { runs } = runList.parse(await stack.api.ok("GET", "/v1/runs"));
  const totals = { files: 1, added: 3, removed: 1, commits: 2 };
  expect(runs[0].changes).toBeNull();
  expect(runs[3].changes).toMatchObject({ totals, files: [], filesDropped: 1, commitsDropped: 2, pullRequests: [PR] });
  const whole = await createClient(stack.api).run({ instanceId: "git", sessionId: "git" }, "git");
  expect(whole.changes).toMatchObject({ totals, files, commits: [{}, { sha: SHA }] });
});

it("takes both filters in the client, stats, search, MCP and the command", async () => {
  const client = createClient(stack.api);
  expect((await client.stats({ commit: "3f9a2c1" })).total.runs).toBe(2);
  expect((await client.search({ q: "git", pr: PR })).hits).toMatchObject([{ runId: "git" }]);
  expect((await callTool(stack.api, "runs_list", { commit: SHA })).runs).toMatchObject([
    { changes: { source: "git" } },
  ]);
  expect((await callTool(stack.api, "runs_stats", { pr: PR })).total.runs).toBe(1);
  const env = { RUNFEED_URL: stack.api.url, RUNFEED_KEY: stack.api.key, FORCE_COLOR: "0" };
  const { stdout } = await runCli(["runs", "--commit", SHA, "--pr", PR, "--order", "ended"], { home: home.path, env });
  expect(stdout.trim().split("\n").slice(2)).toEqual([`  ↳ 1 file, +3 −1, 2 commits, ${PR}`]);
});

it("shows a pinned key only its own instance's run, and another tenant none", async () => {
  const keys = [{ instanceId: "twin" }, { tenant: "other" }];
  const readers = await Promise.all(keys.map((key) => stack.api.withKey({ scopes: ["read"], ...key })));
  expect(await Promise.all(readers.map((api) => idsOf("commit=3f9a2c1", api)))).toEqual(["twin", ""]);
});

it("keeps no lookup of an erased run's commits or pull request", async () => {
  const lookups = async () => (await stack.scan()).filter(({ pk }) => pk.S.startsWith("lookup#")).length;
  const before = await lookups();
  await stack.api.ok("DELETE", stack.api.session("git", "git").path);
  await stack.settle();
  expect([await idsOf("commit=3f9a2c1"), before - (await lookups())]).toEqual(["twin", 4]);
  expect(storedText(await stack.scan())).not.toMatch(new RegExp(`${SHA}|pull/7|src/add`));
});
