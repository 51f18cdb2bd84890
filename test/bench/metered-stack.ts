import { createServer } from "node:http";
import { invocationContext } from "../../infra/local/context.ts";
import { createGateway } from "../../infra/local/gateway.ts";
import { API_FUNCTIONS, memoryOf, QUEUE_FUNCTIONS, SWEEP_FUNCTION } from "../../infra/topology.ts";
import { routeKeyOf } from "../../lib/http/route.ts";
import { createServices } from "../../lib/platform/services.ts";
import { apiAt } from "../support/api.ts";
import { listen, stop } from "../support/deployed/aws.ts";
import { startStack } from "../support/stack.ts";
import { meter } from "./meter.ts";

/** Lambda gives a function one whole core at this size, and a share of one below it. */
const WHOLE_CORE_MB = 1_769;
/** Assumed, for each call that a function makes to AWS. */
const ROUND_TRIP_MS = 5;
/** Assumed: the access log's line, and the fields around each line of ours. Lambda itself logs only failures. */
const LOG_BYTES = { request: 280, line: 250 };

export const noUsage = () => ({
  requests: 0,
  invocations: 0,
  gbSeconds: 0,
  read: 0,
  write: 0,
  storedBytes: 0,
  queueCalls: 0,
  logBytes: 0,
});

/**
 * The functions as on AWS: each with caches of its own, and one invocation at a time, so that what each one uses can
 * be counted. The clock and the queues move only when told to.
 */
export async function startMeteredStack() {
  const stack = await startStack({ sweepEveryMs: 3_600_000, syncsWrites: false });
  const dynamodb = stack.engines.dynamodb();
  const costOf = meter(dynamodb);
  const clock = { now: Date.now() };
  const metrics = new Set<string>();
  let used = noUsage();
  const messages = [];

  const sqs = {
    async send({ input: { QueueUrl, Entries } }) {
      used.queueCalls++;
      for (const { MessageBody, DelaySeconds = 0 } of Entries) {
        messages.push({ QueueUrl, body: MessageBody, dueAt: clock.now + DelaySeconds * 1000 });
      }
      return {};
    },
  };
  const log = (message, fields) => {
    used.logBytes += LOG_BYTES.line + JSON.stringify([message, fields]).length;
  };
  function metric(name, _value, dimension) {
    metrics.add(name).add(dimension ? `${name} ${dimension}` : name);
    used.logBytes += LOG_BYTES.line * (dimension ? 2 : 1);
  }
  const config = { ...stack.services.config, follow: "poll", ringAgainAfterMs: 30_000 };
  const platform = { ...stack.services, config, dynamodb, sqs, metric, now: () => clock.now };

  function metered(spec) {
    const handler = spec.create(createServices({ ...platform, logger: { info: log, warn: log, error: log } }));
    return async (event) => {
      const [startedAt, cpuBefore, queueCallsBefore] = [performance.now(), process.cpuUsage(), used.queueCalls];
      let result: unknown;
      const { read, write, calls, storedBytes } = await costOf(async () => {
        result = await handler(event, invocationContext(spec));
      });
      const { user, system } = process.cpuUsage(cpuBefore);
      const workMs = ((user + system) / 1000) * Math.max(WHOLE_CORE_MB / memoryOf(spec), 1);
      const waitMs = (calls + used.queueCalls - queueCallsBefore) * ROUND_TRIP_MS;
      const ms = event?.queryStringParameters?.wait ? performance.now() - startedAt : workMs + waitMs;
      const gbSeconds = (Math.ceil(ms) / 1000) * (memoryOf(spec) / 1024);
      add({ invocations: 1, gbSeconds, read, write, storedBytes });
      return result;
    };
  }
  function add(usage) {
    for (const [name, amount] of Object.entries(usage)) used[name] += amount;
  }

  const mounts = API_FUNCTIONS.flatMap((spec) => {
    const invoke = metered(spec);
    const request = (event) => {
      add({ requests: 1, logBytes: LOG_BYTES.request });
      return invoke(event);
    };
    return spec.routes.map((route) => [routeKeyOf(route), request]);
  });
  const server = createServer(createGateway(mounts));
  const workers = new Map(QUEUE_FUNCTIONS.map((spec) => [config.queueUrls[spec.queue], metered(spec)]));

  return {
    api: apiAt(await listen(server), stack.rootKey),
    clock,
    /** The custom metrics that have been emitted. */
    metrics,
    sweep: metered(SWEEP_FUNCTION),
    /** Hands each message that is due to its function, in a batch of its own. */
    async drain() {
      const isDue = ({ dueAt }) => dueAt <= clock.now;
      while (messages.some(isDue)) {
        const [message] = messages.splice(messages.findIndex(isDue), 1);
        add({ queueCalls: 2 });
        const { batchItemFailures } = await workers.get(message.QueueUrl)({ Records: [message] });
        if (batchItemFailures.length) throw new Error(`The message ${message.body} failed`);
      }
    },
    /** Adds what `work` uses to `usage`. */
    async charge(usage, work: () => Promise<unknown>) {
      used = usage;
      try {
        return await work();
      } finally {
        used = noUsage();
      }
    },
    close: () => stop(server).then(stack.close),
  };
}
