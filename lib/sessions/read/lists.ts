import type { InstanceEntry, InstanceList, RunState, SessionEntry, SessionList } from "../../contract/feed.ts";
import { listPauseMs } from "../../contract/following.ts";
import { Problem } from "../../contract/problem.ts";
import { iso } from "../../contract/time.ts";
import type { Uses } from "../../platform/services.ts";
import type { Instance, InstanceRef } from "../../store/items/tenants.ts";
import { sessionKey } from "../../store/log/session-log.ts";
import { type ListRequest, listKeys } from "../../store/table/lists.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { MAX_LOOKED_AT, type PageOf, pageOf } from "./list-page.ts";
import { type ListServices, sessionEntries } from "./session-entries.ts";

export interface ListQuery {
  tenant: string;
  /** Narrows the list to one instance. */
  instanceId?: string;
  limit: number;
  cursor?: string;
}

export interface SessionQuery extends ListQuery {
  states?: readonly RunState[];
  sessionId?: string;
}

export async function listSessions(services: ListServices & Uses<"names">, query: SessionQuery): Promise<SessionList> {
  const { entries, nextCursor } = await sessionPage(services, query);
  const isActive = entries.some(({ run }) => run?.status === null);
  return {
    sessions: entries,
    nextCursor,
    pollAfterMs: services.config.follow === "poll" ? listPauseMs(isActive) : null,
  };
}

async function sessionPage(services: ListServices & Uses<"names">, query: SessionQuery): Promise<PageOf<SessionEntry>> {
  const { tenant, instanceId, sessionId, states, limit, cursor } = query;
  const reader = await sessionEntries(services, tenant, states);
  if (!sessionId) {
    const request = { ...(await sourceOf(services, query)), cursor, batch: limit + 1, laterBatch: MAX_LOOKED_AT + 1 };
    return pageOf(services, request, limit, reader);
  }

  const refs = instanceId ? [{ tenant, instanceId, sessionId }] : await services.names.find(tenant, sessionId);
  const rest = refs
    .filter((ref) => ref.instanceId > (cursor ?? ""))
    .sort((a, b) => (a.instanceId < b.instanceId ? -1 : 1));
  const entries = await reader.read(rest.slice(0, limit).map((ref) => ({ pk: sessionKey(ref) })));
  const nextCursor = rest.length > limit ? (rest[limit - 1]?.instanceId ?? null) : null;
  return { entries: entries.filter((entry) => entry !== undefined), nextCursor };
}

/** The shortest list that holds every session that the query could show. */
async function sourceOf(
  { names }: Uses<"names">,
  { tenant, instanceId, states }: SessionQuery,
): Promise<Pick<ListRequest, "index" | "list" | "within">> {
  // Format 1 left a session with no run, which is idle, out of the open index.
  if (states?.includes("ended") === false && (!states.includes("idle") || (await names.isNamed(tenant)))) {
    return { index: "open", list: tenant, within: instanceId && sessionKey({ tenant, instanceId, sessionId: "" }) };
  }
  if (instanceId) return { index: "byInstance", list: listKeys.sessionsOfInstance({ tenant, instanceId }) };
  return { index: "byTenant", list: listKeys.sessions(tenant) };
}

export async function listInstances(services: Uses<"table" | "tenants">, query: ListQuery): Promise<InstanceList> {
  const { tenant, instanceId, limit, cursor } = query;
  if (instanceId) {
    const instance = await services.tenants.instance({ tenant, instanceId });
    return { instances: instance ? [instanceEntryOf(instance)] : [], nextCursor: null };
  }
  const request = { index: "byTenant", list: listKeys.instances(tenant), cursor, batch: limit + 1 } as const;
  const { entries, nextCursor } = await pageOf(services, request, limit, {
    mayShow: () => true,
    async read(keys) {
      const instances = await services.table.getMany<Instance & ItemKey>(keys);
      const byKey = new Map(instances.map((instance) => [instance.pk, instanceEntryOf(instance)]));
      return keys.map(({ pk }) => byKey.get(pk));
    },
  });
  return { instances: entries, nextCursor };
}

export async function requireInstance(services: Uses<"tenants">, ref: InstanceRef): Promise<InstanceEntry> {
  const instance = await services.tenants.instance(ref);
  if (instance) return instanceEntryOf(instance);
  const detail = `There is no instance ${ref.instanceId}. An instance begins with its first append.`;
  throw new Problem(404, "instance_not_found", detail);
}

export function instanceEntryOf({
  instanceId,
  createdAt,
  tools,
  checks,
  expectRunEverySeconds,
}: Instance): InstanceEntry {
  return { instanceId, createdAt: iso(createdAt), tools: tools ?? null, checks, expectRunEverySeconds };
}
