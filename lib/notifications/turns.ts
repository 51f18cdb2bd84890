import type { Uses } from "../platform/services.ts";
import { reviseSubscription, type SubscriptionItem } from "../store/items/subscriptions.ts";
import { createBatcher } from "../store/table/batcher.ts";
import { type Asker, askTurn, needsTurns } from "./pacing.ts";

const ASKERS_AT_ONCE = 100;

interface Ask extends Asker {
  subscription: SubscriptionItem;
  seq: number;
}

/** The subscription as it now is, and when to come back if it is not this delivery's turn. */
export interface Turn {
  subscription: SubscriptionItem;
  comeBackAt?: number;
}

export type TakeTurn = (ask: Ask) => Promise<Turn>;

/** A subscription is one contended key, so the deliveries that a function has for it share a write, oldest first. */
export function createTurns({ table, now }: Uses<"table" | "now">): TakeTurn {
  const take = createBatcher(ASKERS_AT_ONCE, async (_id, asks: Ask[]) => {
    const { subscription: known } = asks.at(-1) as Ask;
    const times = new Map<Ask, number | undefined>();
    const stored = await reviseSubscription(table, known, (item) => {
      let next = item;
      for (const ask of asks.toSorted((a, b) => a.seq - b.seq)) {
        const turn = askTurn(next, ask, now());
        next = turn.item;
        times.set(ask, turn.comeBackAt);
      }
      return next === item ? undefined : next;
    });
    // If it has been deleted, they come straight back to find that out.
    return asks.map((ask): Turn => ({ subscription: stored ?? known, comeBackAt: stored ? times.get(ask) : now() }));
  });
  return async (ask) =>
    needsTurns(ask.subscription, now()) ? take(ask.subscription.id, ask) : { subscription: ask.subscription };
}
