import type { Uses } from "../platform/services.ts";
import { deliveryKey, getDelivery, reviseDelivery } from "../store/items/deliveries.ts";
import { listSubscriptions } from "../store/items/subscriptions.ts";
import { settled } from "../store/table/settled.ts";

/** Drops the logged replies to an erased notification, since a subscriber may have echoed its text. */
export async function forgetReplies({ table }: Uses<"table">, tenant: string, seq: number): Promise<void> {
  const keys = (await listSubscriptions(table, tenant)).map((subscription) => deliveryKey(subscription, seq));
  await settled(
    keys.map(async (key) =>
      reviseDelivery(table, key, await getDelivery(table, key), (item) =>
        item?.attempts.some(({ response }) => response)
          ? { ...item, attempts: item.attempts.map((attempt) => ({ ...attempt, response: null })) }
          : undefined,
      ),
    ),
  );
}
