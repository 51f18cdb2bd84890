import { CLEAR_DUE, dueMark } from "../table/due.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import type { Instance } from "./tenants.ts";

/** An instance that expects runs. It is marked due until its silence has been announced. */
export type Expecting = Instance & ItemKey & { expectRunEverySeconds: number; expectedSince: number };

export const isExpecting = (instance: Instance | undefined): instance is Expecting =>
  typeof instance?.expectRunEverySeconds === "number";

/** When the instance last started a run, or was first expected to. */
export const quietSince = ({ expectedSince, lastRunAt = 0 }: Expecting): number => Math.max(expectedSince, lastRunAt);

/** Sets or clears the instance's due time, unless a run has started or its policy has changed since it was read. */
export async function markUnlessChanged(table: Table, seen: Expecting, dueAt: number | undefined): Promise<void> {
  await table.update(seen, {
    update: dueAt === undefined ? CLEAR_DUE : "SET dueAt = :dueAt REMOVE rings",
    condition: `expectRunEverySeconds = :every AND expectedSince = :since
      AND (attribute_not_exists(lastRunAt) OR lastRunAt = :last)`,
    values: {
      ":dueAt": dueAt,
      ":every": seen.expectRunEverySeconds,
      ":since": seen.expectedSince,
      ":last": seen.lastRunAt ?? 0,
    },
  });
}

/** Records that a run started. An existing due time is never too late: the check that it triggers sets the next one. */
export async function noteRunAt(table: Table, instance: Expecting, at: number): Promise<void> {
  const { dueShard, dueAt } = dueMark(instance, at);
  await table.update(instance, {
    update: "SET lastRunAt = :at, dueShard = :shard, dueAt = if_not_exists(dueAt, :dueAt)",
    condition: "attribute_exists(expectedSince) AND (attribute_not_exists(lastRunAt) OR lastRunAt < :at)",
    values: { ":at": at, ":shard": dueShard, ":dueAt": dueAt },
  });
}
