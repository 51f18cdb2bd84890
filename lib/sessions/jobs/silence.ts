import { digest } from "../../contract/digest.ts";
import { iso } from "../../contract/time.ts";
import { type Publishing, publish } from "../../notifications/publish.ts";
import type { Uses } from "../../platform/services.ts";
import { isExpecting, markUnlessChanged, noteRunAt, quietSince } from "../../store/items/expected-runs.ts";
import { type Instance, type InstanceRef, instanceRefOf } from "../../store/items/tenants.ts";
import type { ItemKey } from "../../store/table/schema.ts";

/** Tells an instance that expects runs that one started. */
export async function noteRunStarted(services: Uses<"table" | "tenants">, ref: InstanceRef, at: number): Promise<void> {
  const instance = await services.tenants.instance(ref);
  if (isExpecting(instance)) await noteRunAt(services.table, instance, at);
}

/** Announces an instance's silence, once a spell. The mark is cleared last, so a crash before leaves it owed. */
export async function checkInstance(services: Publishing, key: ItemKey): Promise<void> {
  const now = services.now();
  const instance = await services.table.get<Instance>(key);
  if (!isExpecting(instance) || instance.dueAt === undefined) return;
  const { instanceId, expectRunEverySeconds, lastRunAt } = instance;
  const silentAt = quietSince(instance) + expectRunEverySeconds * 1000;
  if (now < silentAt) return markUnlessChanged(services.table, instance, Math.ceil(silentAt));

  const id = `evt_${digest([key.pk, quietSince(instance)], 32)}`;
  const data = { instanceId, expectRunEverySeconds, lastRunAt: lastRunAt === undefined ? null : iso(lastRunAt) };
  await publish(services, instanceRefOf(key.pk).tenant, [{ id, type: "instance.silent", timestamp: iso(now), data }]);
  await markUnlessChanged(services.table, instance, undefined);
}
