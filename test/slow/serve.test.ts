import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, onTestFinished } from "vitest";
import { apiAt } from "../support/api.ts";
import { runCli, startServe } from "../support/cli.ts";
import { command, runEnd, typesOf } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { startReceiver } from "../support/receiver.ts";
import { until } from "../support/wait.ts";

let folder = {};
const running = [];
beforeEach(() => {
  folder = tempFolder();
});
afterEach(async () => {
  await Promise.all(running.splice(0).map((server) => server.stop()));
  folder.remove();
});

async function serve(args = [], env = {}) {
  const server = await startServe({ home: folder.path, env: { TMPDIR: folder.path, ...env } }, args);
  running.push(server);
  return { ...server, api: apiAt(server.url, server.key) };
}

it("plays the sample on a first start only, keeps serving, and stops cleanly", async () => {
  const first = await serve(["--sample"]);
  await until(() => first.output.stdout.includes("Still serving"));
  expect(first.output.stdout).toMatch(/npm test[\s\S]*signature verified: run\.finished, succeeded/);
  expect(await first.api.ok("GET", "/v1/subscriptions")).toMatchObject({ subscriptions: [] });
  expect(statSync(join(folder.path, "data", "root-key")).mode & 0o077).toBe(0);
  // This is its TMPDIR too: there is no socket for a temp cleaner to remove.
  const entries = readdirSync(folder.path, { recursive: true, withFileTypes: true });
  expect(entries.filter((entry) => entry.isSocket())).toEqual([]);
  expect(await first.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  expect(readdirSync(folder.path).sort()).toEqual(["data", "local.json"]);

  const second = await serve(["--sample"]);
  const [, header, url] = /curl -H "Authorization: (.+)" (\S+)/.exec(second.output.stdout);
  const { sessions } = await (await fetch(url, { headers: { authorization: header } })).json();
  expect(sessions.find(({ sessionId }) => sessionId === "fix-rounding")).toMatchObject({
    runState: "ended",
    run: { toolCalls: { total: 7, failed: 1, unobserved: 1 } },
  });
  expect((await second.stop()).stdout).not.toContain("sample run");
});

it("says in one line that its port is taken, its folder is locked, or a setting is wrong", async () => {
  const { url } = await serve();
  const other = join(folder.path, "other");
  const failure = async (args, env?) => {
    const { code, stderr } = await runCli(["serve", ...args], { home: folder.path, env });
    expect(code).toBe(1);
    return stderr;
  };
  expect(await failure(["--port", new URL(url).port, "--data", other])).toMatch(
    /^runfeed: Port \d+ is already in use.*\n$/,
  );
  expect(await failure(["--data", join(folder.path, "local.json")])).toMatch(/^runfeed: .* --data needs a folder.\n$/);
  expect(await failure(["--dynamodb-endpoint", "localhost:8000"])).toContain("starts with http://");
  expect(await failure(["--port", "0"])).toMatch(/^runfeed: The data folder .* is locked.*\n$/);
  expect(await failure(["--port", "0", "--data", other], { RUNFEED_STALL_AFTER_SECONDS: "soon" })).toMatch(
    /^runfeed: RUNFEED_STALL_AFTER_SECONDS: .*\n$/,
  );
});

it("hands the other commands back to the first service when a second one stops", async () => {
  const first = await serve();
  await first.api.session("first").append(command());
  const second = await serve(["--data", join(folder.path, "other")]);
  const listed = async () => (await runCli(["sessions"], { home: folder.path })).stdout;
  expect(await listed()).toBe("");
  await second.stop();
  expect(await listed()).toContain("first");
});

it("ends a long poll and a hung delivery when it is told to stop", async () => {
  const server = await serve();
  const hung = await startReceiver(() => {});
  onTestFinished(hung.close);
  await server.api.ok("POST", "/v1/subscriptions", { url: hung.url });
  const session = server.api.session();
  await session.append(runEnd());
  const poll = session.page("since_seq=2&wait=20");
  await until(() => hung.requests.length);
  await session.page();
  expect(await server.stop()).toMatchObject({ code: 0, stderr: "" });
  expect(await poll).toMatchObject({ events: [], nextSeq: 2 });
});

it("keeps what it acknowledged through kill -9, and still delivers", async () => {
  let isUp = false;
  const receiver = await startReceiver((_request, response) => response.writeHead(isUp ? 200 : 503).end());
  onTestFinished(receiver.close);
  const env = { RUNFEED_RETRY_SCHEDULE: "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1" };
  const before = await serve([], env);
  const { id, secret } = await before.api.ok("POST", "/v1/subscriptions", { url: receiver.url });
  await before.api.session("i").append(command("first"), runEnd());
  const deliveries = async (api) => (await api.ok("GET", `/v1/subscriptions/${id}/deliveries`)).deliveries;
  await until(async () => (await deliveries(before.api))[0]?.attempts.length);
  await before.api.session("i").append(command("second"), runEnd("failed"));
  await before.stop("SIGKILL");

  isUp = true;
  const after = await serve([], env);
  expect(typesOf(await after.api.session("i").rows())).toEqual([
    "run_start",
    "command",
    "run_end",
    "run_start",
    "command",
    "run_end",
  ]);
  await until(async () => (await deliveries(after.api)).filter(({ status }) => status === "delivered").length === 2);
  expect(new Set(receiver.verified(secret).map(({ data }) => data.status))).toEqual(new Set(["succeeded", "failed"]));
  expect((await after.api.ok("GET", "/v1/sessions")).sessions).toHaveLength(1);
});
