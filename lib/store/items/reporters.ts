import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import type { Labels } from "../../contract/terms.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

/** No session's sort key can be this, since each has a `#`. */
const ERASED = "erased";

/** One of an agent's own sessions, which several of runfeed's sessions may report. `id` is a hash. */
export interface AgentSession {
  tenant: string;
  id: string;
}

export interface Reporters {
  /** The other sessions that have reported it. */
  others: SessionRef[];
  /** A person has erased one of its reports. */
  isErased: boolean;
}

/** Undefined for a run that names no agent's session, and for a deliberate copy. */
export function agentSessionOf(tenant: string, { agent, agentSession, copy }: Labels): AgentSession | undefined {
  return agent && agentSession && !copy ? { tenant, id: digest([agent, agentSession]) } : undefined;
}

const reporterKey = ({ tenant, id }: AgentSession, sk: string): ItemKey => ({ pk: `reporters#${tenant}#${id}`, sk });

/**
 * Lists `ref` as a reporter of the agent's session, and returns the others. It writes before it reads, so of two
 * sessions that join at once, at least one sees the other.
 */
export async function joinReporters(table: Table, session: AgentSession, ref: SessionRef): Promise<Reporters> {
  const own = reporterKey(session, `${ref.instanceId}#${ref.sessionId}`);
  const keys: string[] = [];
  for await (const { sk } of table.each({ keys: "pk = :pk", values: { ":pk": own.pk } })) keys.push(sk);
  if (!keys.includes(own.sk)) {
    await table.put(own);
    return joinReporters(table, session, ref);
  }
  const others = keys.filter((sk) => sk !== own.sk && sk !== ERASED).map((sk) => sk.split("#"));
  return {
    others: others.map(([instanceId = "", sessionId = ""]) => ({ tenant: session.tenant, instanceId, sessionId })),
    isErased: keys.includes(ERASED),
  };
}

export async function markErased(table: Table, session: AgentSession): Promise<void> {
  await table.put(reporterKey(session, ERASED));
}

/** The item that holds what has lately been announced of the session's turns. */
export const announcedKey = ({ tenant, id }: AgentSession): ItemKey => ({
  pk: `announced#${tenant}#${id}`,
  sk: "turns",
});
