import type { SessionRef } from "../../contract/ids.ts";
import { sessionRefOf } from "../log/session-log.ts";
import { listKeys } from "../table/lists.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

const nameKey = ({ tenant, instanceId, sessionId }: SessionRef): ItemKey => ({
  pk: `named#${tenant}#${sessionId}`,
  sk: instanceId,
});

/** Finds sessions by their id alone. A session from format 1 is named once its runs have been indexed. */
export class SessionNames {
  private readonly indexedTenants = new Set<string>();

  constructor(private readonly table: Table) {}

  async add(ref: SessionRef): Promise<void> {
    await this.table.put(nameKey(ref));
  }

  /** The tenant's sessions that have this id, erased ones too. */
  async find(tenant: string, sessionId: string): Promise<SessionRef[]> {
    const query = (await this.isIndexed(tenant))
      ? { keys: "pk = :pk", values: { ":pk": nameKey({ tenant, sessionId, instanceId: "" }).pk } }
      : { index: "byTenant" as const, keys: "tenantList = :list", values: { ":list": listKeys.sessions(tenant) } };
    const found: SessionRef[] = [];
    for await (const { pk, sk } of this.table.each(query)) {
      const ref = "index" in query ? sessionRefOf(pk) : { tenant, instanceId: sk, sessionId };
      if (ref.sessionId === sessionId) found.push(ref);
    }
    return found;
  }

  /** Whether nothing from format 1 is left to index. That goes from newest to oldest, so the oldest session tells. */
  async isIndexed(tenant: string): Promise<boolean> {
    if (this.indexedTenants.has(tenant)) return true;
    const values = { ":list": listKeys.sessions(tenant) };
    const { items } = await this.table.query({ index: "byTenant", keys: "tenantList = :list", values, limit: 1 });
    if (!items[0]) return true;
    if (await this.table.get(nameKey(sessionRefOf(items[0].pk)))) this.indexedTenants.add(tenant);
    return this.indexedTenants.has(tenant);
  }
}
