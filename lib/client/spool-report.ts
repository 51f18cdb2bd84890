import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isLocked, LOCK_SUFFIX } from "./sender-lock.ts";
import { diskSpool, SET_ASIDE_FOLDER, type SpoolEntry } from "./spool.ts";
import type { Hold } from "./spool-usage.ts";

/** The batches that are in the spool for one reason. */
export interface SpoolGroup {
  why: "waiting" | "other_key" | "rejected";
  /** The service's last answer, if it turned them away. */
  error?: Omit<Hold, "instanceId">;
  events: number;
  batches: number;
  bytes: number;
  sessions: number;
  oldestAt: number;
}

export interface SpoolReport {
  groups: SpoolGroup[];
  /** Files of events that the service refused for good. */
  refusedFiles: number;
  isSending: boolean;
}

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
const whyOf = ({ foreign, held }: SpoolEntry): SpoolGroup["why"] =>
  foreign ? "other_key" : held ? "rejected" : "waiting";

/** What is in a spool and why, as one who holds `key` sees it. It changes nothing. */
export function describeSpool(folder: string, key: string | undefined): SpoolReport {
  const groups = new Map<string, SpoolGroup>();
  const counted = new Set<string>();
  for (const entry of diskSpool(folder, key).list()) {
    const { held } = entry;
    const why = whyOf(entry);
    const name = `${why} ${held?.code}`;
    const error = held && { status: held.status, code: held.code, detail: held.detail };
    const group = groups.get(name) ?? {
      why,
      error,
      events: 0,
      batches: 0,
      bytes: 0,
      sessions: 0,
      oldestAt: entry.spooledAt,
    };
    group.events += entry.events;
    group.bytes += entry.bytes;
    group.batches++;
    if (!counted.has(name + entry.queue)) group.sessions++;
    counted.add(name + entry.queue);
    groups.set(name, group);
  }
  return {
    groups: [...groups.values()],
    refusedFiles: namesIn(join(folder, SET_ASIDE_FOLDER)).length,
    isSending: namesIn(folder).some((name) => name.endsWith(LOCK_SUFFIX) && isLocked(join(folder, name))),
  };
}
