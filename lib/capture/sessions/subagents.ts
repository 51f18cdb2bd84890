import type { Json } from "../json.ts";
import { JsonLines } from "./json-lines.ts";
import type { RecordSource, SessionReader, SessionRef, SessionStore, Subagent } from "./store.ts";
import { type Finding, type Launch, TurnLog } from "./turn-log.ts";

const RELIST_MS = 6 * 3_600_000;

/** Where a subagent's work goes. */
export interface Parent {
  runId: string;
  callId?: string;
}

interface Listener {
  wants(subagent: SessionRef): boolean;
  record(record: Json): void;
  /** `parent` is absent for a subagent that no call launched. */
  finding(finding: Finding, parent: Parent | undefined, log: TurnLog): void;
}

export const sessionRefKey = ({ path, id }: SessionRef): string => (id ? `${path}#${id}` : path);

export const openSource = (store: SessionStore, ref: SessionRef): RecordSource =>
  store.open?.(ref) ?? new JsonLines(ref.path);

/** Finds the subagents of one session, to any depth, and reads them beside it. */
export class Subagents {
  /** By `sessionRefKey`. */
  readonly followed = new Map<string, { source: RecordSource; reader: SessionReader }>();
  /** While it is set, each is read only as far as it says. */
  until: Record<string, number> | undefined;
  readonly #launches = new Map<string, Launch & Parent>();
  /** The calls whose subagent has been found. */
  readonly #claimed = new Set<string>();
  #listed: Subagent[] | undefined;
  #listedAt: number | undefined;

  constructor(
    private readonly store: SessionStore,
    private readonly ref: SessionRef,
    private readonly listener: Listener,
  ) {}

  /** A later note of the same call adds to the first. */
  launched(launch: Launch, runId: string): void {
    const known = this.#launches.get(launch.callId);
    this.#launches.set(launch.callId, { runId, ...known, ...launch });
    if (launch.id && !this.#listed?.some(({ id }) => id === launch.id)) this.#listed = undefined;
  }

  hasLaunched(callId: string): boolean {
    return this.#launches.has(callId);
  }

  /** Call it when the files may have changed. */
  refresh(): void {
    this.#listed = undefined;
  }

  /** Reads what is new. `endedAt` is when a run ended: no call can still claim a subagent that began before that. */
  read(sessionId: string, at: number | undefined, endedAt?: number): void {
    if (at && Math.abs(at - (this.#listedAt ?? 0)) >= RELIST_MS) {
      this.#listedAt = at;
      this.refresh();
    }
    let count: number;
    do {
      count = this.#launches.size;
      this.#attach(sessionId, endedAt);
      for (const [key, { source, reader }] of this.followed) {
        for (const record of source.read(this.until && (this.until[key] ?? 0))) {
          this.listener.record(record);
          reader.read(record);
        }
        reader.caughtUp?.();
      }
    } while (count < this.#launches.size);
  }

  #attach(sessionId: string, endedAt: number | undefined): void {
    const wanted = this.#unclaimed().flatMap(({ id }) => id ?? []);
    this.#listed ??= this.store.subagents?.(this.ref, sessionId, wanted, this.#listedAt) ?? [];
    for (const subagent of this.#listed) {
      if (this.followed.has(sessionRefKey(subagent.ref)) || !this.listener.wants(subagent.ref)) continue;
      const launch = this.#launchOf(subagent);
      if (launch) this.#claimed.add(launch.callId);
      const isOverdue = (subagent.startedAt ?? Number.NaN) <= (endedAt ?? Number.NaN);
      if (launch || subagent.hasNoCall || isOverdue) this.#follow(subagent.ref, launch);
    }
  }

  #unclaimed(): (Launch & Parent)[] {
    return [...this.#launches.values()].filter(({ callId }) => !this.#claimed.has(callId));
  }

  /** One call can launch many subagents under one id, as a workflow does. */
  #launchOf(subagent: Subagent): (Launch & Parent) | undefined {
    if (subagent.hasNoCall) return undefined;
    if (subagent.callId) return this.#launches.get(subagent.callId);
    return (
      [...this.#launches.values()].find(({ id }) => id && id === subagent.id) ??
      this.#unclaimed().find(({ id, prompt }) => !id && prompt && prompt.trim() === subagent.prompt)
    );
  }

  #follow(ref: SessionRef, parent: Parent | undefined): void {
    const log: TurnLog = new TurnLog((finding) => this.listener.finding(finding, parent, log));
    this.followed.set(sessionRefKey(ref), { source: openSource(this.store, ref), reader: this.store.create(log, ref) });
  }
}
