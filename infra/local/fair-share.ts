import { isDelivery, tenantOf } from "../../lib/platform/doorbell.ts";
import type { Uses } from "../../lib/platform/services.ts";
import type { Item, ItemKey } from "../../lib/store/table/schema.ts";
import { type Condition, Table } from "../../lib/store/table/table.ts";

/** Each that is under way makes every step of every other request wait, but writes that go together share a sync. */
const CALLS_AT_ONCE = 3;
/** For this long after work for another tenant, it is one at a time. */
const GIVE_WAY_MS = 500;

interface Share {
  running: number;
  waiting: (() => void)[];
}

/**
 * The table as the local workers use it. On AWS a burst of work gets more functions. Here all share one thread, so a
 * tenant's deliveries get only a few calls at a time, and so does its other work. Waiting for a subscriber uses none.
 */
export class FairTable extends Table {
  private readonly shares = new Map<string, Share>();
  /** The tenant last worked for, and when another last was. */
  private latest = { tenant: "", at: -Infinity, otherAt: -Infinity };

  constructor({ dynamodb, config }: Uses<"dynamodb" | "config">) {
    super(dynamodb, config.tableName);
  }

  override get<T = Item>(key: ItemKey): Promise<T | undefined> {
    return this.inTurn(key, () => super.get<T>(key));
  }

  override put<T extends ItemKey>(item: T, when?: Condition): Promise<boolean> {
    return this.inTurn(item, () => super.put(item, when));
  }

  /** Runs `work` once the calls that were asked for earlier in the same share have had their turn. */
  async inTurn<T>(key: ItemKey, work: () => Promise<T>): Promise<T> {
    const tenant = tenantOf(key);
    this.latest = { tenant, at: performance.now(), otherAt: this.otherAt(tenant) };
    const name = `${tenant} ${isDelivery(key)}`;
    const share = this.shares.get(name) ?? { running: 0, waiting: [] };
    this.shares.set(name, share);
    await new Promise<void>((resolve) => {
      share.waiting.push(resolve);
      this.admit(tenant, share);
    });
    try {
      return await work();
    } finally {
      share.running--;
      this.admit(tenant, share);
      if (!share.running) this.shares.delete(name);
    }
  }

  private otherAt(tenant: string): number {
    return tenant === this.latest.tenant ? this.latest.otherAt : this.latest.at;
  }

  private admit(tenant: string, share: Share): void {
    const limit = performance.now() - this.otherAt(tenant) < GIVE_WAY_MS ? 1 : CALLS_AT_ONCE;
    for (; share.running < limit && share.waiting.length; share.running++) share.waiting.shift()?.();
  }
}
