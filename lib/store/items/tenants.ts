import type { LRUCache } from "lru-cache";
import type { Checks } from "../../contract/checks.ts";
import type { SessionRef } from "../../contract/ids.ts";
import type { InstancePolicy } from "../../contract/instances.ts";
import { expiringCache } from "../table/cache.ts";
import { type DueMark, dueMark } from "../table/due.ts";
import { listedAs, listKeys } from "../table/lists.ts";
import { FORMAT_VERSION, type ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

/** How long another function may go on using a setting or policy that has changed. */
const POLICY_TTL_MS = 5_000;
const CACHED_POLICIES = 1_000;

export type InstanceRef = Pick<SessionRef, "tenant" | "instanceId">;

export interface Settings {
  storeBodies: boolean;
}

export interface Instance extends Partial<DueMark> {
  instanceId: string;
  createdAt: number;
  tools?: string[] | null;
  checks?: Checks;
  expectRunEverySeconds?: number;
  /** When runs were first expected, and when one last started since. */
  expectedSince?: number;
  lastRunAt?: number;
  /** Lets a reader find a new session before the indexes have caught up. */
  newestSessionId?: string;
}

export const INSTANCE_PREFIX = "instance#";

const settingsKey = (tenant: string): ItemKey => ({ pk: `tenant#${tenant}`, sk: "settings" });
const instanceKey = (ref: InstanceRef): ItemKey => ({
  pk: `${INSTANCE_PREFIX}${ref.tenant}#${ref.instanceId}`,
  sk: "instance",
});

export function instanceRefOf(pk: string): InstanceRef {
  const [, tenant = "", instanceId = ""] = pk.split("#");
  return { tenant, instanceId };
}

/** A tenant's settings and instances. */
export class Tenants {
  private readonly recent: LRUCache<string, Promise<unknown>>;

  constructor(
    private readonly table: Table,
    now: () => number,
  ) {
    this.recent = expiringCache(CACHED_POLICIES, POLICY_TTL_MS, now);
  }

  async settings(tenant: string): Promise<Settings> {
    const item = await this.table.get<Settings>(settingsKey(tenant));
    return { storeBodies: item ? item.storeBodies === true : true };
  }

  async saveSettings(tenant: string, settings: Settings): Promise<void> {
    await this.table.put({ ...settingsKey(tenant), ...settings });
    this.recent.delete(settingsKey(tenant).pk);
  }

  instance(ref: InstanceRef): Promise<Instance | undefined> {
    return this.table.get<Instance>(instanceKey(ref));
  }

  saveNewestSession(ref: InstanceRef, sessionId: string, now: number): Promise<Instance> {
    return this.change(ref, now, { newestSessionId: sessionId });
  }

  /** Changes only the fields that `policy` names. Setting `expectRunEverySeconds` again does not restart its timer. */
  async savePolicy(ref: InstanceRef, policy: InstancePolicy, now: number): Promise<Instance> {
    const { expectRunEverySeconds: every } = policy;
    const cleared = { expectedSince: null, lastRunAt: null, dueShard: null, dueAt: null, rings: null };
    const watch = every ? { ...dueMark(instanceKey(ref), now), rings: null } : every === null && cleared;
    const instance = await this.change(ref, now, { ...policy, ...watch }, every ? { expectedSince: now } : {});
    this.recent.delete(instanceKey(ref).pk);
    return instance;
  }

  recentSettings(tenant: string): Promise<Settings> {
    return this.recently(settingsKey(tenant), () => this.settings(tenant));
  }

  recentPolicy(ref: InstanceRef): Promise<{ tools?: ReadonlySet<string>; checks?: Checks }> {
    return this.recently(instanceKey(ref), async () => {
      const { tools, checks } = (await this.instance(ref)) ?? {};
      return { tools: tools ? new Set(tools) : undefined, checks };
    });
  }

  /** Creates the instance if need be. A null in `fields` removes one, and those in `first` are set only if absent. */
  private async change(ref: InstanceRef, now: number, fields: object, first: object = {}): Promise<Instance> {
    const { tenant, instanceId } = ref;
    const given = Object.entries({ ...fields, v: FORMAT_VERSION, instanceId, tenantList: listKeys.instances(tenant) });
    const set = given.filter(([, value]) => value != null);
    const removed = given.filter(([, value]) => value === null).map(([name]) => `#${name}`);
    const once = Object.entries({ ...first, createdAt: now, listedAs: listedAs(now, instanceId) });
    const assignments = [
      ...set.map(([name]) => `#${name} = :${name}`),
      ...once.map(([name]) => `#${name} = if_not_exists(#${name}, :${name})`),
    ];
    const instance = await this.table.update<Instance>(instanceKey(ref), {
      update: `SET ${assignments.join()}${removed.length ? ` REMOVE ${removed.join()}` : ""}`,
      values: Object.fromEntries([...set, ...once].map(([name, value]) => [`:${name}`, value])),
    });
    return instance as Instance;
  }

  private recently<T>({ pk }: ItemKey, read: () => Promise<T>): Promise<T> {
    const cached = this.recent.get(pk) as Promise<T> | undefined;
    if (cached) return cached;
    const reading = read();
    this.recent.set(pk, reading);
    reading.catch(() => this.recent.delete(pk));
    return reading;
  }
}
