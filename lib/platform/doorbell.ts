import { SendMessageBatchCommand, type SQSClient } from "@aws-sdk/client-sqs";
import { DELIVERY_PREFIX } from "../store/items/deliveries.ts";
import type { ItemKey } from "../store/table/schema.ts";
import type { Config } from "./config.ts";
import type { Logger } from "./logger.ts";

export const MAX_RING_DELAY_SECONDS = 900;
const MESSAGES_A_BATCH = 10;

/** A message names an item that is marked due, and carries nothing else. */
export interface Ring extends ItemKey {
  delaySeconds?: number;
}

/** Tells a worker that there is work. It never fails: the work is in the table, and the sweep will ring again. */
export type Doorbell = (rings: readonly Ring[]) => Promise<void>;

/** A partition key starts with its kind, and then its tenant. */
export const tenantOf = ({ pk }: Pick<ItemKey, "pk">): string => pk.split("#")[1] || pk;

export const isDelivery = ({ pk }: ItemKey): boolean => pk.startsWith(DELIVERY_PREFIX);

export function createDoorbell(sqs: SQSClient, { queueUrls }: Config, logger: Logger): Doorbell {
  async function send(QueueUrl: string, rings: readonly Ring[]): Promise<void> {
    const Entries = rings.map((ring, index) => ({
      Id: String(index),
      MessageBody: JSON.stringify({ pk: ring.pk, sk: ring.sk }),
      DelaySeconds: ring.delaySeconds,
      // Turns on fair queuing, so that one tenant's backlog does not hold up the others.
      MessageGroupId: tenantOf(ring),
    }));
    try {
      const { Failed = [] } = await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
      if (Failed.length) logger.warn("Could not ring for some work", { count: Failed.length, code: Failed[0]?.Code });
    } catch (error) {
      logger.warn("Could not ring for work", { count: rings.length, error: error as Error });
    }
  }

  const sendAll = (queueUrl: string, rings: readonly Ring[]): Promise<void>[] =>
    Array.from({ length: Math.ceil(rings.length / MESSAGES_A_BATCH) }, (_, batch) =>
      send(queueUrl, rings.slice(batch * MESSAGES_A_BATCH, (batch + 1) * MESSAGES_A_BATCH)),
    );

  return async (rings) => {
    const others = rings.filter((ring) => !isDelivery(ring));
    await Promise.all([
      ...sendAll(queueUrls.delivery, rings.filter(isDelivery)),
      ...sendAll(queueUrls.dispatch, others),
    ]);
  };
}
