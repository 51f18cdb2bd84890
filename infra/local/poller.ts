import { setTimeout as sleep } from "node:timers/promises";
import { DeleteMessageBatchCommand, type Message, ReceiveMessageCommand, type SQSClient } from "@aws-sdk/client-sqs";
import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import type { Logger } from "../../lib/platform/logger.ts";

const LONG_POLL_SECONDS = 1;
const PAUSE_AFTER_ERROR_MS = 500;

export interface PollerOptions {
  sqs: SQSClient;
  queueUrl: string;
  batchSize: number;
  maxConcurrency: number;
  invoke(event: SQSEvent): Promise<SQSBatchResponse>;
  logger: Logger;
  signal: AbortSignal;
}

/** Stands in for Lambda's SQS event source. It resolves once `signal` has aborted and its batches have finished. */
export async function poll(options: PollerOptions): Promise<void> {
  const { sqs, queueUrl: QueueUrl, logger, signal } = options;
  const running = new Set<Promise<void>>();
  const report = (error: Error): void => {
    if (!signal.aborted) logger.warn("Could not reach the queue", { error });
  };

  async function handle(messages: Message[]): Promise<void> {
    const { batchItemFailures } = await options.invoke({ Records: messages.map(recordOf) });
    const failed = new Set(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier));
    const Entries = messages
      .filter(({ MessageId = "" }) => !failed.has(MessageId))
      .map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
    if (Entries.length) await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
  }

  const receive = { QueueUrl, MaxNumberOfMessages: options.batchSize, WaitTimeSeconds: LONG_POLL_SECONDS };
  while (!signal.aborted) {
    try {
      const { Messages } = await sqs.send(new ReceiveMessageCommand(receive), { abortSignal: signal });
      if (!Messages?.length) continue;
      const batch: Promise<void> = handle(Messages)
        .catch(report)
        .finally(() => running.delete(batch));
      running.add(batch);
      if (running.size >= options.maxConcurrency) await Promise.race(running);
    } catch (error) {
      report(error as Error);
      if (!signal.aborted) await sleep(PAUSE_AFTER_ERROR_MS);
    }
  }
  await Promise.all(running);
}

const recordOf = ({ MessageId, ReceiptHandle, Body }: Message): SQSRecord =>
  ({ messageId: MessageId, receiptHandle: ReceiptHandle, body: Body, eventSource: "aws:sqs" }) as SQSRecord;
