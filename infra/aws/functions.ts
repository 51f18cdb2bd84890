import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Annotations, Duration } from "aws-cdk-lib";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import {
  ApplicationLogLevel,
  Architecture,
  Code,
  Function as LambdaFunction,
  LoggingFormat,
  Runtime,
  SystemLogLevel,
} from "aws-cdk-lib/aws-lambda";
import { LogGroup, type RetentionDays } from "aws-cdk-lib/aws-logs";
import { Construct } from "constructs";
import { AGENTS } from "../../lib/agents/registry.ts";
import { API_FUNCTIONS, type FunctionSpec, memoryOf, QUEUE_FUNCTIONS, SWEEP_FUNCTION } from "../topology.ts";
import { acknowledge } from "./acknowledge.ts";
import { type Deployment, environmentFor } from "./environment.ts";
import { logging, needsOf, polling, statementsFor } from "./grants.ts";
import { KEPT } from "./storage.ts";

/** The package finds itself by name, so this holds for the source and for an installed copy alike. */
const BUNDLES = join(dirname(createRequire(import.meta.url).resolve("runfeed/package.json")), "dist", "functions");
const SWEEP_EVERY = Duration.minutes(1);

/** A deploy succeeds whatever the account's quota, so this is said before it. */
const CONCURRENCY_NOTE =
  `runfeed needs a Lambda concurrency of about 50, and 1 more for each reader that holds requests with wait. Slow ` +
  `subscribers can take ${QUEUE_FUNCTIONS.reduce((sum, spec) => sum + spec.maxConcurrency, 0)} more. A new account ` +
  "may have only 10: see `aws lambda get-account-settings`, and docs/deploying.md.";

export type Functions = Record<string, LambdaFunction>;

/** Every function of the topology, each with its own role and log group, and what triggers those behind no route. */
export function createFunctions(scope: Construct, deployment: Deployment, retention: RetentionDays): Functions {
  const { storage, props } = deployment;
  const environmentOf = environmentFor(scope, deployment);
  const functions: Functions = {};

  function create(spec: FunctionSpec<unknown>): LambdaFunction {
    const { name, timeoutSeconds } = spec;
    const needs = needsOf(name);
    const group = new Construct(scope, name);
    const logGroup = new LogGroup(group, "Logs", { retention, removalPolicy: KEPT });
    const created = new LambdaFunction(group, "Function", {
      description: `runfeed ${name}`,
      code: Code.fromAsset(join(BUNDLES, name)),
      handler: "index.handler",
      runtime: Runtime.NODEJS_24_X,
      architecture: Architecture.ARM_64,
      memorySize: memoryOf(spec),
      timeout: Duration.seconds(timeoutSeconds),
      environment: environmentOf(needs),
      logGroup,
      // Lambda logs its own lines only for an invocation that fails. A metric's line counts as INFO, so that stays on.
      loggingFormat: LoggingFormat.JSON,
      systemLogLevelV2: SystemLogLevel.WARN,
      applicationLogLevelV2: ApplicationLogLevel.INFO,
      role: new Role(group, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") }),
      initialPolicy: [logging(logGroup.logGroupArn), ...statementsFor(needs, storage, props)],
    });
    acknowledge(created, "L1", "The runtime is the one that this release's tests ran on.");
    functions[name] = created;
    return created;
  }

  for (const spec of API_FUNCTIONS) create(spec);

  for (const spec of QUEUE_FUNCTIONS) {
    const { queue } = storage.queues[spec.queue];
    const consumer = create(spec);
    consumer.addToRolePolicy(polling(queue));
    consumer.addEventSourceMapping("Source", {
      eventSourceArn: queue.queueArn,
      batchSize: spec.batchSize,
      maxConcurrency: spec.maxConcurrency,
      reportBatchItemFailures: true,
    });
  }

  // Told, and not imported, since the registry would bring every agent's readers into the bundle.
  functions.dispatch?.addEnvironment("RUNFEED_METRIC_AGENTS", AGENTS.map(({ name }) => name).join());

  // The next sweep does all that a failed one left, so a retry would only overlap it.
  const sweep = create(SWEEP_FUNCTION);
  sweep.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: SWEEP_EVERY });
  const target = new LambdaTarget(sweep, { maxEventAge: SWEEP_EVERY });
  new Rule(scope, "SweepSchedule", { schedule: Schedule.rate(SWEEP_EVERY), targets: [target] });

  Annotations.of(scope).addInfo(CONCURRENCY_NOTE);
  return functions;
}
