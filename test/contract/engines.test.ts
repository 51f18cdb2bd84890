import { randomBytes, randomUUID } from "node:crypto";
import {
  CreateEventBusCommand,
  EventBridgeClient,
  PutRuleCommand,
  PutTargetsCommand,
} from "@aws-sdk/client-eventbridge";
import { CreateTopicCommand, SNSClient, SubscribeCommand } from "@aws-sdk/client-sns";
import {
  ChangeMessageVisibilityCommand,
  CreateQueueCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
} from "@aws-sdk/client-sqs";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { invocationContext } from "../../infra/local/context.ts";
import { poll } from "../../infra/local/poller.ts";
import { createConsumer } from "../../lib/platform/consumer.ts";
import { createDoorbell } from "../../lib/platform/doorbell.ts";
import { commitKeyAt, commitKeyPast } from "../../lib/store/log/commit.ts";
import { CLEAR_DUE, dueBy, postpone } from "../../lib/store/table/due.ts";
import { replace } from "../../lib/store/table/revise.ts";
import { FORMAT_VERSION } from "../../lib/store/table/schema.ts";
import { IF_ABSENT, IF_PRESENT } from "../../lib/store/table/table.ts";
import { startReplica } from "../support/replica.ts";
import { useStack } from "../support/stack.ts";
import { answer, finishRuns, inTurn, newTenant, startSubscriber, subscribe } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

/** What the service needs of DynamoDB and SQS. It runs on the embedded engines, or on the server that this names. */
const endpoint = process.env.CONTRACT_ENDPOINT;
const stack = useStack({
  dynamodbEndpoint: endpoint,
  sqsEndpoint: endpoint,
  sweepEveryMs: 1_000,
  env: { RUNFEED_RETRY_SCHEDULE: "1" },
});

const newKey = (sk = "item") => ({ pk: `test#${randomUUID()}`, sk });
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

