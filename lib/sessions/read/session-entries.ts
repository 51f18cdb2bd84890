import { isDeepStrictEqual } from "node:util";
import type { RunState, SessionEntry } from "../../contract/feed.ts";
import type { RowOf } from "../../contract/rows.ts";
import { iso } from "../../contract/time.ts";
import type { Uses } from "../../platform/services.ts";
import { openRunsOf } from "../../rules/commit/state.ts";
import { groupOf, readStamps } from "../../store/items/list-stamps.ts";
import { SUMMARY_KEY, type Summary } from "../../store/items/summaries.ts";
import { nextCommitKey } from "../../store/log/commit.ts";
import type { KnownSession } from "../../store/log/known-sessions.ts";
import { sessionRefOf } from "../../store/log/session-log.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { isCacheValid, LONGEST_TRUST_MS, stateAt } from "./list-trust.ts";
import { findSession, runViewOf, type Session } from "./session.ts";
import { cutRow } from "./show.ts";

const READS_AT_ONCE = 20;

type Keyed = Pick<ItemKey, "pk">;
export type ListServices = Uses<"table" | "sessions" | "knownSessions" | "config" | "now">;

/**
 * Gives sessions' entries as their logs stand now, by the cheapest of three ways: a session that cannot have changed
 * is not read, those that may have are checked together in one call, and only one that has changed is read again.
 */
export async function sessionEntries(services: ListServices, tenant: string, states?: readonly RunState[]) {
  const { table, knownSessions } = services;
  const moment = { now: services.now(), thresholds: services.config.thresholds };
  const stamps = await readStamps(table, tenant);
  const stampOf = (pk: string): unknown => stamps(groupOf(sessionRefOf(pk)));
  const isShown = (known: KnownSession): boolean => states?.includes(stateAt(known, moment)) !== false;

  /** The keys that would show a change. A run's first heartbeat leaves a stamp. */
  function probesOf(pk: string, known: KnownSession): ItemKey[] {
    const isStamped = known.stamp !== stampOf(pk);
    if (!isStamped && isCacheValid(known, moment, isShown(known))) return [];
    const mayBeat = isStamped || known.heartbeat !== undefined || moment.now - known.checkedAt >= LONGEST_TRUST_MS;
    const keys = known.run && !known.run.end && mayBeat ? [known.nextKey, SUMMARY_KEY] : [known.nextKey];
    return keys.map((sk) => ({ pk, sk }));
  }

  /** What is known of each session, without those that have a new commit. */
  async function confirmed(keys: readonly Keyed[]): Promise<Map<string, KnownSession>> {
    const current = new Map<string, KnownSession>();
    const probes: ItemKey[] = [];
    for (const { pk } of keys) {
      const known = knownSessions.get(pk);
      if (!known || (isShown(known) && !known.entry)) continue;
      const own = probesOf(pk, known);
      probes.push(...own);
      current.set(pk, own.length ? { ...known, checkedAt: moment.now, stamp: stampOf(pk) } : known);
    }
    for (const { pk, sk, summary } of await table.getMany<ItemKey & { summary?: Summary }>(probes)) {
      const known = current.get(pk);
      if (sk !== SUMMARY_KEY) current.delete(pk);
      else if (known && !isDeepStrictEqual(summary?.heartbeat, known.heartbeat)) {
        current.set(pk, { ...known, heartbeat: summary?.heartbeat, entry: undefined });
      }
    }
    for (const { pk } of probes) knownSessions.set(pk, current.get(pk));
    return current;
  }

  async function readAgain(pk: string): Promise<SessionEntry | undefined> {
    const session = await findSession(services, sessionRefOf(pk));
    if (!session || session.isErased) return undefined;
    const { head, summary, updatedAt, runState } = session;
    const entry = states?.includes(runState) === false ? undefined : await entryOf(services, session);
    const state = head?.content.state;
    const restingSince = openRunsOf(state).length ? undefined : updatedAt;
    const checked = { checkedAt: moment.now, stamp: stampOf(pk), nextKey: nextCommitKey(head), restingSince };
    knownSessions.set(pk, { ...checked, run: state?.run, heartbeat: summary?.heartbeat, entry });
    return entry;
  }

  return {
    mayShow({ pk }: Keyed): boolean {
      const known = knownSessions.peek(pk);
      return !known || isShown(known);
    },
    async read(keys: readonly Keyed[]): Promise<(SessionEntry | undefined)[]> {
      const current = await confirmed(keys);
      const entries = new Map<string, SessionEntry | undefined>();
      for (const [pk, known] of current) {
        if (!isShown(known)) entries.set(pk, undefined);
        else if (known.entry) entries.set(pk, { ...known.entry, runState: stateAt(known, moment) });
      }
      for (const unread = keys.filter(({ pk }) => !entries.has(pk)); unread.length; ) {
        await Promise.all(unread.splice(0, READS_AT_ONCE).map(async ({ pk }) => entries.set(pk, await readAgain(pk))));
      }
      return keys.map(({ pk }) => entries.get(pk));
    },
  };
}

async function entryOf(services: Uses<"sessions">, session: Session): Promise<SessionEntry> {
  const { ref, head } = session;
  const run = head?.content.state.run;
  const stored = run && (await services.sessions.loadRows(head, [run.startSeq])).get(run.startSeq);
  const start = stored && (cutRow(stored) as RowOf<"run_start">);
  const view = await runViewOf(services, session);
  return {
    instanceId: ref.instanceId,
    sessionId: ref.sessionId,
    createdAt: iso(session.createdAt),
    updatedAt: iso(session.updatedAt),
    lastSeq: head?.last ?? 0,
    runState: session.runState,
    run: view,
    objective: start?.objective ?? run?.objective?.text ?? null,
    objectiveChars: start?.objectiveChars,
    labels: { ...start?.labels, ...run?.labels },
  };
}
