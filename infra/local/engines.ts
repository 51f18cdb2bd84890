import { Agent } from "node:http";
import { DynamoDBClient, type DynamoDBClientConfig } from "@aws-sdk/client-dynamodb";
import { SQSClient, type SQSClientConfig } from "@aws-sdk/client-sqs";
import { SDK_TIMEOUTS } from "../../lib/platform/services.ts";
import { startEmbeddedDynamoDb } from "./embedded-dynamodb.ts";
import { startEmbeddedSqs } from "./embedded-sqs.ts";
import { type Engine, inProcess } from "./in-process.ts";
import { Store, type StoreOptions } from "./store/store.ts";

const MAX_SOCKETS = 128;
/** These only add headers, which the embedded engines never read. */
const HEADER_MIDDLEWARE = ["getUserAgentMiddleware", "recursionDetectionMiddleware", "contentLengthMiddleware"];

export interface EngineOptions extends StoreOptions {
  /** The folder in which the embedded DynamoDB keeps its data. */
  dataPath: string;
  dynamodbEndpoint?: string;
  sqsEndpoint?: string;
}

/** A running DynamoDB and SQS. Each call makes a client that shares nothing with the others. */
export interface Engines {
  dynamodb(): DynamoDBClient;
  sqs(): SQSClient;
  /** Under the embedded DynamoDB, if that is in use. */
  store?: Store;
  close(): Promise<void>;
}

export async function startEngines(options: EngineOptions): Promise<Engines> {
  const { dataPath, dynamodbEndpoint, sqsEndpoint } = options;
  const queues = sqsEndpoint ? undefined : startEmbeddedSqs();
  const store = dynamodbEndpoint ? undefined : new Store(dataPath, options);
  const table = store && startEmbeddedDynamoDb(store);

  const clients: { destroy(): void }[] = [];
  function adopt<C extends DynamoDBClient | SQSClient>(client: C, embedded: Engine | undefined): C {
    if (embedded) for (const name of HEADER_MIDDLEWARE) client.middlewareStack.remove(name);
    clients.push(client);
    return client;
  }
  const sqsOptions = { useQueueUrlAsEndpoint: false, ...(queues && { md5: false as const }) };
  return {
    dynamodb: () => adopt(new DynamoDBClient(clientConfig(table, dynamodbEndpoint)), table),
    sqs: () => adopt(new SQSClient({ ...clientConfig(queues, sqsEndpoint), ...sqsOptions }), queues),
    store,
    async close() {
      for (const client of clients) client.destroy();
      store?.close();
    },
  };
}

function clientConfig(embedded: Engine | undefined, endpoint?: string): DynamoDBClientConfig & SQSClientConfig {
  const { AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN } = embedded ? {} : process.env;
  const common = {
    region: AWS_REGION ?? "us-east-1",
    // Always given, or the SDK would go looking for credentials on the network.
    credentials: {
      accessKeyId: AWS_ACCESS_KEY_ID ?? "local",
      secretAccessKey: AWS_SECRET_ACCESS_KEY ?? "local",
      sessionToken: AWS_SESSION_TOKEN,
    },
    defaultsMode: "standard" as const,
    cacheMiddleware: true,
  };
  if (embedded) {
    const signer = { sign: async <Request>(request: Request) => request };
    return { ...common, endpoint: "http://localhost", signer, requestHandler: inProcess(embedded) };
  }
  const requestHandler = {
    ...SDK_TIMEOUTS,
    // One process does the work of many functions here, and a request may wait its turn for a socket.
    connectionTimeout: undefined,
    requestTimeout: 30_000,
    httpAgent: new Agent({ keepAlive: true, maxSockets: MAX_SOCKETS }),
  };
  return { ...common, endpoint, requestHandler };
}