async function gather(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

describe("the table", () => {
  it("lets exactly one of many racing puts in", async () => {
    const { table } = stack.services;
    const key = newKey();
    const stored = await Promise.all(upTo(12).map((writer) => table.put({ ...key, writer }, IF_ABSENT)));
    expect(stored.filter(Boolean)).toHaveLength(1);
    expect(await table.get(key)).toMatchObject({ writer: stored.indexOf(true) });
  });

  it("refuses a write over a revision that has been replaced", async () => {
    const { table } = stack.services;
    const first = await replace(table, undefined, { ...newKey(), n: 1 });
    expect(await replace(table, first, { ...first, n: 2 })).toBeDefined();
    expect(await replace(table, first, { ...first, n: 3 })).toBeUndefined();
    expect(await table.get(first)).toMatchObject({ n: 2 });
  });

  it("neither creates nor deletes an item when the condition fails", async () => {
    const { table } = stack.services;
    const key = newKey();
    expect(await table.update(key, { update: CLEAR_DUE, ...IF_PRESENT })).toBeUndefined();
    expect(await table.get(key)).toBeUndefined();
    await table.put(key);
    expect(await table.delete(key, IF_ABSENT)).toBe(false);
    expect(await table.delete(key, IF_PRESENT)).toBe(true);
    expect(await table.get(key)).toBeUndefined();
  });

  it("gives back bytes, text and numbers as they went in, with the format's version", async () => {
    const bytes = new Uint8Array(upTo(256));
    const item = { ...newKey(), text: "日本\u0000😀", empty: "", at: 1_800_000_000_123, list: [null, { yes: true }] };
    await stack.services.table.put({ ...item, bytes, missing: undefined });
    expect(await stack.services.table.get(item)).toEqual({ ...item, bytes: Buffer.from(bytes), v: FORMAT_VERSION });
  });

  it("sorts a log's keys bytewise, both ways", async () => {
    const { pk } = newKey();
    const sorted = [
      "ids#0",
      commitKeyAt(9),
      `${commitKeyAt(9)}.1`,
      commitKeyPast(9),
      commitKeyAt(10),
      "log$",
      "summary",
    ];
    await Promise.all(sorted.map((sk) => stack.services.table.put({ pk, sk })));
    const read = async (backward) =>
      gather(stack.services.table.each({ keys: "pk = :pk", values: { ":pk": pk }, backward, limit: 2 }));
    expect((await read(false)).map(({ sk }) => sk)).toEqual(sorted);
    expect((await read(true)).map(({ sk }) => sk)).toEqual(sorted.toReversed());
  });

  it("reads each kind of key range, both ways, across pages", async () => {
    const { table } = stack.services;
    const { pk } = newKey();
    const all = upTo(40).map((n) => `${n < 30 ? "a" : "é"}${String(n).padStart(2, "0")}`);
    await Promise.all([...all.map((sk) => ({ pk, sk })), { pk: `${pk}!`, sk: "a" }].map((item) => table.put(item)));
    for (const [test, values, expected] of [
      ["sk = :a", { ":a": "a07" }, ["a07"]],
      ["sk < :a", { ":a": "a20" }, all.slice(0, 20)],
      ["sk <= :a", { ":a": "a20" }, all.slice(0, 21)],
      ["sk > :a", { ":a": "a20" }, all.slice(21)],
      ["sk >= :a", { ":a": "a20" }, all.slice(20)],
      ["sk BETWEEN :a AND :b", { ":a": "a03", ":b": "é35" }, all.slice(3, 36)],
      ["begins_with(sk, :a)", { ":a": "a" }, all.slice(0, 30)],
    ]) {
      for (const options of [{}, { limit: 7 }, { backward: true }, { backward: true, limit: 19 }]) {
        const query = { keys: `pk = :pk AND ${test}`, values: { ":pk": pk, ...values }, ...options };
        const found = (await gather(table.each(query))).map(({ sk }) => sk);
        expect(options.backward ? found.reverse() : found, test).toEqual(expected);
      }
    }
  });

  it("pages through an index whose items share one sort key", async () => {
    const { table } = stack.services;
    const { pk } = newKey();
    await Promise.all(upTo(20).map((n) => table.put({ pk, sk: String(n), dueShard: pk, dueAt: 1_800_000_000_000.25 })));
    const query = { index: "due", keys: "dueShard = :pk", values: { ":pk": pk }, limit: 3 };
    const listed = async () => (await gather(table.each(query))).map(({ sk }) => Number(sk)).sort((a, b) => a - b);
    await expect.poll(listed, { timeout: 30_000 }).toEqual(upTo(20));
  });

  it("ends a page at 1 MB, and reads on past pages that a filter leaves empty", async () => {
    const { table } = stack.services;
    const { pk } = newKey();
    for (const n of upTo(8)) await table.put({ pk, sk: String(n), n, body: randomBytes(150_000).toString("hex") });
    const query = { keys: "pk = :pk", filter: "n = :last", values: { ":pk": pk, ":last": 7 } };
    expect(await table.query(query)).toEqual({ items: [], last: expect.anything() });
    expect((await gather(table.each(query))).map(({ n }) => n)).toEqual([7]);
  });

  it("lists only marked items in the due index, by number, with their keys alone", async () => {
    const { table } = stack.services;
    const { pk: dueShard } = newKey();
    const [late, early, cleared, future] = [100, 9, 50, 101].map((dueAt) => ({ ...newKey(), dueShard, dueAt }));
    for (const item of [late, early, cleared, future]) await table.put({ ...item, body: "not projected" });
    await table.update(cleared, { update: CLEAR_DUE, ...IF_PRESENT });
    const due = () => gather(dueBy(table, dueShard, 100));
    await expect.poll(due, { timeout: 30_000 }).toEqual([early, late]);

    expect(await postpone(table, early, 100, 1_000)).toBeTruthy();
    expect(await postpone(table, early, 100, 1_000)).toBeFalsy();
    await expect.poll(due, { timeout: 30_000 }).toEqual([late]);
  });
});

async function newQueue(Attributes = {}, suffix = "") {
  const { sqs } = stack.services;
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName: randomUUID() + suffix, Attributes }));
  const described =
    endpoint && (await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ["QueueArn"] })));
  const config = { queueUrls: { dispatch: QueueUrl, delivery: QueueUrl } };
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, MessageAttributeNames: ["All"] });
  const messages = [];
  return {
    url: QueueUrl,
    arn: described?.Attributes.QueueArn,
    ring: createDoorbell(sqs, config, stack.services.logger),
    /** All that has arrived, once there are this many. */
    received: (count: number) =>
      until(async () => messages.push(...((await sqs.send(receive)).Messages ?? [])) >= count && messages),
  };
}

