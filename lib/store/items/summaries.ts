import { LRUCache } from "lru-cache";
import type { SessionRef } from "../../contract/ids.ts";
import { iso } from "../../contract/time.ts";
import type { Heartbeat, Thresholds } from "../../rules/commit/state.ts";
import type { Tip } from "../log/log-reader.ts";
import { type SessionContent, sessionKey } from "../log/session-log.ts";
import { dueMark } from "../table/due.ts";
import { listedAs, listKeys } from "../table/lists.ts";
import { IF_ABSENT, type Table } from "../table/table.ts";

/** Sorts after the commits, so that one query reads it with the newest of them. */
export const SUMMARY_KEY = "summary";
const CACHED_SUMMARIES = 500;

/** What lists and the sweep need to find a session, and its last heartbeat. All else is in the log. */
export interface Summary {
  version: number;
  createdAt: number;
  updatedAt: number;
  /** The key of the newest commit that it reflects. */
  asOf?: string;
  phase: "open" | "resting" | "erased";
  /** It has had no run, so it has not ended. */
  isRunless?: true;
  /** When the open run must next be checked for silence. */
  checkAt?: number;
  heartbeat?: Heartbeat;
}

/** How old a summary's heartbeat, or a resting session's update time, may get before it is written again. */
export const refreshAfterMs = (thresholds: Thresholds): number => thresholds.offlineAfterMs / 4;

export const summaryIn = (tip: Tip<SessionContent>): Summary | undefined => tip.annex?.summary as Summary | undefined;

export class Summaries {
  private readonly cache = new LRUCache<string, Summary>({ max: CACHED_SUMMARIES });

  constructor(private readonly table: Table) {}

  /** The last one that this process saw. It may be out of date. */
  cached(ref: SessionRef): Summary | undefined {
    return this.cache.get(sessionKey(ref));
  }

  remember(ref: SessionRef, summary: Summary | undefined): void {
    this.cache.set(sessionKey(ref), summary);
  }

  /** False if the stored version is not the previous one. That stops a slow write from undoing a newer one. */
  async put(ref: SessionRef, summary: Summary): Promise<boolean> {
    const ifUnchanged = { condition: "#summary.#version = :version", values: { ":version": summary.version - 1 } };
    const item = { pk: sessionKey(ref), sk: SUMMARY_KEY, summary, ...indexAttributes(ref, summary) };
    const isStored = await this.table.put(item, summary.version === 1 ? IF_ABSENT : ifUnchanged);
    this.remember(ref, isStored ? summary : undefined);
    return isStored;
  }
}

function indexAttributes(ref: SessionRef, summary: Summary): object {
  if (summary.phase === "erased") return {};
  const key = { pk: sessionKey(ref), sk: SUMMARY_KEY };
  const listed = {
    tenantList: listKeys.sessions(ref.tenant),
    instanceList: listKeys.sessionsOfInstance(ref),
    listedAs: listedAs(summary.createdAt, ref.instanceId, ref.sessionId),
  };
  if (summary.checkAt === undefined) {
    const openList = summary.isRunless && ref.tenant;
    return {
      ...listed,
      openList,
      currentRank: `0#${iso(summary.updatedAt)}`,
      ...dueMark(key, summary.updatedAt, "idle"),
    };
  }
  const open = { openList: ref.tenant, currentRank: `1#${iso(summary.createdAt)}` };
  return { ...listed, ...open, ...dueMark(key, summary.checkAt) };
}
