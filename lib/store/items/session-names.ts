import type { SessionRef } from "../../contract/ids.ts";
import { sessionRefOf } from "../log/session-log.ts";
import { listKeys } from "../table/lists.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

const nameKey = ({ tenant, instanceId, sessionId }: SessionRef): ItemKey => ({
  pk: `named#${tenant}#${sessionId}`,
  sk: instanceId,
});

/** The format that gave sessions a name item, and the last one that changed what is derived from their logs. */
const NAMED_FORMAT = 2;
export const INDEXED_FORMAT = 3;

/**
 * Finds sessions by their id alone. A name item is written when its session begins and when it is indexed, so the
 * item's format version also says in which format the session's runs are stored.
 */
export class SessionNames {
  private readonly formats = new Map<string, number>();

  constructor(private readonly table: Table) {}

  async add(ref: SessionRef): Promise<void> {
    await this.table.put(nameKey(ref));
  }

  /** The tenant's sessions that have this id, erased ones too. */
  async find(tenant: string, sessionId: string): Promise<SessionRef[]> {
    const query = (await this.isNamed(tenant))
      ? { keys: "pk = :pk", values: { ":pk": nameKey({ tenant, sessionId, instanceId: "" }).pk } }
      : { index: "byTenant" as const, keys: "tenantList = :list", values: { ":list": listKeys.sessions(tenant) } };
    const found: SessionRef[] = [];
    for await (const { pk, sk } of this.table.each(query)) {
      const ref = "index" in query ? sessionRefOf(pk) : { tenant, instanceId: sk, sessionId };
      if (ref.sessionId === sessionId) found.push(ref);
    }
    return found;
  }

  /** Whether every session of the tenant has a name item. */
  isNamed(tenant: string): Promise<boolean> {
    return this.hasReached(tenant, NAMED_FORMAT);
  }

  /** Whether every session of the tenant has its run records, lookups and totals in the current format. */
  isIndexed(tenant: string): Promise<boolean> {
    return this.hasReached(tenant, INDEXED_FORMAT);
  }

  /** Sessions are indexed from the newest to the oldest, so the oldest one's format holds for all. */
  private async hasReached(tenant: string, format: number): Promise<boolean> {
    if ((this.formats.get(tenant) ?? 0) >= format) return true;
    const values = { ":list": listKeys.sessions(tenant) };
    const { items } = await this.table.query({ index: "byTenant", keys: "tenantList = :list", values, limit: 1 });
    if (!items[0]) return true;
    const { v = 0 } = (await this.table.get<{ v: number }>(nameKey(sessionRefOf(items[0].pk)))) ?? {};
    this.formats.set(tenant, v);
    return v >= format;
  }
}
