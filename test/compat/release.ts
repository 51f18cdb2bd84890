import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { apiAt } from "../support/api.ts";
import { runCli, startServe } from "../support/cli.ts";
import { command, engineError, note, pane, range, result, runEnd, runStart, start, usage } from "../support/events.ts";
import { until } from "../support/wait.ts";

const folder = process.env.RUNFEED_RELEASE;
if (!folder) throw new Error("These tests need a build of a release. Run them with: bash .ci/compat");

/** The built release: its command, and its `runfeed/client`. */
export const release = {
  version: process.env.RUNFEED_RELEASE_VERSION,
  /** 0.1.0 had no list of runs, no totals and no `watch`. */
  listsRuns: process.env.RUNFEED_RELEASE_VERSION !== "0.1.0",
  bin: join(folder, "dist", "runfeed.js"),
  client: await import(pathToFileURL(join(folder, "dist", "client.js")).href),
};

export const RETRY_OFTEN = { RUNFEED_RETRY_SCHEDULE: range(120).fill(1).join() };

const daysAgo = (days: number) => Date.now() - days * 86_400_000;
const run = (runId: string, status: string, more = {}) =>
  [
    runStart({ objective: `Do ${runId}`, labels: { repo: "acme/app" } }),
    command(`Do ${runId}`),
    start(`${runId}-call`, { args: `grep needle-${runId}` }),
    result(`${runId}-call`),
    ...(release.listsRuns ? [usage({ some: { input: 9, cached: 3, cacheWrite: 0, output: 2, costUsd: 0.25 } })] : []),
    runEnd(status),
  ].map((event) => ({ ...event, runId, ...more }));

/** Every run that `writeHistory` leaves to the root key's tenant, as `<instance>/<session>/<run> <status>`. */
export const RUNS = [
  "a/three/r1 succeeded",
  "a/three/r2 failed",
  "a/three/r3 cancelled",
  "a/overlap/first lost",
  "a/overlap/second succeeded",
  "a/open/done succeeded",
  "a/open/going null",
  "a/pane/watched failed",
  "b/imported/last-year succeeded",
  "b/imported/last-month failed",
  ...range(60).map((n) => `b/long/n${n} succeeded`),
  ...range(12).map((n) => `c/s${n}/only succeeded`),
];

async function writeRuns(api) {
  const three = api.session("a", "three");
  for (const event of run("r1", "succeeded")) await three.append(event);
  await three.append(...run("r2", "failed"), ...run("r3", "cancelled"));
  await api.session("a", "overlap").append(runStart({ runId: "first" }), ...run("second", "succeeded"));
  await api.session("a", "open").append(...run("done", "succeeded"), ...run("going", "succeeded").slice(0, 3));
  const screen = range(80).map((n) => `line ${n} of the build`);
  await api
    .session("a", "pane")
    .append(runStart({ runId: "watched" }), pane(...screen), pane(...screen, "more"), engineError("overloaded"));
  await api.session("a", "pane").append(runEnd("failed"));
  await api.ok("POST", `${api.session("b", "imported").path}/timeline?notify=false`, [
    ...run("last-year", "succeeded", { at: daysAgo(400) }),
    ...run("last-month", "failed", { at: daysAgo(35) }),
  ]);
  for (const n of range(60))
    await api.session("b", "long").append(...run(`n${n}`, "succeeded", { at: daysAgo(1) + n }));
  for (const n of range(12)) await api.session("c", `s${n}`).append(...run("only", "succeeded"));
  const erased = api.session("a", "erased");
  await erased.append(...run("gone", "succeeded"), note());
  await api.ok("DELETE", erased.path);
  await until(async () => (await erased.notifications()).every(({ data }) => data.erased));
}

export async function listRuns(api, query = "") {
  const runs = [];
  for (let cursor = ""; cursor !== undefined; ) {
    const page = await api.ok("GET", `/v1/runs?limit=25${cursor}${query}`);
    runs.push(...page.runs);
    cursor = page.nextCursor ? `&cursor=${encodeURIComponent(page.nextCursor)}` : undefined;
  }
  return runs;
}

const TOTALS = ["day", "instance", "status"].map(
  (by) => `/v1/stats?group_by=${by}&since=${new Date(daysAgo(360)).toISOString()}`,
);

/** Every run and some totals, once `count` runs are listed and only one is open. A link names the port, so it is left out. */
export async function runsAndTotals(api, count: number) {
  const runs = (await listRuns(api)).map(({ url, ...fields }) => fields);
  if (runs.length !== count || runs.filter(({ status }) => !status).length !== 1) return undefined;
  const totals = await Promise.all(TOTALS.map((path) => api.ok("GET", path)));
  return { runs, totals: totals.map(({ total, groups }) => ({ total, groups })) };
}

/** Uses the release for a while, stops it, and returns what its users would still hold. */
export async function writeHistory(home: string, receiverUrl: string) {
  const server = await startServe({ home, bin: release.bin, env: RETRY_OFTEN });
  const api = apiAt(server.url, server.key);
  try {
    const addKey = (fields) => api.ok("POST", "/v1/keys", fields);
    const keys = {
      root: { key: server.key },
      reader: await addKey({ scopes: ["read"] }),
      pinned: await addKey({ scopes: ["ingest", "read"], instanceId: "a" }),
      tenant: await addKey({ scopes: ["ingest", "read"], tenant: "other" }),
      revoked: await addKey({ scopes: ["read"] }),
    };
    await api.ok("DELETE", `/v1/keys/${keys.revoked.id}`);
    const subscription = await api.ok("POST", "/v1/subscriptions", {
      url: receiverUrl,
      types: ["run.finished"],
      instanceId: "hooked",
    });
    await writeRuns(api);
    const other = apiAt(server.url, keys.tenant.key).session("hooked", "theirs");
    await other.append(...run("theirs", "failed"));
    await api.session("hooked", "s1").append(...run("owed", "failed"));
    const deliveries = `/v1/subscriptions/${subscription.id}/deliveries`;
    await until(async () => (await api.ok("GET", deliveries)).deliveries[0]?.attempts.length);

    const lists = {};
    for (const path of ["/v1/sessions?limit=5", "/v1/instances/c/coding/sessions?limit=5", "/v1/instances?limit=2"]) {
      const { nextCursor } = await api.ok("GET", path);
      const next = `${path}&cursor=${encodeURIComponent(nextCursor)}`;
      lists[next] = await api.ok("GET", next);
    }
    const shown = release.listsRuns && (await until(() => runsAndTotals(api, RUNS.length + 1)));
    const rows = { three: await api.session("a", "three").rows(), pane: await api.session("a", "pane").rows() };
    return { keys, subscription, lists, rows, shown, notifications: await api.readAll("/v1/events") };
  } finally {
    await server.stop();
  }
}

/** Records a run with the release's command while no service is up, so that it stays in the spool. */
export function spoolRun(home: string, session: string) {
  const agent = [process.execPath, "-e", "console.log('working'); process.exitCode = 3"];
  return runCli(["run", "--instance", "spooled", "--session", session, "--", ...agent], { home, bin: release.bin });
}
