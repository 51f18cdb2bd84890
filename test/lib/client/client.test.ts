import { build } from "esbuild";
import { Webhook } from "standardwebhooks";
import { describe, expect, it, onTestFinished } from "vitest";
import {
  ApiError,
  createClient,
  UnreachableError,
  verifyWebhook,
  WebhookVerificationError,
} from "../../../lib/client/index.ts";
import { startProxy } from "../../support/proxy.ts";
import { startReceiver } from "../../support/receiver.ts";
import { useStack } from "../../support/stack.ts";
import { until } from "../../support/wait.ts";

const stack = useStack();
const clientAt = (url, options = {}) =>
  createClient({ url, key: stack.rootKey, retry: { baseDelayMs: 1 }, ...options });
const note = (content) => ({ type: "system", content });

describe("the client", () => {
  it("loads no package but the webhook library", async () => {
    const options = { bundle: true, write: false, metafile: true, platform: "node", packages: "external" };
    const { metafile } = await build({ entryPoints: ["lib/client/index.ts"], ...options });
    const imported = Object.values(metafile.outputs).flatMap(({ imports }) => imports.map(({ path }) => path));
    expect(new Set(imported.filter((path) => !path.startsWith("node:")))).toEqual(new Set(["standardwebhooks"]));
  });

  it("stores an append once when its reply is lost", async () => {
    const session = stack.api.session();
    const proxy = await startProxy(stack.url, (_request, index) => index === 0 && "lose reply");
    expect(await clientAt(proxy.url).append(session, [note("once")])).toMatchObject({ duplicates: 1, lastSeq: 1 });
  });

  it("repeats a POST that is not idempotent only when it is known to have had no effect", async () => {
    const proxy = await startProxy(stack.url, (_request, index) => [429, 503][index]);
    await expect(clientAt(proxy.url).request("POST", "/v1/keys", { body: { scopes: ["read"] } })).rejects.toMatchObject(
      { status: 503 },
    );
    expect(proxy.requests).toHaveLength(2);
  });

  it("waits as long as Retry-After asks, within its policy", async () => {
    const server = await startReceiver((_request, response) =>
      response.writeHead(503, { "retry-after": "60" }).end("<html>"),
    );
    onTestFinished(server.close);
    const delays = [];
    const client = clientAt(server.url, {
      retry: { attempts: 3, baseDelayMs: 1, maxDelayMs: 20 },
      onRetry: (_error, ms) => delays.push(ms),
    });
    await expect(client.instances()).rejects.toMatchObject({ status: 503, code: "http_error" });
    expect(delays).toEqual([20, 20]);
  });

  it("waits out a rate limit for longer than its attempts would last, unless it was told how many to make", async () => {
    const server = await startReceiver((_request, response) =>
      server.requests.length <= 12 ? response.writeHead(429, { "retry-after": "60" }).end() : response.end("{}"),
    );
    onTestFinished(server.close);
    const ask = (retry) => createClient({ url: server.url, key: "k", retry }).request("POST", "/v1/keys");
    await expect(ask({ attempts: 2, maxDelayMs: 1 })).rejects.toMatchObject({ status: 429 });
    expect(server.requests).toHaveLength(2);
    expect(await ask({ maxDelayMs: 1 })).toEqual({});
  });

  it("turns a problem into an error with its code, and names an address that does not answer", async () => {
    const error = await clientAt(stack.url)
      .timeline(stack.api.session())
      .catch((error) => error);
    expect([error instanceof ApiError, error.status, error.code]).toEqual([true, 404, "session_not_found"]);

    const silent = await startReceiver(() => {});
    onTestFinished(silent.close);
    const unanswered = clientAt(silent.url, { timeoutMs: 20 }).sessions();
    await expect(unanswered).rejects.toThrow(UnreachableError);
    await expect(unanswered).rejects.toThrow(silent.url);
  });

  it.each(["{}", '{"status":"ok"}', "null", "", "<html>"])(
    "does not take %j from another service for an answer",
    async (body) => {
      const other = await startReceiver((_request, response) => response.end(body));
      onTestFinished(other.close);
      const [client, session] = [clientAt(other.url), stack.api.session()];
      const calls = [
        client.append(session, [note("a")]),
        client.timeline(session),
        client.sessions(),
        client.keys.list(),
        client.subscriptions.test("s"),
      ];
      for (const { reason } of await Promise.allSettled(calls)) {
        expect(reason).toMatchObject({ code: "not_runfeed", detail: expect.stringContaining(other.url) });
      }
    },
  );

  it.each([".", ".."])("refuses the id %s, which a URL cannot carry, as the service does", async (id) => {
    const client = clientAt(stack.url);
    await expect(client.append({ instanceId: "i", sessionId: id }, [note("a")])).rejects.toMatchObject({
      code: "invalid_id",
    });
    await expect(client.keys.create({ scopes: ["read"], instanceId: id })).rejects.toThrow("instanceId: `.` and `..`");
  });

  it("follows a feed through an outage to the run's end, each row once", async () => {
    const session = stack.api.session();
    await session.append({ type: "run_start" }, note("a"));
    const proxy = await startProxy(
      stack.url,
      (_request, index) => index >= 1 && index <= 8 && (index % 2 ? 502 : "lose reply"),
    );
    const seqs = [];
    for await (const row of clientAt(proxy.url).follow(
      { instanceId: session.instanceId, sinceSeq: 0, limit: 1 },
      { untilEnded: true },
    )) {
      if (seqs.push(row.seq) === 2) await session.append(note("b"), { type: "run_end", status: "succeeded" });
    }
    expect(seqs).toEqual([1, 2, 3, 4]);
  });

  it("stops a waiting follower on abort", async () => {
    const proxy = await startProxy(stack.url);
    const stop = new AbortController();
    const next = clientAt(proxy.url).followNotifications({ instanceId: "none" }, { signal: stop.signal }).next();
    await until(() => proxy.requests.length >= 2);
    stop.abort();
    await expect(next).rejects.toMatchObject({ name: "AbortError" });
  });
});

describe("verifyWebhook", () => {
  const secret = `whsec_${Buffer.alloc(24, 1).toString("base64")}`;
  const body = JSON.stringify({ type: "run.finished", data: { detail: "é" } });
  const headersAt = (date) => ({
    "webhook-id": "n1",
    "webhook-timestamp": String(Math.floor(date.getTime() / 1000)),
    "webhook-signature": new Webhook(secret).sign("n1", date, body),
  });

  it("gives the notification, from text or bytes and either kind of headers", () => {
    expect(verifyWebhook(secret, body, headersAt(new Date()))).toEqual(JSON.parse(body));
    expect(verifyWebhook(secret, Buffer.from(body), new Headers(headersAt(new Date())))).toEqual(JSON.parse(body));
  });

  it("refuses a changed body, an old request and a parsed body", () => {
    expect(() => verifyWebhook(secret, `${body} `, headersAt(new Date()))).toThrow(WebhookVerificationError);
    expect(() => verifyWebhook(secret, body, headersAt(new Date(0)))).toThrow(WebhookVerificationError);
    expect(() => verifyWebhook(secret, JSON.parse(body), headersAt(new Date()))).toThrow("raw request body");
  });
});
