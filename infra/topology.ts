import * as admin from "../functions/admin.ts";
import * as webConsole from "../functions/console.ts";
import * as deliver from "../functions/deliver.ts";
import * as dispatch from "../functions/dispatch.ts";
import * as feed from "../functions/feed.ts";
import * as ingest from "../functions/ingest.ts";
import * as mcp from "../functions/mcp.ts";
import * as runs from "../functions/runs.ts";
import * as sweep from "../functions/sweep.ts";
import type { ApiHandler } from "../lib/http/api.ts";
import type { Route } from "../lib/http/route.ts";
import type { QueueHandler } from "../lib/platform/consumer.ts";
import type { Services } from "../lib/platform/services.ts";

export { INDEXES, TTL_ATTRIBUTE } from "../lib/store/table/schema.ts";

/** Each queue, and the variable that tells the functions its URL. */
export const QUEUES = {
  dispatch: { urlVariable: "RUNFEED_DISPATCH_QUEUE_URL" },
  delivery: { urlVariable: "RUNFEED_DELIVERY_QUEUE_URL" },
} as const;

export type QueueName = keyof typeof QUEUES;

/** After this many failures of our own, a message goes to its queue's dead-letter queue. */
export const MAX_RECEIVES = 5;

export interface FunctionSpec<H> {
  /** Its file in `functions/`. */
  name: string;
  timeoutSeconds: number;
  /** Less than the default, for a function that is billed while it holds a request open. */
  memoryMb?: number;
  create(services: Services): H;
}

export const memoryOf = ({ memoryMb = 1_024 }: Pick<FunctionSpec<unknown>, "memoryMb">): number => memoryMb;

export interface ApiFunction extends FunctionSpec<ApiHandler> {
  routes: readonly Route[];
  /** It also answers requests that match no route. */
  isDefault?: boolean;
}

export interface QueueFunction extends FunctionSpec<QueueHandler> {
  queue: QueueName;
  batchSize: number;
  maxConcurrency: number;
}

/** Under the gateway's own 30 s, so that a slow request still gets an answer of ours. */
const API_TIMEOUT_SECONDS = 29;

export const API_FUNCTIONS: readonly ApiFunction[] = [
  { name: "ingest", timeoutSeconds: API_TIMEOUT_SECONDS, ...ingest },
  { name: "feed", timeoutSeconds: API_TIMEOUT_SECONDS, memoryMb: 256, ...feed },
  { name: "runs", timeoutSeconds: API_TIMEOUT_SECONDS, ...runs },
  { name: "admin", timeoutSeconds: API_TIMEOUT_SECONDS, ...admin },
  { name: "mcp", timeoutSeconds: API_TIMEOUT_SECONDS, memoryMb: 512, ...mcp },
  { name: "console", timeoutSeconds: API_TIMEOUT_SECONDS, isDefault: true, ...webConsole },
];

export const QUEUE_FUNCTIONS: readonly QueueFunction[] = [
  // A tenant's feed is one contended key, so more workers would mostly conflict.
  { name: "dispatch", timeoutSeconds: 60, queue: "dispatch", batchSize: 10, maxConcurrency: 4, ...dispatch },
  // A subscriber that hangs holds a worker for a whole attempt, so there are many, and each sends its batch at once.
  { name: "deliver", timeoutSeconds: 60, queue: "delivery", batchSize: 10, maxConcurrency: 250, ...deliver },
];

export const SWEEP_FUNCTION: FunctionSpec<() => Promise<void>> = { name: "sweep", timeoutSeconds: 55, ...sweep };
