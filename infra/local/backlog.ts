import type { SQSBatchResponse, SQSEvent, SQSRecord } from "aws-lambda";
import { parseJson } from "../../lib/capture/json.ts";
import { isDelivery, tenantOf } from "../../lib/platform/doorbell.ts";
import type { ItemKey } from "../../lib/store/table/schema.ts";

export interface BacklogOptions {
  /** For each lane. */
  maxRunning: number;
  /** Resolves when there is room for more work like this. */
  room(key: ItemKey): Promise<void>;
  /** Handles one message, and does not throw. */
  handle(record: SQSRecord): Promise<unknown>;
  signal: AbortSignal;
}

interface Lane {
  waiting: Map<string, { key: ItemKey; record: SQSRecord }>;
  running: Set<Promise<unknown>>;
}

const idOf = ({ pk, sk }: ItemKey): string => `${pk} ${sk}`;

/** A subscription's deliveries, or a tenant's other work. */
const laneOf = (key: ItemKey): string => (isDelivery(key) ? key.pk : tenantOf(key));

/**
 * Stands in for SQS's fair queues, which the embedded one lacks: it takes every message at once, and works on each
 * lane apart. A message that fails or is dropped needs no second delivery, since the sweep rings again.
 */
export class Backlog {
  private readonly lanes = new Map<string, Lane>();
  private readonly working = new Set<Promise<unknown>>();
  /** How many messages for each key are waiting or being handled. */
  private readonly held = new Map<string, number>();

  constructor(private readonly options: BacklogOptions) {}

  /** Whether the work is here already, so that ringing for it again would only repeat it. */
  holds(key: ItemKey): boolean {
    return this.held.has(idOf(key));
  }

  async take({ Records }: SQSEvent): Promise<SQSBatchResponse> {
    for (const record of Records) {
      // One that is no key gets as far as the handler, which reports it.
      const given = parseJson(record.body) as Partial<ItemKey> | undefined;
      const key = { pk: String(given?.pk), sk: String(given?.sk) };
      const known = this.lanes.get(laneOf(key));
      if (known?.waiting.has(idOf(key))) continue;
      const lane = known ?? { waiting: new Map(), running: new Set() };
      const isIdle = !lane.waiting.size;
      this.lanes.set(laneOf(key), lane);
      lane.waiting.set(idOf(key), { key, record });
      this.count(key, 1);
      if (isIdle) track(this.working, this.work(lane));
    }
    return { batchItemFailures: [] };
  }

  /** Resolves once nothing is being handled. */
  async settle(): Promise<void> {
    while (this.working.size) await Promise.all(this.working);
  }

  private async work(lane: Lane): Promise<void> {
    const { maxRunning, room, handle, signal } = this.options;
    for (const [id, { key, record }] of lane.waiting) {
      while (lane.running.size >= maxRunning) await Promise.race(lane.running);
      await room(key);
      if (signal.aborted) return;
      lane.waiting.delete(id);
      const handled = handle(record).finally(() => {
        this.count(key, -1);
        if (!lane.waiting.size && lane.running.size === 1) this.lanes.delete(laneOf(key));
      });
      track(lane.running, handled);
      track(this.working, handled);
    }
  }

  private count(key: ItemKey, change: number): void {
    const count = (this.held.get(idOf(key)) ?? 0) + change;
    if (count) this.held.set(idOf(key), count);
    else this.held.delete(idOf(key));
  }
}

function track(set: Set<Promise<unknown>>, work: Promise<unknown>): void {
  const tracked = work.finally(() => set.delete(tracked));
  set.add(tracked);
}
