import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { App, Duration, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { EventBus } from "aws-cdk-lib/aws-events";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import { HostedZone } from "aws-cdk-lib/aws-route53";
import { Secret } from "aws-cdk-lib/aws-secretsmanager";
import { Topic } from "aws-cdk-lib/aws-sns";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { AwsSolutionsChecks } from "cdk-nag";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Runfeed } from "../../../infra/aws/index.ts";
import { createStack } from "../../../infra/aws/stack.ts";
import { API_FUNCTIONS, QUEUE_FUNCTIONS } from "../../../infra/topology.ts";
import { routeKeyOf } from "../../../lib/http/route.ts";
import { readConfig } from "../../../lib/platform/config.ts";
import {
  ACCOUNT,
  appWith,
  grantsOf,
  nameOf,
  quickApp,
  REGION,
  resolver,
  templateOf,
} from "../../support/deployed/template.ts";
import { tempFolder } from "../../support/folders.ts";
import RELEASED_0_1 from "./released-0.1.0.json" with { type: "json" };
import RELEASED_0_2 from "./released-0.2.0.json" with { type: "json" };

const folder = tempFolder();
afterAll(folder.remove);
let apps = 0;
const outdir = () => join(folder.path, String(apps++));
const arn = (service: string, resource: string, region = REGION) =>
  `arn:aws:${service}:${region}:${ACCOUNT}:${resource}`;
const KEPT_KEY = arn("secretsmanager", "secret:kept-AbCdEf");

function inspect(app: App) {
  const template = templateOf(app);
  const resolve = resolver(template, { awsUrl: "http://aws.invalid", apiUrl: "https://api.invalid" });
  const lambda = (name: string) => template.all("Lambda::Function").find((each) => nameOf(each) === name);
  return {
    template,
    all: (type: string) => template.all(type).map(({ id, Properties }) => ({ id, ...resolve(Properties) })),
    env: (name: string) => resolve(lambda(name).Properties.Environment.Variables),
    grants: (name: string) => grantsOf(template, lambda(name), resolve),
  };
}

