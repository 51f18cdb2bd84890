import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll } from "vitest";
import { invocationContext } from "../../infra/local/context.ts";
import { startEngines } from "../../infra/local/engines.ts";
import { serveApi } from "../../infra/local/functions.ts";
import { ensureTable, TABLE_NAME } from "../../infra/local/resources.ts";
import { QUEUE_FUNCTIONS, SWEEP_FUNCTION } from "../../infra/topology.ts";
import { readConfig } from "../../lib/platform/config.ts";
import { isDelivery, MAX_RING_DELAY_SECONDS } from "../../lib/platform/doorbell.ts";
import { createServices } from "../../lib/platform/services.ts";
import { apiAt } from "./api.ts";
import { tempFolder } from "./folders.ts";

const ROOT_KEY = "the root key of the clockwork";
const SWEEP_EVERY_MS = 60_000;
/** Lambda drops a longer chain of invocations through SQS. */
const MAX_CHAIN = 16;

/**
 * The service as on AWS, on a clock that only `run` moves: messages come after their delay, the sweep comes each
 * minute, and every invocation is a new function. An hour takes a moment, and goes the same way on any machine.
 */
export async function startClockwork(env = {}) {
  const folder = tempFolder();
  const engines = await startEngines({ dataPath: folder.path, syncsWrites: false });
  const [dynamodb, honest] = [engines.dynamodb(), engines.dynamodb()];
  await ensureTable(honest);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);

  let now = Date.now();
  let sweepInMs = SWEEP_EVERY_MS;
  let messages = [];
  const errors = [];
  const platform = {
    config: readConfig({
      RUNFEED_TABLE: TABLE_NAME,
      RUNFEED_DISPATCH_QUEUE_URL: "http://localhost/0/runfeed-dispatch",
      RUNFEED_DELIVERY_QUEUE_URL: "http://localhost/0/runfeed-delivery",
      RUNFEED_ALLOWED_TARGETS: "127.0.0.0/8",
      RUNFEED_PUBLIC_URL: "https://runfeed.invalid",
      ...env,
    }),
    sqs: engines.sqs(),
    secrets: { rootKey: async () => ROOT_KEY, encryptionKey: async () => "the encryption key of the clockwork" },
    logger: { info() {}, warn() {}, error: (message, fields) => errors.push({ message, ...fields }) },
    metric() {},
    now: () => now,
    closing: closing.signal,
  };

  function servicesAt(chain: number, client = dynamodb) {
    async function ring(rings) {
      for (const { pk, sk, delaySeconds = 0 } of rings) {
        if (delaySeconds > MAX_RING_DELAY_SECONDS || chain >= MAX_CHAIN) errors.push({ message: "Dropped", pk, chain });
        else
          for (let copies = clockwork.copies(); copies--; )
            messages.push({ pk, sk, chain, at: now + delaySeconds * 1000 });
      }
    }
    return { ...createServices({ ...platform, dynamodb: client }), ring };
  }

  async function invoke(spec, batch) {
    const handler = spec.create(servicesAt(Math.max(...batch.map(({ chain }) => chain)) + 1));
    const Records = batch.map(({ pk, sk }, index) => ({ messageId: `${index}`, body: JSON.stringify({ pk, sk }) }));
    await handler({ Records }, invocationContext(spec));
  }

  /** Handles every message whose time has come, in batches side by side. */
  async function pump() {
    for (let due = []; ; ) {
      [due, messages] = [messages.filter(({ at }) => at <= now), messages.filter(({ at }) => at > now)];
      if (!due.length) return;
      const invocations = QUEUE_FUNCTIONS.flatMap((spec) => {
        const own = due.filter((message) => isDelivery(message) === (spec.queue === "delivery"));
        const batches = Array.from({ length: Math.ceil(own.length / spec.batchSize) }, () =>
          own.splice(0, spec.batchSize),
        );
        return batches.map((batch) => invoke(spec, batch));
      });
      await Promise.all(invocations);
    }
  }

  const server = createServer(serveApi(servicesAt(1, honest)));
  await once(server.listen(0, "127.0.0.1"), "listening");

  const clockwork = {
    api: apiAt(`http://127.0.0.1:${server.address().port}`, ROOT_KEY),
    config: platform.config,
    /** Sets the client that reaches subscribers' queues. */
    useSqs(client) {
      platform.sqs = client;
    },
    /** The workers' client. The API has another. */
    dynamodb,
    /** What the functions logged as errors, and the messages that AWS would have refused. */
    errors,
    now: platform.now,
    /** Those of a function that has just started. */
    services: () => servicesAt(1),
    /** How often the next message arrives. */
    copies: () => 1,
    putClockBack(seconds: number) {
      now -= seconds * 1000;
    },
    /** Does all that falls due in this long. */
    async run(seconds = 0) {
      const end = now + seconds * 1000;
      for (await pump(); now < end; await pump()) {
        const step = Math.min(end, now + sweepInMs, ...messages.map(({ at }) => at)) - now;
        [now, sweepInMs] = [now + step, sweepInMs - step];
        if (sweepInMs) continue;
        sweepInMs = SWEEP_EVERY_MS;
        await SWEEP_FUNCTION.create(servicesAt(1))().catch((error) => errors.push({ message: "Sweep", error }));
      }
    },
    /** Keeps the workers going until a request that waits for them is answered. */
    async during(request: Promise<unknown>) {
      const pending = Symbol();
      const soon = () => new Promise((resolve) => setTimeout(resolve, 10, pending));
      while ((await Promise.race([request, soon()])) === pending) await pump();
      return request;
    },
    async close() {
      closing.abort();
      server.close().closeAllConnections();
      await engines.close();
      folder.remove();
    },
  };
  return clockwork;
}

/** One clockwork for a test file. Its members are there once the tests run. */
export function useClockwork(env = {}) {
  const clockwork = {};
  beforeAll(async () => {
    Object.setPrototypeOf(clockwork, await startClockwork(env));
  });
  afterAll(() => clockwork.close());
  return clockwork as Awaited<ReturnType<typeof startClockwork>>;
}
