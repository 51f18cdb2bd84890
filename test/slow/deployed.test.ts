import { gzipSync } from "node:zlib";
import { Duration } from "aws-cdk-lib";
import { EventBus } from "aws-cdk-lib/aws-events";
import { Topic } from "aws-cdk-lib/aws-sns";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { METRIC_NAMESPACE, METRICS } from "../../lib/platform/metrics.ts";
import { apiAt } from "../support/api.ts";
import { deploy } from "../support/deployed/deploy.ts";
import { playMainJob, RECORDED } from "../support/deployed/main-job.ts";
import { until } from "../support/wait.ts";

let deployment: Awaited<ReturnType<typeof deploy>>;
let secrets: string[];

beforeAll(async () => {
  deployment = await deploy((stack) => ({
    allowedTargets: ["127.0.0.0/8"],
    allowedQueues: { default: [new Queue(stack, "Subscriber")] },
    allowedTopics: { default: [new Topic(stack, "SubscriberTopic")] },
    allowedEventBuses: { default: [new EventBus(stack, "SubscriberBus")] },
    retrySchedule: [Duration.seconds(0), Duration.hours(1)],
    retentionDays: 7,
  }));
  secrets = await playMainJob(deployment).catch((cause) => {
    const refused = new Set(deployment.aws.calls.flatMap((call) => (call.isAllowed ? [] : Object.values(call).join())));
    throw new Error(`The main job failed. Calls that lacked a grant: ${[...refused].join("; ") || "none"}`, { cause });
  });
  for (const agent of ["codex", RECORDED]) {
    const models = { m: { input: 4_000, cached: 800, output: 200, costUsd: 0.25 } };
    await deployment.api.session("checked", agent === RECORDED ? "s2" : "s1").append(
      {
        type: "run_start",
        runId: "r",
        labels: { agent },
        checks: { forbid: [RECORDED], maxCostUsd: 1, mustPass: "make" },
      },
      { type: "tool_call", callId: "c1", tool: "Bash", args: { command: RECORDED }, ok: true },
      { type: "tool_call", callId: "c2", tool: "Bash", args: { command: "make" } },
      { type: "usage", runId: "r", models },
      { type: "run_end", runId: "r", status: "succeeded" },
    );
  }
}, 600_000);
afterAll(() => deployment?.close());

const isJson = ({ line }) => line.startsWith("{");
const lines = () => deployment.printed.filter(isJson).map(({ name, line }) => ({ from: name, ...JSON.parse(line) }));
const logged = () => lines().filter((line) => !line._aws);

/** Work that the job set off may still be on its way, so what must come about is waited for. */
const eventually = (read) => expect.poll(read, { timeout: 30_000 });

describe("the synthesised bundles, through the main job", () => {
  it("have been called on every route of the template", () => {
    const routes = deployment.all("ApiGatewayV2::Route").map(({ RouteKey }) => RouteKey);
    expect(routes.filter((route) => !deployment.routed.has(route))).toEqual([]);
  });

  it("use every data action that they are granted, and no other", async () => {
    const { aws, all } = deployment;
    // These are the calls that Lambda itself makes with a function's role.
    const ofLambda = /^(logs:|sqs:(ReceiveMessage|DeleteMessage|GetQueueAttributes) )/;
    const granted = [...aws.grants].flatMap(([name, grants]) =>
      grants.filter((grant) => !ofLambda.test(grant)).map((grant) => `${name} ${grant}`),
    );
    const called = () => [...new Set(aws.calls.map(({ caller, permission }) => `${caller} ${permission}`))].sort();
    // A key's query time is stored only once it comes to a second.
    const isSure = (call) => !/^(runs|mcp) dynamodb:PutItem /.test(call);
    await eventually(() => called().filter(isSure)).toEqual(granted.filter(isSure).sort());

    for (const { EventSourceArn, FunctionName } of all("Lambda::EventSourceMapping")) {
      const name = all("Lambda::Function")
        .find(({ id }) => id === FunctionName)
        .Description.split(" ")[1];
      const polling = ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"];
      expect(aws.grants.get(name).filter((grant) => grant.startsWith("sqs:") && ofLambda.test(grant))).toEqual(
        polling.map((action) => `sqs:${action} ${EventSourceArn}`),
      );
    }
  });

  it("log JSON with the ids of the request, session and delivery, and no fault", () => {
    expect(deployment.printed.filter((each) => !isJson(each))).toEqual([]);
    expect(logged().filter(({ requestId }) => !requestId)).toEqual([]);
    expect(logged().filter(({ level }) => level === "ERROR")).toEqual([]);
    expect(logged()).toContainEqual(expect.objectContaining({ from: "ingest", instanceId: "agent", sessionId: "s1" }));
    const ids = { subscriptionId: expect.stringMatching(/^sub_/), eventId: expect.stringMatching(/^evt_/) };
    expect(logged()).toContainEqual(expect.objectContaining({ from: "deliver", outcome: "delivered", ...ids }));
  });

  it("say what to do if the gateway takes a gzipped body for text", async () => {
    const path = `${deployment.api.session().path}/timeline`;
    const { body } = await deployment.api.send("POST", path, gzipSync("[]"), { "content-encoding": "gzip" });
    expect(body).toMatchObject({ code: "invalid_gzip", detail: expect.stringContaining("application/octet-stream") });
  });

  it("log no recorded text and no secret", () => {
    const everything = deployment.printed.map(({ line }) => line).join("\n");
    for (const text of [RECORDED, ...secrets, ...deployment.aws.secrets.values()]) {
      expect(everything).not.toContain(text);
    }
  });
});

