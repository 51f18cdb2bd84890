import { toResourceId } from "../identity.ts";
import type { ConversationMemo } from "./conversation.ts";
import type { Observation } from "./telemetry.ts";

/** Small records that outlast a request, by name. */
export interface Memos {
  read<Memo>(name: string): Promise<Partial<Memo>>;
  /** Gives the memo as it is after the change. */
  update<Memo>(name: string, change: (memo: Partial<Memo>) => Partial<Memo>): Promise<Partial<Memo>>;
}

export type Placed = Observation & { conversation: string; at: number };

const MAX_SUBAGENT_DEPTH = 8;

export const conversationMemo = (id: string): string => `session#${id}`;

/**
 * Gives a conversation to the records that need another record for it. Whichever of the two comes first is kept until
 * the other does, since an exporter cuts its batches anywhere.
 */
export async function joinAcrossBatches(memos: Memos, observations: Observation[]): Promise<Observation[]> {
  type Meeting = { conversation: string; waiting: Observation };
  const joined: Observation[] = [];
  for (const observation of observations) {
    const { conversation, gives, needs } = observation;
    const isWaiting = needs && !conversation;
    const isAwaited = gives && conversation && !observations.some((other) => other.needs === gives);
    if (!isWaiting) joined.push(observation);
    if (!isWaiting && !isAwaited) continue;
    const own = isWaiting ? { waiting: observation } : { conversation };
    const met = await memos.update<Meeting>(`span#${needs ?? gives}`, (memo) => ({ ...memo, ...own }));
    if (met.waiting && met.conversation) joined.push({ ...met.waiting, conversation: met.conversation });
  }
  return joined;
}

/** The conversation that each one's facts belong to: itself, or the one that launched it as a subagent. */
export async function findRoots(memos: Memos, placed: Placed[]): Promise<Map<string, string>> {
  const setParent = (id: string, parent: string): Promise<unknown> =>
    memos.update<ConversationMemo>(conversationMemo(id), (memo) => ({ ...memo, parent }));
  const prompted = new Set<string>();
  for (const { conversation, turn, facts, sharesTurn } of placed) {
    for (const fact of facts) {
      if (fact.kind === "subagent") await setParent(toResourceId(fact.conversation), conversation);
      if (fact.kind !== "prompt") continue;
      prompted.add(conversation);
      if (sharesTurn && turn) await memos.update(`turn#${turn}`, () => ({ conversation }));
    }
  }

  /** The record of a launch can come after the subagent's own, which would start a run that nothing ends. */
  async function launcherOf(id: string, { parent, turns }: ConversationMemo): Promise<string | undefined> {
    if (parent || turns?.length || prompted.has(id)) return parent;
    const { turn } = placed.find((each) => each.conversation === id && each.sharesTurn && each.turn) ?? {};
    const { conversation: owner = id } = turn ? await memos.read<{ conversation: string }>(`turn#${turn}`) : {};
    if (owner === id) return undefined;
    await setParent(id, owner);
    return owner;
  }

  const roots = new Map<string, string>();
  for (const id of new Set(placed.flatMap(({ facts, conversation }) => (facts.length > 0 ? conversation : [])))) {
    let root = id;
    for (let depth = 0; depth < MAX_SUBAGENT_DEPTH; depth++) {
      const parent = await launcherOf(root, await memos.read<ConversationMemo>(conversationMemo(root)));
      if (!parent) break;
      root = parent;
    }
    roots.set(id, root);
  }
  return roots;
}