describe("the stack behind npm run deploy", () => {
  let app: App;
  let stack: ReturnType<typeof inspect>;
  beforeAll(() => {
    app = quickApp(outdir());
    createStack(app);
    stack = inspect(app);
  });

  it("has no cycle, though the functions know the API's URL", () => {
    expect(() => Template.fromJSON(stack.template)).not.toThrow();
    expect(stack.env("dispatch").RUNFEED_PUBLIC_URL).toBe("https://api.invalid");
  });

  it("passes cdk-nag's AWS Solutions pack, which does notice a fault", () => {
    const violations = (scope: App) => new AwsSolutionsChecks().validateScope(scope).violations;
    expect(violations(app)).toEqual([]);
    const careless = quickApp(outdir());
    new Queue(new Stack(careless, "Careless"), "Bare");
    expect(violations(careless).map(({ ruleName }) => ruleName)).toContain("AwsSolutions-SQS4");
  });

  it("keeps the table and the key that decrypts it", () => {
    const [table] = stack.template.all("DynamoDB::Table");
    const key = stack.template.all("SecretsManager::Secret").find(({ id }) => id.includes("EncryptionKey"));
    for (const kept of [table, key])
      expect(kept).toMatchObject({ DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain" });
    expect(table.Properties).toMatchObject({
      DeletionProtectionEnabled: true,
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: { AttributeName: "expiresAt", Enabled: true },
    });
  });

  it("keeps the ids and options whose change would replace the table or a key on upgrade", () => {
    expect(stack.all("DynamoDB::Table").map(({ id }) => id)).toEqual(["ServiceTable603BACCB"]);
    const generated = { ExcludePunctuation: true, PasswordLength: 64 };
    expect(
      stack.all("SecretsManager::Secret").map(({ id, GenerateSecretString }) => [id, GenerateSecretString]),
    ).toEqual([
      ["ServiceRootKey3D79729E", generated],
      ["ServiceEncryptionKey6CD78D77", generated],
    ]);
  });

  it.each([
    ["0.1.0", RELEASED_0_1],
    ["0.2.0", RELEASED_0_2],
  ])(
    "upgrades release %s in one deploy, with every id kept and no table, secret or queue replaced",
    (_name, released) => {
      for (const [id, { Type, Properties }] of Object.entries(released)) {
        const now = stack.template.Resources[id];
        expect(now?.Type, id).toBe(Type);
        if (!Properties) continue;
        const { GlobalSecondaryIndexes: before = [], AttributeDefinitions: _was, ...kept } = Properties;
        const { GlobalSecondaryIndexes: after = [], AttributeDefinitions: _is, ...same } = now.Properties;
        expect(same, id).toEqual(kept);
        // CloudFormation adds or removes one index in an update, and changes none.
        expect(after).toEqual(expect.arrayContaining(before));
        expect(after.length - before.length).toBeLessThanOrEqual(1);
      }
    },
  );

  it("retains nothing when its first deploy rolls back", () => {
    const policies = Object.values(stack.template.Resources).flatMap(({ DeletionPolicy }) => DeletionPolicy ?? []);
    expect(new Set(policies)).toEqual(new Set(["Delete", "RetainExceptOnCreate"]));
    expect(stack.template.all("DynamoDB::Table")[0].DependsOn).toContain(stack.all("ApiGatewayV2::Stage")[0].id);
  });

  it("gives the least memory to the functions that hold requests open", () => {
    const sizes = stack.template.all("Lambda::Function").map((each) => [nameOf(each), each.Properties.MemorySize]);
    expect(Object.fromEntries(sizes)).toMatchObject({ feed: 256, mcp: 512, ingest: 1_024, runs: 1_024 });
  });

  it("says what concurrency it needs before it is deployed", () => {
    expect(app.synth().stacks[0].messages).toContainEqual(
      expect.objectContaining({
        level: "info",
        entry: expect.objectContaining({ data: expect.stringMatching(/concurrency of about 50.* 254 more/) }),
      }),
    );
  });

  it("alarms on dropped recursive invocations of each queue's function", () => {
    const { Metrics } = stack.all("CloudWatch::Alarm").find(({ AlarmName }) => AlarmName.endsWith("RecursionDropped"));
    const watched = Metrics.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []);
    expect(watched.map(({ MetricName, Dimensions }) => [MetricName, Dimensions[0].Value])).toEqual(
      stack.all("Lambda::EventSourceMapping").map(({ FunctionName }) => ["RecursiveInvocationsDropped", FunctionName]),
    );
  });

  it("holds no secret's value, nor a reference that would put one in a function's environment", () => {
    expect(JSON.stringify(stack.template)).not.toMatch(/"SecretString"|\{\{resolve:/);
  });

  it("gives each function its own role, with no managed policy, wildcard or Scan", () => {
    const lambdas = stack.template.all("Lambda::Function");
    expect(new Set(stack.all("Lambda::Function").map(({ Role }) => Role)).size).toBe(lambdas.length);
    for (const role of stack.all("IAM::Role")) expect(Object.keys(role)).toEqual(["id", "AssumeRolePolicyDocument"]);
    for (const lambda of lambdas) expect(stack.grants(nameOf(lambda)).join()).not.toMatch(/\*|Scan/);
    expect(stack.grants("console").join()).toMatch(/^logs:CreateLogStream \w+,logs:PutLogEvents \w+$/);
  });

  it("encrypts every queue, and gives each consumer dead letters, partial failures, time and a cap", () => {
    const queues = stack.all("SQS::Queue");
    for (const queue of queues) expect(queue.SqsManagedSseEnabled).toBe(true);
    const sources = stack.all("Lambda::EventSourceMapping");
    expect(sources).toHaveLength(QUEUE_FUNCTIONS.length);
    for (const source of sources) {
      const queue = queues.find(({ id }) => source.EventSourceArn.endsWith(id));
      const { Timeout } = stack.all("Lambda::Function").find(({ id }) => id === source.FunctionName);
      expect(queue.VisibilityTimeout).toBe(6 * Timeout);
      expect(queue.RedrivePolicy).toEqual({ deadLetterTargetArn: expect.stringMatching(/Dead/), maxReceiveCount: 5 });
      expect(source.FunctionResponseTypes).toEqual(["ReportBatchItemFailures"]);
      expect(source.ScalingConfig.MaximumConcurrency).toBeGreaterThanOrEqual(2);
      expect(source.ScalingConfig.MaximumConcurrency).toBeLessThanOrEqual(1_000);
    }
  });

  it("mounts the topology's routes in forms that the gateway takes, and lets it call the function of each", () => {
    const keys = stack.all("ApiGatewayV2::Route").map(({ RouteKey }) => RouteKey);
    expect(keys.sort()).toEqual(["$default", ...API_FUNCTIONS.flatMap(({ routes }) => routes.map(routeKeyOf))].sort());
    // No trailing slash, and a variable is a whole segment.
    for (const key of keys) expect(key).toMatch(/^(\$default|[A-Z]+ (\/|(\/([\w.-]+|\{\w+\}))+))$/);
    for (const { ApiId, IntegrationUri, PayloadFormatVersion } of stack.all("ApiGatewayV2::Integration")) {
      expect(PayloadFormatVersion).toBe("2.0");
      expect(
        stack.all("Lambda::Permission").filter(({ FunctionName }) => FunctionName === IntegrationUri),
      ).toMatchObject([{ Principal: "apigateway.amazonaws.com", SourceArn: arn("execute-api", `${ApiId}/*`) }]);
    }
  });

  it("lets the functions that answer queries write only each key's query time", () => {
    const puts = (name) =>
      stack
        .all("IAM::Policy")
        .filter(({ id }) => id.includes(`${name}Role`))
        .flatMap(({ PolicyDocument }) => PolicyDocument.Statement)
        .filter(({ Action }) => /PutItem|UpdateItem|DeleteItem/.test(Action));
    const Condition = { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["allowance#*"] } };
    expect([puts("runs"), puts("mcp")]).toMatchObject([[{ Condition }], [{ Condition }]]);
  });

  it("has Lambda log no invocation that succeeds, and keeps the lines that carry metrics", () => {
    for (const { LoggingConfig } of stack.all("Lambda::Function")) {
      expect(LoggingConfig).toMatchObject({ LogFormat: "JSON", SystemLogLevel: "WARN", ApplicationLogLevel: "INFO" });
    }
  });

  it("logs every function and every request, for a month", () => {
    const groups = stack.all("Logs::LogGroup");
    const [stage] = stack.all("ApiGatewayV2::Stage");
    const used = stack.all("Lambda::Function").map(({ LoggingConfig }) => LoggingConfig.LogGroup);
    expect(groups.map(({ id }) => id).sort()).toEqual([...used, stage.AccessLogSettings.DestinationArn].sort());
    for (const group of groups) expect(group.RetentionInDays).toBe(30);
    const accessLogs = groups.find(({ id }) => id === stage.AccessLogSettings.DestinationArn);
    expect(accessLogs.LogGroupName).toBe(`/aws/vendedlogs/runfeed/${stage.ApiId}`);
    expect(stage.DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 200, ThrottlingBurstLimit: 400 });
  });

  it("sends every alarm to a topic that lets CloudWatch publish, and has a runbook entry for it", () => {
    const [topic] = stack.all("SNS::Topic");
    expect(stack.all("SNS::TopicPolicy")[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Effect: "Allow", Principal: { Service: "cloudwatch.amazonaws.com" } }),
    );
    const runbook = readFileSync(new URL("../../../docs/operating.md", import.meta.url), "utf8");
    const alarms = stack.all("CloudWatch::Alarm");
    expect(alarms).toHaveLength(10);
    for (const { AlarmName, AlarmActions, Metrics = [], TreatMissingData } of alarms) {
      expect(AlarmActions).toEqual([arn("sns", topic.id)]);
      expect(runbook).toContain(`\n### ${AlarmName.split("-").at(-1)}\n`);
      expect(Metrics.filter(({ MetricStat }) => MetricStat).length).toBeLessThanOrEqual(10);
      expect(TreatMissingData).toBe(AlarmName.endsWith("SweepNotRunning") ? "breaching" : "notBreaching");
    }
  });

  it("asks the dashboard's three questions from the top", () => {
    const { widgets } = JSON.parse(stack.all("CloudWatch::Dashboard")[0].DashboardBody);
    expect(widgets.flatMap(({ properties }) => properties.markdown ?? [])).toEqual([
      "## Are agents healthy?",
      "## Are subscribers being told?",
      "## Is the service healthy?",
    ]);
  });

  it("takes its settings from context, as -c gives them", () => {
    const context = { retentionDays: "30", storeBodies: "false", tableName: "restored", encryptionKeyArn: KEPT_KEY };
    const restored = quickApp(outdir(), { ...context, alarmEmail: "ops@example.com", dailySpendUsd: "250" });
    createStack(restored);
    const { env, all } = inspect(restored);
    expect(readConfig(env("admin"))).toMatchObject({
      retentionMs: 30 * 86_400_000,
      storeBodies: false,
      tableName: "restored",
    });
    expect(env("admin").RUNFEED_ENCRYPTION_KEY_SECRET).toBe(KEPT_KEY);
    expect(readConfig(env("feed")).follow).toBe("poll");
    expect(all("SNS::Subscription")).toMatchObject([{ Protocol: "email", Endpoint: "ops@example.com" }]);
    expect(() => createStack(new App({ context: { retentionDays: "a month" } }))).toThrow(/retentionDays/);
    expect(all("CloudWatch::Alarm").filter(({ AlarmName }) => AlarmName.endsWith("DailySpend"))).toMatchObject([
      { MetricName: "CostUsd", Statistic: "Sum", Period: 86_400, EvaluationPeriods: 1, Threshold: 250 },
    ]);
  });
});