describe("metrics", () => {
  /** A metric as CloudWatch knows it: its name, the deployment, and the names of its other dimensions. */
  const identity = (name: string, service: string, dimensions: string[]) =>
    [name, service, ...dimensions.sort()].join();

  const emitted = () =>
    lines().flatMap((line) =>
      (line._aws?.CloudWatchMetrics ?? [])
        .filter(({ Namespace }) => Namespace === METRIC_NAMESPACE)
        .flatMap(({ Dimensions, Metrics }) =>
          Dimensions.flatMap((names) => Metrics.map(({ Name }) => identity(Name, line.service, names))),
        ),
    );

  function drawn() {
    const { widgets } = JSON.parse(deployment.all("CloudWatch::Dashboard")[0].DashboardBody);
    return widgets
      .flatMap(({ properties }) => properties.metrics ?? [])
      .flatMap(([first, name, ...rest]) => {
        const search = /\{(\w+),([\w,]+)\} MetricName="(\w+)" service="(.+?)"/.exec(first.expression);
        if (search?.[1] === METRIC_NAMESPACE) return identity(search[3], search[4], search[2].split(","));
        if (first !== METRIC_NAMESPACE) return [];
        const names = rest.filter((member, index) => typeof member === "string" && index % 2 === 0);
        return identity(name, rest[rest.indexOf("service") + 1], names);
      });
  }

  const alarmed = () =>
    deployment
      .all("CloudWatch::Alarm")
      .flatMap((alarm) => alarm.Metrics?.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []) ?? alarm)
      .filter(({ Namespace }) => Namespace === METRIC_NAMESPACE)
      .map(({ MetricName, Dimensions }) => {
        const names = Dimensions.map(({ Name }) => Name);
        return identity(MetricName, Dimensions[names.indexOf("service")].Value, names);
      });

  it("on the dashboard or in an alarm are each emitted by a handler, under the same name and dimensions", async () => {
    expect(new Set(drawn().map((metric) => metric.split(",")[0]))).toEqual(new Set(Object.keys(METRICS)));
    expect(alarmed()).toHaveLength(5);
    await eventually(() => [...drawn(), ...alarmed()].filter((metric) => !emitted().includes(metric))).toEqual([]);
  });

  it("count tokens and cost by agent, under a name from a fixed list", async () => {
    const spent = () =>
      lines().flatMap(({ agent, Tokens, CostUsd }) => (agent && Tokens ? [[agent, Tokens, CostUsd]] : []));
    await eventually(spent).toEqual(
      expect.arrayContaining([
        ["codex", 4_200, 0.25],
        ["other", 4_200, 0.25],
      ]),
    );
  });

  it("count verdicts by result, and the dashboard's query finds each breach with its place", async () => {
    const results = () => new Set(lines().flatMap(({ Verdicts, result }) => (Verdicts && result) ?? []));
    await eventually(results).toEqual(new Set(["met", "broken", "unobserved"]));

    const { widgets } = JSON.parse(deployment.all("CloudWatch::Dashboard")[0].DashboardBody);
    const { query } = widgets.find(({ properties }) => properties.query?.includes("seqs")).properties;
    const [, from, message, fields] = /^SOURCE 'Service(\w+)Logs.*message = '(.+)'\s+\| fields @timestamp, (.+)/.exec(
      query,
    );
    const breach = logged().find((line) => line.from === from && line.message === message && line.sessionId === "s1");
    expect(fields.split(", ").map((field) => breach[field])).toEqual(["forbid", "default", "checked", "s1", "2"]);
  });

  it("of one invocation share a line", () => {
    expect(lines()).toContainEqual(expect.objectContaining({ EventsAccepted: 61, EventsRejected: 1 }));
  });
});

describe("the root key", () => {
  const status = async (key: string) => (await apiAt(deployment.api.url, key).send("GET", "/v1/instances")).status;

  it("out of reach is a 503 that passes, and issued keys work meanwhile", async () => {
    const { api, aws, advance } = deployment;
    const reader = await api.withKey({ scopes: ["read"] });
    aws.fails = ({ permission }) => permission.startsWith("secretsmanager:");
    advance(30);
    const refused = await api.send("GET", "/v1/instances");
    expect([refused.status, refused.body.code, refused.headers.get("retry-after")]).toEqual([503, "unavailable", "1"]);
    expect(await status(reader.key)).toBe(200);
    await until(() => logged().some(({ message }) => message === "Could not read a secret"));

    aws.fails = () => false;
    expect(await status(api.key)).toBe(200);
  });

  it("is cached, and a new one takes its place in a warm function within 30 s", async () => {
    const { api, aws, advance, output } = deployment;
    const reads = () => aws.calls.filter(({ caller, permission }) => caller === "feed" && /^secrets/.test(permission));
    advance(30);
    const before = reads().length;
    await Promise.all([status(api.key), status("wrong"), status(api.key)]);
    expect(reads()).toHaveLength(before + 1);

    aws.secrets.set(output("RootKeySecret"), "a-new-root-key\n");
    advance(30);
    expect([await status(api.key), await status("a-new-root-key")]).toEqual([401, 200]);
  });
});
