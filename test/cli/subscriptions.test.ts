import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { verifyWebhook } from "../../lib/client/webhook.ts";
import { apiAt } from "../support/api.ts";
import { runCli, startCli } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startReceiver } from "../support/receiver.ts";
import { useStack } from "../support/stack.ts";
import { answer, finishRuns, inTurn, newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const home = tempFolder();
afterAll(home.remove);

async function newUser(env = {}) {
  const api = await newTenant(stack);
  const options = { home: home.path, env: { RUNFEED_URL: stack.url, RUNFEED_KEY: api.key, ...env } };
  return { api, run: (...args) => runCli(args, options), start: (...args) => startCli(args, options) };
}

describe("runfeed subscriptions", () => {
  it("adds, tests, enables, replays, rotates and removes a webhook", async () => {
    const { api, run } = await newUser();
    const receiver = await startReceiver(inTurn(answer(410, {}, "gone\x1b[2J\nforged line"), answer(200)));
    onTestFinished(receiver.close);
    const filters = ["--types", "run.finished", "--statuses", "failed, succeeded", "--label", "a=b=c"];
    const added = await run("subscriptions", "add", receiver.url, "--header", "X-Key: a: b", ...filters);
    const [id, secret] = [/sub_\w+/, /whsec_\S+/].map((pattern) => pattern.exec(added.stdout)[0]);

    const failed = await run("subscriptions", "test", id);
    expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/HTTP 410 .*gone forged line\n$/) });
    expect(receiver.requests[0].headers["x-key"]).toBe("a: b");
    expect((await run("subscriptions", "list")).stdout).toMatch(
      /disabled \(gone\) +webhook .*status:failed,succeeded, a=b=c/,
    );

    await finishRuns(api, 1, {}, { labels: { a: "b=c" } });
    await stack.settle();
    await run("subscriptions", "enable", id);
    const rotated = /whsec_\S+/.exec((await run("subscriptions", "rotate", id)).stdout)[0];
    await run("subscriptions", "replay", id, "--missed");
    await until(async () => (await api.ok("GET", `/v1/subscriptions/${id}/deliveries?status=delivered`)).deliveries[0]);
    expect(receiver.verified(secret).map(({ type }) => type)).toEqual(["subscription.test", "run.finished"]);
    expect(() => verifyWebhook(rotated, receiver.requests[1].body, receiver.requests[1].headers)).not.toThrow();
    const log = await run("subscriptions", "deliveries", id);
    expect(log.stdout).toMatch(
      /^delivered +#\d +run.finished +evt_\w+ +i-\S+\/s1\/r0\n.* replay +HTTP 200 .*\nfailed .*\n.*gone forged line\n$/,
    );

    await run("subscriptions", "remove", id);
    expect(await api.ok("GET", "/v1/subscriptions")).toEqual({ subscriptions: [] });
  });

  it("adds a phone once however often it is asked, warns of its links, and updates only what is named", async () => {
    const { api, run } = await newUser({ RUNFEED_NTFY_TOKEN: "tk_private" });
    const add = ["add", `${stack.url}/topic`, "--kind", "ntfy", "--statuses", "failed", "--label", "a=b"];
    const [first, again] = await Promise.all([1, 2].map(() => run("subscriptions", ...add, "--idempotency-key", "k")));
    expect([again.stdout, first.stderr]).toEqual([first.stdout, expect.stringContaining("127.0.0.1")]);
    const [id] = /sub_\w+/.exec(first.stdout);

    const updated = await run(
      "subscriptions",
      "update",
      id,
      "--delay",
      "2m",
      "--min-run",
      "30s",
      "--clear",
      "statuses",
    );
    expect(updated.stdout).toBe(`Updated ${id} (ntfy): default types, a=b, min-run:30s, delay:2m 00s.\n`);
    const moved = await run("subscriptions", "update", id, `${stack.url}/other`);
    expect(moved).toMatchObject({ code: 1, stderr: expect.stringContaining("token: a changed URL needs") });
    expect((await api.ok("GET", "/v1/subscriptions")).subscriptions).toMatchObject([
      { id, kind: "ntfy", delaySeconds: 120, statuses: null, labels: { a: "b" } },
    ]);
  });

  it("takes GitHub's token from the environment", async () => {
    const { run } = await newUser({ RUNFEED_GITHUB_TOKEN: "the-token\n" });
    const { stdout } = await run("subscriptions", "add", stack.url, "--repo", "a/b", "--repo", "a/c", "--json");
    expect(JSON.parse(stdout)).toMatchObject({ kind: "github", apiUrl: stack.url, repos: ["a/b", "a/c"] });
  });

  it("switches comments on pull requests on and off, and leaves them as they are unless told", async () => {
    const { run } = await newUser();
    const json = async (...args) => JSON.parse((await run("subscriptions", ...args, "--json")).stdout);
    const { id, pullRequests } = await json("add", stack.url, "--repo", "a/b", "--token", "t", "--pull-requests");
    expect([pullRequests, (await json("update", id, "--delay", "1s")).pullRequests]).toEqual([true, true]);
    expect((await json("update", id, "--no-pull-requests")).pullRequests).toBe(false);
  });

  it("does not print a header that it cannot read", async () => {
    const { run } = await newUser();
    const { code, stderr } = await run("subscriptions", "add", stack.url, "--header", "Bearer private");
    expect([code, stderr]).toEqual([1, 'runfeed: --header: expected "Name: value".\n']);
  });
});

describe("runfeed keys", () => {
  it("prints a new key alone, lists it without its secret, and revokes it", async () => {
    const { run } = await newUser();
    const key = (await run("keys", "add", "--scopes", "read", "--name", "ci\x1b[2J")).stdout.trim();
    const status = async () => (await apiAt(stack.url, key).send("GET", "/v1/sessions")).status;
    expect(await status()).toBe(200);
    const { stdout } = await run("keys", "list");
    expect(stdout).toMatch(/\n\w{16} +read +\(any\) .* ci\n/);
    expect(stdout).not.toContain(key);
    await run("keys", "remove", key);
    expect(await status()).toBe(401);
  });
});

describe("runfeed listen", () => {
  it("names a port that is taken, or is no port", async () => {
    const { start } = await newUser();
    const { port } = new URL(stack.url);
    expect((await start("listen", "--port", port).exited).stderr).toContain(`Port ${port} is already in use`);
    expect((await start("listen", "--port", "70000").exited).stderr).toContain("Expected 0 to 65535");
  });

  it("prints what verifies, refuses what does not, and unsubscribes on exit", async () => {
    const { api, start } = await newUser();
    const { child, output, exited } = start("listen");
    onTestFinished(() => child.kill("SIGKILL"));
    const [url] = await until(() => /http:\S+/.exec(output.stderr));
    expect((await fetch(url, { method: "POST", body: '{"type":"forged"}' })).status).toBe(401);
    await finishRuns(api, 1, { detail: "done\x1b]0;title\x07\nfor now" });
    await until(() => output.stdout.includes("run.started") && output.stdout.includes("run.finished"));

    child.kill("SIGINT");
    const { code, stdout } = await exited;
    expect(code).toBe(0);
    expect(stdout.trimEnd().split("\n")).toHaveLength(2);
    expect(stdout).toMatch(/run\.finished +Run succeeded .* · done for now · /);
    expect(await api.ok("GET", "/v1/subscriptions")).toEqual({ subscriptions: [] });
  });
});