describe("the construct", () => {
  it("applies every prop, under the feature flags of a new CDK app", () => {
    const flags = createRequire(import.meta.url)("aws-cdk-lib/recommended-feature-flags.json");
    const propsFor = (scope: Stack) => ({
      stallAfter: Duration.minutes(5),
      offlineAfter: Duration.millis(1_500),
      lostAfter: Duration.hours(2),
      retrySchedule: [Duration.seconds(1), Duration.minutes(1)],
      allowedTargets: ["10.0.0.0/8", "fd00::/8"],
      allowedQueues: {
        acme: [
          Queue.fromQueueAttributes(scope, "Theirs", { queueArn: arn("sqs", "theirs"), keyArn: arn("kms", "key/k") }),
        ],
      },
      allowedTopics: { acme: [Topic.fromTopicArn(scope, "News", arn("sns", "theirs"))] },
      allowedEventBuses: { acme: [EventBus.fromEventBusArn(scope, "Bus", arn("events", "event-bus/theirs"))] },
      table: Table.fromTableName(scope, "Restored", "restored"),
      encryptionKey: Secret.fromSecretCompleteArn(scope, "Kept", KEPT_KEY),
      throttle: { rateLimit: 5, burstLimit: 6 },
      domain: {
        name: "feed.example.com",
        certificate: Certificate.fromCertificateArn(scope, "Certificate", arn("acm", "certificate/c")),
        hostedZone: HostedZone.fromHostedZoneAttributes(scope, "Zone", { hostedZoneId: "Z1", zoneName: "example.com" }),
      },
      alarmTopic: Topic.fromTopicArn(scope, "Pager", arn("sns", "pager")),
      engineErrorBurst: 3,
      logRetention: RetentionDays.ONE_WEEK,
    });
    const app = appWith(outdir(), propsFor, flags);
    const { all, env, grants, template } = inspect(app);
    expect(new AwsSolutionsChecks().validateScope(app).violations).toEqual([]);
    expect(() => Template.fromJSON(template)).not.toThrow();

    expect(readConfig(env("deliver"))).toMatchObject({
      tableName: "restored",
      publicUrl: "https://feed.example.com",
      thresholds: { stallAfterMs: 300_000, offlineAfterMs: 1_500, lostAfterMs: 7_200_000 },
      retryScheduleMs: [1_000, 60_000],
      allowedTargets: ["10.0.0.0/8", "fd00::/8"],
      allowedQueues: new Map([["acme", [`https://sqs.${REGION}.amazonaws.com/${ACCOUNT}/theirs`]]]),
      allowedTopics: new Map([["acme", [arn("sns", "theirs")]]]),
      allowedEventBuses: new Map([["acme", [arn("events", "event-bus/theirs")]]]),
    });
    const toSubscriber = [`sqs:SendMessage ${arn("sqs", "theirs")}`, `kms:GenerateDataKey ${arn("kms", "key/k")}`];
    expect(grants("deliver")).toEqual(expect.arrayContaining(toSubscriber));
    expect(grants("deliver")).toContain(`sns:Publish ${arn("sns", "theirs")}`);
    expect(grants("deliver")).toContain(`events:PutEvents ${arn("events", "event-bus/theirs")}`);
    expect(grants("admin").join()).not.toMatch(/theirs|kms/);
    expect(grants("sweep")).toContain(`dynamodb:Query ${arn("dynamodb", "table/restored/index/due")}`);

    expect([...all("DynamoDB::Table"), ...all("SNS::Topic")]).toEqual([]);
    expect(all("SecretsManager::Secret")).toHaveLength(1);
    expect(all("ApiGatewayV2::Api")).toMatchObject([{ DisableExecuteApiEndpoint: true }]);
    expect(all("ApiGatewayV2::ApiMapping")).toHaveLength(1);
    expect(all("Route53::RecordSet")).toMatchObject([{ Name: "feed.example.com.", Type: "A" }]);
    expect(all("ApiGatewayV2::Stage")[0].DefaultRouteSettings).toEqual({
      ThrottlingRateLimit: 5,
      ThrottlingBurstLimit: 6,
    });
    expect(new Set(all("Logs::LogGroup").map(({ RetentionInDays }) => RetentionInDays))).toEqual(new Set([7]));
    expect(all("CloudWatch::Alarm").at(-1)).toMatchObject({ Threshold: 3, AlarmActions: [arn("sns", "pager")] });
  });

  it("can stand twice in one stack, each with its own metrics and alarms", () => {
    const app = quickApp(outdir());
    const stack = new Stack(app, "Both");
    for (const id of ["Staging", "Live"]) new Runfeed(stack, id, { deletionProtection: id === "Live" });
    const { all } = inspect(app);
    expect(all("DynamoDB::Table").map((table) => table.DeletionProtectionEnabled)).toEqual([false, true]);
    expect(new Set(all("CloudWatch::Alarm").map(({ AlarmName }) => AlarmName)).size).toBe(20);
    const services = all("Lambda::Function").map(({ Environment }) => Environment.Variables.POWERTOOLS_SERVICE_NAME);
    expect(new Set(services).size).toBe(2);
  });

  const queues = (scope: Stack, count: number) => Array.from({ length: count }, (_, n) => new Queue(scope, `Q${n}`));

  it("fits 20 allowed queues in Lambda's environment", () => {
    expect(() => appWith(outdir(), (scope) => ({ allowedQueues: { default: queues(scope, 20) } }))).not.toThrow();
  });

  it.each([
    [
      "more queues than fit",
      (scope) => ({ allowedQueues: { default: queues(scope, 30) } }),
      /4096.*fewer allowedQueues/,
    ],
    ["a bad tenant id", (scope) => ({ allowedQueues: { "a b": queues(scope, 1) } }), /"a b" is no tenant id/],
    [
      "a queue in another region",
      (scope) => ({ allowedQueues: { default: [Queue.fromQueueArn(scope, "Far", arn("sqs", "far", "eu-west-1"))] } }),
      /Far must be in us-east-1/,
    ],
    ["a target that is no CIDR", () => ({ allowedTargets: ["10.0.0.1"] }), /ALLOWED_TARGETS.*CIDR/],
    ["a retention of no days", () => ({ retentionDays: 0 }), /RETENTION_DAYS/],
    ["a day's spend of nothing", () => ({ dailySpendUsd: 0 }), /dailySpendUsd/],
    ["an empty retry schedule", () => ({ retrySchedule: [] }), /retrySchedule/],
    ["a key known only by name", (scope) => ({ encryptionKey: Secret.fromSecretNameV2(scope, "K", "k") }), /whole ARN/],
  ])("refuses %s at synth", (_, propsFor, message) => {
    expect(() => appWith(outdir(), propsFor)).toThrow(message);
  });
});