describe("a queue", () => {
  it("takes more rings than fit a batch, grouped or not, and holds back a delayed one", async () => {
    const queue = await newQueue({ VisibilityTimeout: "600" });
    const rings = upTo(23).map((n) => ({ pk: n % 2 ? "delivery#tenant#sub_1" : "session#a#b#c", sk: String(n) }));
    await queue.ring([{ pk: "delivery#tenant#sub_1", sk: "later", delaySeconds: 900 }, ...rings]);
    const arrived = (await queue.received(23)).map(({ Body }) => JSON.parse(Body));
    expect(arrived.sort((a, b) => a.sk - b.sk)).toEqual(rings);
  });

  // The embedded queue has only what the local service uses, so the rest need the server.
  it.runIf(endpoint)("brings back only a batch's failed message, and then sets it aside", async () => {
    const dead = await newQueue();
    const redrive = JSON.stringify({ deadLetterTargetArn: dead.arn, maxReceiveCount: 2 });
    const queue = await newQueue({ VisibilityTimeout: "600", RedrivePolicy: redrive });
    await queue.ring([newKey("good"), newKey("bad")]);

    const handled = [];
    const consume = createConsumer(stack.services, async ({ sk }) => {
      handled.push(sk);
      if (sk === "bad") throw new Error("It cannot be done");
    });
    const closing = new AbortController();
    const { sqs } = stack.services;
    async function invoke(event) {
      const reply = await consume(event, invocationContext({ name: "test", timeoutSeconds: 60 }));
      // In place of waiting for its visibility to time out.
      const ReceiptHandle = event.Records.find(({ body }) => body.includes('"bad"'))?.receiptHandle;
      const shown = { QueueUrl: queue.url, ReceiptHandle, VisibilityTimeout: 0 };
      if (ReceiptHandle) await sqs.send(new ChangeMessageVisibilityCommand(shown));
      return reply;
    }
    const source = { queueUrl: queue.url, batchSize: 10, maxConcurrency: 1, signal: closing.signal };
    const polling = poll({ ...stack.services, ...source, invoke });
    const [{ Body }] = await dead.received(1).finally(() => closing.abort());
    await polling;
    expect(JSON.parse(Body).sk).toBe("bad");
    expect(stack.logs).toContainEqual(expect.objectContaining({ message: "A message failed", ...JSON.parse(Body) }));
    expect(handled.sort()).toEqual(["bad", "bad", "good"]);
    const left = await sqs.send(new GetQueueAttributesCommand({ QueueUrl: queue.url, AttributeNames: ["All"] }));
    expect(left.Attributes).toMatchObject({
      ApproximateNumberOfMessages: "0",
      ApproximateNumberOfMessagesNotVisible: "0",
    });
  });

  it.runIf(endpoint).each([
    ["standard", {}, ""],
    ["FIFO", { FifoQueue: "true" }, ".fifo"],
  ])("of a subscriber, %s, takes a notification with characters that SQS forbids", async (_, attributes, suffix) => {
    const queue = await newQueue(attributes, suffix);
    const tenant = randomUUID();
    stack.services.config.allowedQueues.set(tenant, [queue.url]);
    const api = await newTenant(stack, tenant);
    await subscribe(api, { kind: "sqs", queueUrl: queue.url });
    const session = await finishRuns(api, 1, { detail: "\uffff 日本 \u0007" });
    const [{ Body, MessageAttributes }] = await queue.received(1);
    expect([JSON.parse(Body)]).toEqual(await session.notifications("run.finished"));
    expect(MessageAttributes.type.StringValue).toBe("run.finished");
  });
});

