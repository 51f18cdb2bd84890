import { toResourceId } from "../../capture/identity.ts";
import {
  type Conversation,
  type ConversationMemo,
  keyOf,
  planConversation,
  type Signal,
} from "../../capture/otlp/conversation.ts";
import type { Observation } from "../../capture/otlp/telemetry.ts";
import { Problem } from "../../contract/problem.ts";
import type { Services } from "../../platform/services.ts";
import type { InstanceRef } from "../../store/items/tenants.ts";
import { loadTraceMemo, type TraceRef } from "../../store/items/traces.ts";
import type { AppendOptions } from "./append.ts";
import { appendAll, planWithMemo } from "./traces.ts";

const MAX_SUBAGENT_DEPTH = 8;

export interface AgentObservations extends InstanceRef {
  agent: string;
  signal: Signal;
  observations: Observation[];
  /** The key is pinned, so the machine's other routes write to this instance too, in sessions with the agent's ids. */
  isPinned: boolean;
}

/** Stores what one request says of an agent's conversations, and returns a reason for each record that was refused. */
export async function storeObservations(
  services: Services,
  { tenant, instanceId, agent, signal, observations, isPinned }: AgentObservations,
  options: AppendOptions,
): Promise<string[]> {
  const memoOf = (id: string): TraceRef => ({ tenant, instanceId, traceId: `session#${id}` });
  const refusals: string[] = [];
  const placed = observations.flatMap(({ conversation, at, ...rest }) => {
    if (conversation && at) return [{ ...rest, at, id: toResourceId(conversation) }];
    if (rest.facts.length > 0) refusals.push("An agent's record needs a time and the id of its session.");
    return [];
  });

  for (const { id: parent, facts } of placed) {
    for (const fact of facts) {
      if (fact.kind !== "subagent") continue;
      await planWithMemo(services, memoOf(toResourceId(fact.conversation)), (memo) => ({ memo: { ...memo, parent } }));
    }
  }

  const roots = new Map<string, string>();
  for (const id of new Set(placed.filter(({ facts }) => facts.length > 0).map((each) => each.id))) {
    let root = id;
    for (let depth = 0; depth < MAX_SUBAGENT_DEPTH; depth++) {
      const { parent } = (await loadTraceMemo<ConversationMemo>(services.table, memoOf(root))).memo;
      if (!parent) break;
      root = parent;
    }
    roots.set(id, root);
  }

  const conversations = new Map<string, Conversation>();
  const alike = new Map<string, number>();
  for (const { id, turn, at, facts } of placed) {
    const root = roots.get(id);
    if (!root) continue;
    const conversation = conversations.get(root) ?? { agent, id: root, signal, heard: [] };
    conversations.set(root, conversation);
    for (const fact of facts) {
      // A subagent's calls and tokens are its launcher's, and its turns neither start nor end the launcher's.
      if (root !== id && fact.kind !== "call" && fact.kind !== "usage") continue;
      // A key can be shown as a call's id, so it is not made from text that may hold a secret.
      const what = fact.kind === "call" ? [fact.tool, fact.end?.durationMs, fact.end?.ok] : fact;
      const likeness = keyOf([id, signal, at, what]);
      alike.set(likeness, (alike.get(likeness) ?? 0) + 1);
      const key = `${likeness}.${alike.get(likeness)}`;
      conversation.heard.push({ turn: root === id ? turn : undefined, at, fact, key });
    }
  }

  for (const conversation of conversations.values()) {
    const { id, heard } = conversation;
    const sessionId = isPinned ? toResourceId(`${id}.otel`) : id;
    const plan = (memo: ConversationMemo): ReturnType<typeof planConversation> => planConversation(conversation, memo);
    const { events } = await planWithMemo(services, memoOf(sessionId), plan);
    try {
      refusals.push(...(await appendAll(services, { tenant, instanceId, sessionId }, events, options)));
    } catch (error) {
      if (!(error instanceof Problem && error.status === 410)) throw error;
      for (const _ of heard) refusals.push(error.message);
    }
  }
  return refusals;
}
