import middy from "@middy/core";
import sqsPartialBatchFailure from "@middy/sqs-partial-batch-failure";
import type { Context, SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import * as z from "zod";
import type { ItemKey } from "../store/table/schema.ts";
import type { Uses } from "./services.ts";

export type QueueHandler = (event: SQSEvent, context: Context) => Promise<SQSBatchResponse>;

/** Time for the log to be written before the runtime ends the process. */
const WARN_BEFORE_TIMEOUT_MS = 1_000;

const message = z.object({ pk: z.string().min(1), sk: z.string().min(1) });

/** Handles a batch's messages at the same time, and hands back only those that failed. */
export function createConsumer({ logger }: Uses<"logger">, handle: (key: ItemKey) => Promise<void>): QueueHandler {
  async function handleOne({ messageId, body }: SQSRecord, context: Context): Promise<void> {
    // The key holds the ids of the session or delivery.
    let key: ItemKey | undefined;
    const late = setTimeout(
      () => logger.error("A message is running out of time", { messageId, ...key }),
      Math.max(context.getRemainingTimeInMillis() - WARN_BEFORE_TIMEOUT_MS, 0),
    );
    try {
      key = message.parse(JSON.parse(body));
      await handle(key);
    } catch (error) {
      logger.error("A message failed", { messageId, ...key, error: error as Error });
      throw error;
    } finally {
      clearTimeout(late);
    }
  }
  const handleAll = (event: SQSEvent, context: Context): Promise<unknown> =>
    Promise.allSettled(event.Records.map((record) => handleOne(record, context)));

  // The timeout is left to the runtime, which ends the work and counts an error. An early return would do neither.
  const handler = middy(handleAll, { timeoutEarlyInMillis: 0 });
  return handler.use(sqsPartialBatchFailure({ logger() {} })) as unknown as QueueHandler;
}