// Neither has an embedded engine, so these need the server.
describe.runIf(endpoint)("a subscriber's", () => {
  const client = { endpoint, region: "us-east-1" };

  /** Subscribes an ARN that the deployment allows, and ends a run. Returns its notification, once delivered. */
  async function sentTo(allowed: Map<string, string[]>, arn: string, fields) {
    vi.stubEnv("AWS_ENDPOINT_URL", endpoint);
    const tenant = randomUUID();
    allowed.set(tenant, [arn]);
    const api = await newTenant(stack, tenant);
    const { finished } = await subscribe(api, fields);
    const session = await finishRuns(api, 1, { detail: "\uffff 日本 \u0007" }, { labels: { repo: "日本\r\n/app" } });
    expect(await finished()).toMatchObject({ status: "delivered" });
    return (await session.notifications("run.finished"))[0];
  }

  it.each([
    ["standard", "", {}, {}],
    ["FIFO", ".fifo", { FifoTopic: "true" }, { FifoQueue: "true" }],
  ])("%s topic passes a notification to a queue that filters on its type", async (_, suffix, Attributes, ofQueue) => {
    const [sns, queue] = [new SNSClient(client), await newQueue(ofQueue, suffix)];
    const { TopicArn } = await sns.send(new CreateTopicCommand({ Name: randomUUID() + suffix, Attributes }));
    const filter = { FilterPolicy: JSON.stringify({ type: ["run.finished"] }) };
    await sns.send(new SubscribeCommand({ TopicArn, Protocol: "sqs", Endpoint: queue.arn, Attributes: filter }));

    const sent = await sentTo(stack.services.config.allowedTopics, TopicArn, { kind: "sns", topicArn: TopicArn });
    const { Subject, Message } = JSON.parse((await queue.received(1))[0].Body);
    expect([Subject, JSON.parse(Message)]).toEqual(["Run succeeded in ?? /app", sent]);
  });

  it("event bus passes a notification to a rule that matches its source, type and status", async () => {
    const [events, queue, name] = [new EventBridgeClient(client), await newQueue(), randomUUID()];
    const { EventBusArn: eventBusArn } = await events.send(new CreateEventBusCommand({ Name: name }));
    const pattern = {
      source: ["runfeed"],
      "detail-type": ["run.finished"],
      detail: { data: { status: ["succeeded"] } },
    };
    await events.send(new PutRuleCommand({ Name: name, EventBusName: name, EventPattern: JSON.stringify(pattern) }));
    await events.send(
      new PutTargetsCommand({ Rule: name, EventBusName: name, Targets: [{ Id: "q", Arn: queue.arn }] }),
    );

    const sent = await sentTo(stack.services.config.allowedEventBuses, eventBusArn, {
      kind: "eventbridge",
      eventBusArn,
    });
    expect(JSON.parse((await queue.received(1))[0].Body).detail).toEqual(sent);
  });
});

describe("the service on them", () => {
  it("stores each id once and leaves no gap when writers that share nothing race", async () => {
    const replicas = await Promise.all(upTo(5).map(() => startReplica(stack)));
    for (const replica of replicas) onTestFinished(replica.close);
    const session = stack.api.session();
    const events = upTo(120).map((n) => ({ type: "system", id: `e${n}`, content: `${n}` }));
    const write = async ({ api }, first: number) => {
      for (let from = first; from < events.length; from += 20) {
        const send = () => api.send("POST", `${session.path}/timeline`, events.slice(from, from + 20));
        await until(async () => (await send()).status === 200);
      }
    };
    await Promise.all(replicas.slice(1).map(write));

    const rows = await session.rows();
    expect(rows.map(({ seq }) => seq)).toEqual(upTo(120).map((n) => n + 1));
    expect(rows.map(({ id }) => id).sort()).toEqual(events.map(({ id }) => id).sort());
    const cold = replicas[0].api.session(session.instanceId);
    expect(await cold.append(...events)).toMatchObject({ accepted: 0, duplicates: 120 });
    expect((await cold.page("before=31&limit=25")).events.map(({ seq }) => seq)).toEqual(upTo(25).map((n) => n + 6));
  });

  it("announces a stall and a run's end, retries the webhook, lists the session and erases it", async () => {
    const api = await newTenant(stack);
    const subscriber = await startSubscriber(api, inTurn(answer(500), answer(200)));
    const session = api.session();
    await session.append({ type: "run_start", stallAfterSeconds: 1 });
    expect((await subscriber.received(2)).map(({ type }) => type)).toEqual(["run.stalled", "run.stalled"]);
    const listed = async (path) => (await api.ok("GET", path)).sessions.map(({ sessionId }) => sessionId);
    for (const path of [
      "/v1/sessions",
      "/v1/sessions?state=stalled",
      `/v1/instances/${session.instanceId}/coding/sessions`,
    ]) {
      await expect.poll(() => listed(path), { timeout: 30_000 }).toEqual(["s1"]);
    }

    await session.append({ type: "run_end", status: "failed", detail: "private" });
    expect((await subscriber.received(3))[2]).toMatchObject({ type: "run.finished", data: { detail: "private" } });
    await api.ok("DELETE", session.path);
    await until(async () => (await session.notifications()).every(({ data }) => data.erased));
    expect(await listed("/v1/sessions")).toEqual([]);
    expect(stack.logs.filter(({ level, error }) => level !== "info" && error?.message !== "It cannot be done")).toEqual(
      [],
    );
  });
});
