import { beforeAll, describe, expect, it } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { runList } from "../../../lib/contract/runs.ts";
import { indexSession } from "../../../lib/sessions/jobs/indexing.ts";
import { meter } from "../../bench/meter.ts";
import { denseText, engineError, range, result, runEnd, runStart, start } from "../../support/events.ts";
import { storedText } from "../../support/raw.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack();
const list = (query = "", api = stack.api) => api.ok("GET", `/v1/runs?${query}`);
const idsOf = async (query, api?) => (await list(query, api)).runs.map(({ runId }) => runId).join(" ");

const run = (runId, day, labels, status, ...events) => [
  runStart({ runId, at: `${day}T10:00:00Z`, labels, objective: `Do ${runId}` }),
  ...events.map((event) => ({ ...event, runId })),
  ...(status ? [runEnd(status, { runId, at: `${day}T10:01:00Z` })] : []),
];

async function pagesOf(query: string) {
  const pages = [];
  for (let cursor = ""; cursor !== null; cursor = pages.at(-1).body.nextCursor) {
    pages.push(await stack.api.send("GET", `/v1/runs?${query}${cursor && `&cursor=${cursor}`}`));
  }
  return pages;
}

describe("the list of runs", () => {
  beforeAll(async () => {
    const [app, web] = [
      { agent: "claude", repo: "acme/app" },
      { agent: "codex", repo: "acme/web" },
    ];
    const laptop = stack.api.session("laptop", "one");
    await laptop.append(
      ...run("a", "2025-01-31", app, "failed", result("c", { ok: false }), engineError("overloaded")),
    );
    await laptop.append(...run("c", "2025-03-01", app, "succeeded"));
    await stack.api.session("ci", "two").append(...run("b", "2025-02-01", web, "cancelled"));
    await stack.api.session("ci", "one").append(...run("d", "2025-03-02", { ...web, agent: "claude" }, null));
    await stack.settle();
  });

  it("has every run of every session, newest first, as the contract describes it", async () => {
    const { runs, ...page } = runList.parse(await list());
    expect([runs.map(({ runId }) => runId), page]).toMatchObject([["d", "c", "b", "a"], { complete: true }]);
    expect(runs[3]).toMatchObject({
      ...{ instanceId: "laptop", sessionId: "one", startSeq: 1, endSeq: 4, status: "failed", runState: "ended" },
      ...{ objective: "Do a", agent: "claude", durationMs: 60_000, error: { class: "overloaded" } },
      ...{ toolCalls: { total: 1, failed: 1 }, tokens: null, costUsd: null, url: expect.stringContaining("one/1") },
    });
    expect(runs[0]).toMatchObject({ status: null, endSeq: null, endedAt: null });
  });

  it.each([
    ["instance_id=ci", "d b"],
    ["session_id=one", "d c a"],
    ["session_id=one&instance_id=laptop", "c a"],
    ["session_id=none", ""],
    ["agent=codex", "b"],
    ["status=open", "d"],
    ["status=failed,open,cancelled", "d b a"],
    ["label.repo=acme/web&agent=claude", "d"],
    ["label.repo=acme", ""],
    ["label.constructor=x", ""],
    ["since=2025-02-01T10:00:00Z&until=2025-03-02T10:00:00Z", "c b"],
    [`since=${Date.UTC(2025, 2, 1)}`, "d c"],
    ["session_id=one&since=2025-02-01&status=succeeded", "c"],
  ])("filters by %s", async (query, expected) => expect(await idsOf(query)).toBe(expected));

  it.each([
    ["", "d c b a"],
    ["&session_id=one", "d c a"],
    ["&order=ended", "c b a"],
    ["&order=ended&session_id=one", "c a"],
  ])("pages across months with no gap and no repeat: %s", async (query, expected) => {
    const pages = await pagesOf(`limit=1${query}`);
    expect(pages.flatMap(({ body }) => body.runs.map(({ runId }) => runId)).join(" ")).toBe(expected);
  });

  it.each([
    ["status=done", "status"],
    ["since=yesterday", "since"],
    ["since=2025-03-01&until=2025-02-01", "since"],
    ["cursor=nonsense", "cursor"],
    ["order=oldest", "order"],
    ["repo=acme/app", "repo"],
  ])("refuses %s, and names it", async (query, name) => {
    expect((await stack.api.send("GET", `/v1/runs?${query}`)).body).toMatchObject({
      status: 400,
      detail: expect.stringContaining(name),
    });
  });

  it("shows a pinned key its own instance, and another tenant nothing", async () => {
    const pinned = await stack.api.withKey({ scopes: ["read"], instanceId: "ci" });
    expect([await idsOf("", pinned), await idsOf("session_id=one", pinned)]).toEqual(["d b", "d"]);
    expect((await pinned.send("GET", "/v1/runs?instance_id=laptop")).status).toBe(403);
    expect(await idsOf("", await stack.api.withKey({ scopes: ["read"], tenant: "other" }))).toBe("");
  });

  it("is read by the client", async () => {
    const client = createClient(stack.api);
    const { runs } = await client.runs({ labels: { repo: "acme/app" }, status: ["failed"] });
    expect(runs).toEqual([await client.run({ instanceId: "laptop", sessionId: "one" }, "a")]);
  });

  it("is the same after it is rebuilt from the log, twice", async () => {
    const before = (await list()).runs;
    for (const _ of range(2)) {
      await indexSession(stack.services, { tenant: "default", instanceId: "laptop", sessionId: "one" });
    }
    expect((await list()).runs).toEqual(before);
  });
});

