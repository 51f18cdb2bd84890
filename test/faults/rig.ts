import { once, setMaxListeners } from "node:events";
import { createServer } from "node:http";
import { DeleteMessageBatchCommand, ReceiveMessageCommand } from "@aws-sdk/client-sqs";
import { invocationContext } from "../../infra/local/context.ts";
import { startEngines } from "../../infra/local/engines.ts";
import { serveApi } from "../../infra/local/functions.ts";
import { ensureQueues, ensureTable, TABLE_NAME } from "../../infra/local/resources.ts";
import { QUEUE_FUNCTIONS, SWEEP_FUNCTION } from "../../infra/topology.ts";
import { readConfig } from "../../lib/platform/config.ts";
import { createServices } from "../../lib/platform/services.ts";
import { dueBy, shardsOf } from "../../lib/store/table/due.ts";
import { apiAt } from "../support/api.ts";
import { tempFolder } from "../support/folders.ts";
import { type Fault, pass, underFault } from "./fault-layer.ts";

const ROOT_KEY = "the root key of the fault rig";
/** Past the sweep's longest backoff. */
const QUIET_STEP_MS = 16 * 60_000;
const MAX_QUIET_STEPS = 40;

/**
 * The service's functions with nothing running by itself: the test pumps the queues, runs the sweep and
 * moves the clock, so one job makes the same calls every time. `honest` reads past every fault.
 */
export async function startRig() {
  const folder = tempFolder();
  const engines = await startEngines({ dataPath: folder.path, syncsWrites: false });
  const [dynamodb, sqs] = [engines.dynamodb(), engines.sqs()];
  await ensureTable(dynamodb);
  const config = readConfig({
    RUNFEED_TABLE: TABLE_NAME,
    RUNFEED_ALLOWED_TARGETS: "127.0.0.0/8",
    ...(await ensureQueues(sqs)),
  });

  let now = Date.now();
  let fault = pass;
  let shuffle = (messages) => messages;
  const platform = {
    config,
    secrets: { rootKey: async () => ROOT_KEY, encryptionKey: async () => "the encryption key of the fault rig" },
    logger: { info() {}, warn() {}, error() {} },
    metric() {},
    now: () => now,
    closing: new AbortController().signal,
  };
  setMaxListeners(0, platform.closing);
  const faulty = (name) => {
    const wrap = (client) => underFault(client, (call, send) => fault(call, send), `${name}: `);
    return { ...platform, dynamodb: wrap(engines.dynamodb()), sqs: wrap(engines.sqs()) };
  };
  const platforms = Object.fromEntries(["api", "dispatch", "deliver", "sweep"].map((name) => [name, faulty(name)]));
  const honestServices = () => createServices({ ...platform, dynamodb, sqs });

  let functions = {};
  const servers = ["api", "honest"].map((name) => createServer((...exchange) => functions[name](...exchange)));
  await Promise.all(servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
  const [api, honest] = servers.map((server) => apiAt(`http://127.0.0.1:${server.address().port}`, ROOT_KEY));

  /** Starts every function cold, under these faults. */
  function restart(nextFault: Fault = pass, nextShuffle = (messages) => messages) {
    [fault, shuffle] = [nextFault, nextShuffle];
    const workers = [...QUEUE_FUNCTIONS, SWEEP_FUNCTION].map((spec) => [
      spec.name,
      spec.create(createServices(platforms[spec.name])),
    ]);
    functions = {
      api: serveApi(createServices(platforms.api)),
      honest: serveApi(honestServices()),
      ...Object.fromEntries(workers),
    };
  }

  /** Empties the queues through their functions. A message that fails is dropped, as if it had gone to the dead letters. */
  async function pump() {
    for (let isBusy = true; isBusy; ) {
      isBusy = false;
      for (const spec of QUEUE_FUNCTIONS) {
        const QueueUrl = config.queueUrls[spec.queue];
        const { Messages = [] } = await sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
        if (!Messages.length) continue;
        isBusy = true;
        const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
        await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
        const Records = shuffle(Messages.map(({ MessageId, Body }) => ({ messageId: MessageId, body: Body })));
        await functions[spec.name]({ Records }, invocationContext(spec));
      }
    }
  }

  async function sweepAfter(ms: number) {
    now += ms;
    await functions.sweep().catch(() => {});
    await pump();
  }

  async function isOwing() {
    const { table } = honestServices();
    const firsts = await Promise.all(
      shardsOf("owed").map((shard) => dueBy(table, shard, Number.MAX_SAFE_INTEGER).next()),
    );
    return firsts.some(({ done }) => !done);
  }

  /** Lets time pass until nothing is owed. */
  async function quiesce() {
    await pump();
    for (let step = 0; await isOwing(); step++) {
      if (step === MAX_QUIET_STEPS) throw new Error("Work is still owed after many sweeps");
      await sweepAfter(QUIET_STEP_MS);
    }
  }

  restart();
  return {
    api,
    honest,
    restart,
    pump,
    sweepAfter,
    quiesce,
    async close() {
      for (const server of servers) server.close().closeAllConnections();
      await engines.close();
      folder.remove();
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
