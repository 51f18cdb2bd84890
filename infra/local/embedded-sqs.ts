import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { type Answer, type Engine, refusal } from "./in-process.ts";

interface Entry {
  Id?: string;
  MessageBody: string;
  DelaySeconds?: number;
}

interface Input {
  QueueName?: string;
  QueueUrl?: string;
  Entries?: Entry[];
  MaxNumberOfMessages?: number;
  WaitTimeSeconds?: number;
}

class Queue {
  private readonly bodies: string[] = [];
  private readonly wakes = new EventEmitter().setMaxListeners(0);

  send({ MessageBody, DelaySeconds }: Entry): void {
    if (DelaySeconds) setTimeout(() => this.send({ MessageBody }), DelaySeconds * 1000).unref();
    else this.wakes.emit("wake", this.bodies.push(MessageBody));
  }

  async receive({ MaxNumberOfMessages = 1, WaitTimeSeconds }: Input): Promise<string[]> {
    if (!this.bodies.length && WaitTimeSeconds) {
      const timer = setTimeout(() => this.wakes.emit("wake"), WaitTimeSeconds * 1000).unref();
      await once(this.wakes, "wake");
      clearTimeout(timer);
    }
    return this.bodies.splice(0, MaxNumberOfMessages);
  }
}

/**
 * The four actions of SQS that the local service uses, in memory. A message is received at most once: the queue is
 * only a doorbell, and the sweep rings again for work that was not done.
 */
export function startEmbeddedSqs(): Engine {
  const queues = new Map<string | undefined, Queue>();
  const ok = (json: object): Answer => ({ status: 200, json });
  const successes = ({ Entries = [] }: Input): Answer =>
    ok({ Successful: Entries.map(({ Id }) => ({ Id })), Failed: [] });

  return {
    async answer(action, given) {
      const input = given as Input;
      if (action === "CreateQueue") {
        const QueueUrl = `http://localhost/000000000000/${input.QueueName}`;
        if (!queues.has(QueueUrl)) queues.set(QueueUrl, new Queue());
        return ok({ QueueUrl });
      }
      const queue = queues.get(input.QueueUrl);
      if (!queue) return refusal("QueueDoesNotExist", "The specified queue does not exist.");
      switch (action) {
        case "SendMessageBatch":
          for (const entry of input.Entries ?? []) queue.send(entry);
          return successes(input);
        case "ReceiveMessage": {
          const bodies = await queue.receive(input);
          return ok({ Messages: bodies.map((Body) => ({ MessageId: randomUUID(), ReceiptHandle: "unused", Body })) });
        }
        case "DeleteMessageBatch":
          return successes(input);
        default:
          return refusal("UnsupportedOperation", `The embedded SQS has no ${action}.`);
      }
    },
  };
}
