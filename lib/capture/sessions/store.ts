import type { RecordFormat } from "../adapter.ts";
import type { Json } from "../json.ts";
import type { Launch, TurnLog } from "./turn-log.ts";

export type Env = Record<string, string | undefined>;

/** Where a session is kept. `id` is given only where one file holds many. */
export interface SessionRef {
  path: string;
  id?: string;
}

export interface Found extends SessionRef {
  modifiedAt: number;
}

/** Tells a `TurnLog` what the records of one session say. */
export interface SessionReader {
  read(record: Json): void;
  /** There are no more records for now, so whatever waited for the next one must be decided. */
  caughtUp?(): void;
  /** There will be no more. */
  end?(): void;
}

/** Gives a session's records as they are written. */
export interface RecordSource {
  /** Those that are new, up to the position `until`. */
  read(until?: number): Iterable<Json>;
  /** What is left of a source that will not grow. */
  rest?(): Json[];
  /** How far it has read, where that can be said. */
  readonly position?: number;
  /** Of what it has read, as `fingerprintOf` gives it. */
  readonly fingerprint?: string;
  /** Whether what it has read is no longer what is stored. */
  isRewritten?(): boolean;
  readonly unreadable?: number;
}

export interface Subagent extends Partial<Launch> {
  ref: SessionRef;
  /** With this, one that no call has claimed is read anyway, once the run in which it began is over. */
  startedAt?: number;
  /** The agent starts this kind with no call, so it is read as soon as it is found. */
  hasNoCall?: boolean;
}

/** How an agent keeps its sessions. */
export interface SessionStore extends RecordFormat {
  /** `ref` is absent when the records are piped in. */
  create(log: TurnLog, ref: SessionRef | undefined): SessionReader;
  roots(env: Env): string[];
  /** How many folders below a root its files may be. */
  depth: number;
  /** Matches the whole path of one of its files, with `/` between the parts. */
  files: RegExp;
  /** Whether the file is a subagent's, which is read with the session that launched it. */
  isSubagent?(path: string): boolean;
  /** The file of the session that a subagent's file is read with, if that can be told. It may not exist. */
  parentOf?(path: string): string | undefined;
  /**
   * Those that a session has so far. `wanted` are the ids of the launches that have none yet, and `at` is the time that
   * the reading has reached. It is asked again whenever that moves by some hours.
   */
  subagents?(ref: SessionRef, sessionId: string, wanted: string[], at?: number): Subagent[];
  /** Where a file holds many sessions: those that have changed since a time, less subagents. */
  sessionsIn?(path: string, since: number): Found[];
  /** Unless it is JSON Lines. */
  open?(ref: SessionRef): RecordSource | undefined;
}