it("lists runs by when they ended, and moves one whose ending is corrected", async () => {
  const api = await stack.api.withKey({ scopes: ["admin"], tenant: "endings" });
  const span = (runId, from, to, fields?) => [runStart({ runId, at: from }), runEnd("failed", { at: to, ...fields })];
  await api.session("i", "s").append(...span("long", "2025-01-01", "2025-03-01"), runStart({ runId: "open" }));
  await api.session("i", "t").append(...span("short", "2025-02-01", "2025-02-02", { inferred: true }));
  await stack.settle();
  const queries = ["", "&since=2025-02-15", "&until=2025-02-15", "&session_id=s&since=2025-02-15", "&status=open"];
  const listed = () => Promise.all(queries.map((query) => idsOf(`order=ended${query}`, api)));
  expect(await listed()).toEqual(["long short", "long", "short", "long", ""]);

  await api.session("i", "t").append(runEnd("succeeded", { runId: "short", at: "2025-04-01" }));
  await stack.settle();
  expect(await listed()).toEqual(["short long", "short long", "", "long", ""]);
});

it("lists, totals and finds a run from before 1970, and refuses a time that has no four-digit year", async () => {
  const api = await stack.api.withKey({ scopes: ["admin"], tenant: "ages" });
  const days = ["1970-01-01", "1969-12-31", "0001-01-01", "0000-01-01"];
  for (const day of days) await api.session().append(...run(day, day, {}, "failed"));
  await stack.settle();
  expect([await idsOf("", api), await idsOf("order=ended", api)]).toEqual([days.join(" "), days.join(" ")]);
  expect(await idsOf("since=1900-01-01&until=1970-01-01", api)).toBe("1969-12-31");
  expect(await idsOf("until=1900-01-01", api)).toBe("0001-01-01 0000-01-01");
  expect((await api.ok("GET", "/v1/stats")).groups.map(({ key }) => key)).toEqual(days.toReversed());
  expect((await api.ok("GET", "/v1/search?q=Do%201969")).hits).toHaveLength(1);
  for (const at of ["0000-01-01T00:00+01:00", "9999-12-31T23:59-01:00"]) {
    const { body } = await api.send("POST", `${api.session().path}/timeline`, [runStart({ at })]);
    expect(body).toMatchObject({ status: 400, detail: expect.stringContaining("the years 0000 to 9999") });
  }
});

it("fills a page from a history of one run a month", async () => {
  const api = await stack.api.withKey({ scopes: ["admin"], tenant: "monthly" });
  const months = range(12).map((month) => runStart({ at: Date.UTC(2024, month) }));
  await api.session().append(...months.flatMap((opening) => [opening, runEnd()]));
  await stack.settle();
  expect(await list("", api)).toMatchObject({ runs: { length: 12 }, nextCursor: null });
});

it("shows an open run's calls as they are now", async () => {
  const session = stack.api.session();
  await session.append(runStart());
  await stack.settle();
  await session.append(start("c"), result("c", { ok: false }));
  expect((await list(`instance_id=${session.instanceId}`)).runs).toMatchObject([{ toolCalls: { failed: 1 } }]);
});

it("keeps a reply under 65,536 bytes, whatever the runs hold", async () => {
  const session = stack.api.session();
  const labels = Object.fromEntries(range(10).map((index) => [`label${index}`, denseText(100, index)]));
  for (const index of range(12)) {
    const [runId, long] = [`r${index}`, denseText(4_000, index)];
    await session.append(runStart({ runId, labels, objective: long }), engineError(long), runEnd("failed"));
  }
  await stack.settle();
  const pages = await pagesOf(`instance_id=${session.instanceId}&limit=200`);
  expect(pages.length).toBeGreaterThan(1);
  expect(Math.max(...pages.map(({ bytes }) => bytes))).toBeLessThan(65_536);
  expect(pages.flatMap(({ body }) => body.runs)).toHaveLength(12);
});

it("drops every run of an erased session, the earlier ones too", async () => {
  const session = stack.api.session();
  for (const runId of ["x", "y", "z"]) await session.append(...run(runId, "2025-05-01", { team: "gone" }, "failed"));
  await session.append(runStart({ objective: "gone" }));
  await stack.settle();
  expect((await list(`instance_id=${session.instanceId}`)).runs).toHaveLength(4);
  await stack.api.ok("DELETE", session.path);
  await stack.settle();
  expect([await idsOf(`instance_id=${session.instanceId}`), await idsOf("status=open&label.team=gone")]).toEqual([
    "",
    "",
  ]);
  expect(storedText(await stack.scan())).not.toContain("gone");
});

it("finds a session by its name or its state without reading the others", async () => {
  const many = range(30).map((index) => stack.api.session("many", `s${index}`));
  await many[0].append(runStart(), { type: "waiting", reason: "human" });
  for (const session of many.slice(1)) await session.append(runStart(), runEnd());
  await stack.settle();
  const cold = await startReplica(stack);
  const costOf = meter(cold.services.dynamodb);
  for (const path of ["/v1/sessions?session_id=s0", "/v1/instances/many/coding/sessions?state=waiting"]) {
    const { calls } = await costOf(async () => {
      expect((await cold.api.ok("GET", path)).sessions).toMatchObject([{ sessionId: "s0" }]);
    });
    expect(calls).toBeLessThanOrEqual(10);
  }
  await cold.close();
});
