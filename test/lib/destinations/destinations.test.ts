import { CreateQueueCommand, DeleteMessageCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { buildApp } from "fauxqs";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { startReceiver } from "../../support/receiver.ts";
import { useStack } from "../../support/stack.ts";
import { answer, finishRuns, inTurn, newTenant, startSubscriber, subscribe } from "../../support/subscriber.ts";
import { until } from "../../support/wait.ts";

// The embedded SQS has only what the service's own queues need.
const sqs = buildApp({ logger: false });
const sqsEndpoint = await sqs.listen({ host: "127.0.0.1", port: 0 });
afterAll(() => {
  sqs.server.closeAllConnections();
  return sqs.close();
});
const stack = useStack({ sqsEndpoint, env: { RUNFEED_RETRY_SCHEDULE: "0,0" } });

const HOSTILE =
  "<!channel> @octocat #1 *bold* <https://a.invalid|bank> [x](https://a.invalid) <img src=x>\n```\n# free & clear";

async function failedRun(api, { labels = {}, ...end } = {}) {
  const session = api.session("agent-1", `s${Math.random()}`);
  await session.append(
    { type: "run_start", labels, at: Date.now() - 185_000 },
    { type: "tool_call", callId: "a", tool: "Bash", ok: false },
    { type: "tool_call", callId: "b", tool: "Read", ok: true },
    { type: "run_end", status: "failed", detail: HOSTILE, ...end },
  );
  return session;
}

describe("an SQS queue", () => {
  async function allowedQueue(QueueName, Attributes = {}) {
    const client = stack.engines.sqs();
    const { QueueUrl } = await client.send(new CreateQueueCommand({ QueueName, Attributes }));
    const tenant = `t-${QueueName}`;
    stack.services.config.allowedQueues.set(tenant, [QueueUrl]);
    const receive = { QueueUrl, MessageAttributeNames: ["All"], MessageSystemAttributeNames: ["All"] };
    async function next() {
      const message = await until(async () => (await client.send(new ReceiveMessageCommand(receive))).Messages?.[0]);
      await client.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
      return message;
    }
    return { api: await newTenant(stack, tenant), tenant, queueUrl: QueueUrl, next };
  }

  it.each([
    ["standard", {}],
    ["ordered.fifo", { FifoQueue: "true" }],
  ])("named %s gets the notification with its type and instance, and gets a replay", async (name, attributes) => {
    const { api, queueUrl, next } = await allowedQueue(name, attributes);
    const subscription = await subscribe(api, { kind: "sqs", queueUrl });
    const session = await finishRuns(api, 1, { detail: "🎉 \uffff \u0001" });
    const message = await next();
    expect([JSON.parse(message.Body)]).toEqual(await session.notifications("run.finished"));
    expect(message.MessageAttributes).toMatchObject({
      type: { StringValue: "run.finished" },
      instanceId: { StringValue: session.instanceId },
    });
    await subscription.replay({ eventId: (await subscription.finished()).eventId });
    expect((await next()).Body).toBe(message.Body);
  });

  it("must be allowed for the tenant, when it is subscribed and when it is sent to", async () => {
    const { api, tenant, queueUrl } = await allowedQueue("withdrawn");
    const stranger = await (await newTenant(stack)).send("POST", "/v1/subscriptions", { kind: "sqs", queueUrl });
    expect(stranger.body).toMatchObject({ status: 400, detail: expect.stringContaining("RUNFEED_ALLOWED_QUEUES") });
    const { finished } = await subscribe(api, { kind: "sqs", queueUrl });
    stack.services.config.allowedQueues.delete(tenant);
    await finishRuns(api);
    expect((await finished()).attempts[0].error).toMatch(/^target_refused/);
  });

  it("is never one of the service's own, even if it is allowed", async () => {
    const { dispatch, delivery } = stack.services.config.queueUrls;
    const own = [dispatch, delivery, `${delivery}/`, `${dispatch}-dead`];
    stack.services.config.allowedQueues.set("default", own);
    for (const queueUrl of own) {
      expect((await stack.api.send("POST", "/v1/subscriptions", { kind: "sqs", queueUrl })).body.detail).toMatch(/own/);
    }
  });
});

describe("Slack", () => {
  async function slackMessage(run) {
    const api = await newTenant(stack);
    const { requests } = await startSubscriber(api, answer(200, {}, "ok"), { kind: "slack" });
    await failedRun(api, run);
    const message = JSON.parse((await until(() => requests[0])).body);
    const texts = message.blocks.flatMap((block) => block.fields ?? block.elements ?? block.text);
    const ofType = (type) => texts.filter((text) => text.type === type).map(({ text }) => text);
    return { message, plain: ofType("plain_text"), marked: ofType("mrkdwn") };
  }

  it("is told the status, duration, failed calls and links", async () => {
    const { message, plain, marked } = await slackMessage({ links: { pr: "https://git.invalid/pull/7?a=1&b=2" } });
    expect(message.text).toMatch(/^Run failed on agent-1\n/);
    expect(plain).toEqual(
      expect.arrayContaining([
        "Run failed on agent-1",
        expect.stringMatching(/^Duration: 3m 0\ds\nTool calls: 2, 1 failed\n/),
      ]),
    );
    expect(marked).toEqual([
      "<https://git.invalid/pull/7?a=1&amp;b=2|pr (git.invalid)>",
      expect.stringContaining(`<${stack.url}/#/sessions/agent-1/`),
    ]);
  });

  it("gets a run's text only as escaped plain text, and only its http links", async () => {
    const links = [
      "javascript:alert(1)",
      "https://a.invalid/#x|bank><!here>",
      { name: "<!here>", url: "https://b.invalid" },
    ];
    const { message, plain, marked } = await slackMessage({ links });
    expect(plain).toContain(HOSTILE.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"));
    expect(marked.slice(0, -1)).toEqual(["<https://a.invalid/#x%7Cbank%3E%3C!here%3E>", "<https://b.invalid/>"]);
    expect(plain).toContain("Links not shown: 1");
    expect(JSON.stringify(message)).not.toMatch(/<[!@#]/);
  });

  it("gets no text over its limit, however much escaping adds", async () => {
    const { plain } = await slackMessage({ detail: "<".repeat(4000) });
    const longest = plain.toSorted((a, b) => b.length - a.length)[0];
    expect(longest).toMatch(/^(&lt;)+…$/);
    expect(longest.length).toBeLessThanOrEqual(3000);
  });

  it("disables the subscription when the channel is archived, and not when it is rate limited", async () => {
    const api = await newTenant(stack);
    const replies = inTurn(answer(429, { "retry-after": "0" }, "rate_limited"), answer(410, {}, "channel_is_archived"));
    const { finished, read } = await startSubscriber(api, replies, { kind: "slack" });
    await finishRuns(api);
    expect((await finished()).attempts.map(({ response }) => response)).toEqual([
      "rate_limited",
      "channel_is_archived",
    ]);
    expect((await read()).disabledReason).toBe("gone");
  });
});

describe("GitHub", () => {
  const labels = { repo: "Acme/App", issue: "#42" };

  /** A stand-in for one issue's comments. `onPost` answers a comment that it has stored, and `onGet` any read. */
  async function startGithub({ comments = [], onPost = answer(201, {}, "{}"), onGet = undefined } = {}) {
    const receiver = await startReceiver((request, response) => {
      if (request.method === "POST") {
        comments.push(JSON.parse(request.body));
        return onPost(request, response);
      }
      if (onGet) return onGet(request, response);
      const query = new URL(request.url, receiver.url).searchParams;
      const [page, size] = [query.get("page"), query.get("per_page")].map(Number);
      response.end(JSON.stringify(comments.slice((page - 1) * size, page * size)));
    });
    onTestFinished(() => receiver.close());
    const api = await newTenant(stack);
    const fields = { kind: "github", apiUrl: `${receiver.url}/api/v3/`, token: "the-token", repos: ["acme/app"] };
    return { api, comments, requests: receiver.requests, ...(await subscribe(api, fields)) };
  }

  it("gets the outcome as a comment, with the run's text only inside code", async () => {
    const { api, comments, requests, finished } = await startGithub();
    await failedRun(api, {
      labels,
      links: { pr: "https://git.invalid/pull/7", "@team": "https://git.invalid/?a>[b](c)" },
    });
    expect((await finished()).status).toBe("delivered");
    expect(requests.at(-1)).toMatchObject({
      url: "/api/v3/repos/acme/app/issues/42/comments",
      headers: { authorization: "Bearer the-token", accept: "application/vnd.github+json", "user-agent": "runfeed" },
    });
    const [before, after] = comments[0].body.split(`\`\`\`\`text\n${HOSTILE}\n\`\`\`\`\n`);
    expect(before).toMatch(/^<!-- runfeed:evt_\w+ -->\n### Run failed in `Acme\/App`\n\n$/);
    expect(after).toContain("- Tool calls: `2, 1 failed`\n");
    expect(after).toContain("- `pr`: <https://git.invalid/pull/7>\n");
    expect(after).toContain("- <https://git.invalid/?a%3E%5Bb%5D(c)>\n");
    expect(after).not.toContain("@");
  });

  it("gets it once although its reply was lost, on a busy issue, and on a replay", async () => {
    const others = Array.from({ length: 150 }, () => ({ body: "someone else's words ".repeat(20) }));
    const lost = (_, response) => response.socket.resetAndDestroy();
    const { api, comments, finished, replay, attempted } = await startGithub({ comments: others, onPost: lost });
    await failedRun(api, { labels });
    const delivery = await finished();
    expect(delivery).toMatchObject({ status: "delivered", attempts: [{ ok: false }, { ok: true }] });
    await replay({ eventId: delivery.eventId });
    await attempted(3);
    expect(comments).toHaveLength(151);
  });

  it.each([
    [{ repo: "acme/other", issue: "1" }, /^repo_not_allowed/],
    [{ repo: "acme/app/../other", issue: "1" }, /^repo_not_allowed/],
    [{ repo: "acme/app", issue: "1/../../2" }, /^no_issue/],
  ])("is not called for a run labelled %j", async (labels, error) => {
    const { api, requests, finished, read } = await startGithub();
    await failedRun(api, { labels });
    expect(await finished()).toMatchObject({
      reason: "undeliverable",
      attempts: [{ error: expect.stringMatching(error) }],
    });
    expect(requests).toEqual([]);
    expect((await read()).failingSince).toBeNull();
  });

  it("has no delivery for a run that names no issue", async () => {
    const { api, deliveries } = await startGithub();
    await failedRun(api, { labels: { repo: "acme/app" } });
    await stack.settle();
    expect(await deliveries()).toEqual([]);
  });

  it("stays enabled when one issue is gone", async () => {
    const { api, finished, read } = await startGithub({ onGet: answer(410) });
    await failedRun(api, { labels });
    expect(await finished()).toMatchObject({ reason: "undeliverable", attempts: [{ status: 410 }] });
    expect((await read()).enabled).toBe(true);
  });

  it.each([
    [403, () => ({ "x-ratelimit-remaining": "0", "x-ratelimit-reset": Math.ceil(Date.now() / 1000) + 900 }), "", 800],
    [403, () => ({ "retry-after": "300" }), "", 300],
    [403, () => ({}), '{"message":"You have exceeded a secondary rate limit."}', 60],
    [429, () => ({}), "", 60],
  ])("is left alone while it limits the rate (%#)", async (status, headers, body, seconds) => {
    const { api, attempted } = await startGithub({ onGet: answer(status, headers(), body) });
    await failedRun(api, { labels });
    const { attempts, nextAttemptAt } = await attempted(1);
    expect(Date.parse(nextAttemptAt) - Date.parse(attempts[0].at)).toBeGreaterThanOrEqual(seconds * 1000);
  });

  it("is tested by reading the repository, without a comment", async () => {
    const { api, path, requests } = await startGithub({ onGet: inTurn(answer(200, {}, "{}"), answer(404)) });
    expect((await api.ok("POST", `${path}/test`)).status).toBe("delivered");
    expect((await api.ok("POST", `${path}/test`)).attempts).toMatchObject([
      { status: 404, error: "no_access: acme/app" },
    ]);
    expect(requests).toMatchObject(Array(2).fill({ method: "GET", url: "/api/v3/repos/acme/app" }));
  });
});
