import { createReadStream, readdirSync, type Stats, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Agent } from "../../../lib/agents/agent.ts";
import { isFileOf, sessionsAt } from "../../../lib/agents/find.ts";
import { AGENTS } from "../../../lib/agents/registry.ts";
import type { Json } from "../../../lib/capture/json.ts";
import { unpacker } from "../../../lib/capture/sessions/json-lines.ts";
import type { Found, SessionRef } from "../../../lib/capture/sessions/store.ts";
import { openSource } from "../../../lib/capture/sessions/subagents.ts";
import { FormatError, type Reading, readRecords } from "./records.ts";

const RECORDING_NAME = /\.(?:jsonl|ndjson|json)(?:\.zst)?$/i;

export interface Source {
  name: string;
  /** Absent for standard input. */
  ref?: SessionRef;
  records(reading: Reading, secrets: readonly string[]): AsyncIterable<Json[]> | Iterable<Json[]>;
  size?: number;
  /** Dates a recording that has no times of its own. */
  modifiedAt: number;
}

/** Blames the file for what `read` throws, unless the system has already done so. */
function fromFile<T>(problem: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw "syscall" in (error as Error) ? error : new FormatError(`${problem}: ${(error as Error).message}`);
  }
}

async function* bytesOf(path: string): AsyncIterable<Uint8Array> {
  const unpack = unpacker(path);
  for await (const chunk of createReadStream(path)) {
    yield* fromFile("It is not zstd data", () => unpack(chunk));
  }
}

/** Reported in its turn, as an unreadable file is, so that the rest of a folder is imported. */
const failing = (name: string, error: unknown): Source => ({
  name,
  modifiedAt: 0,
  records() {
    throw error;
  },
});

const databaseOf = (path: string): Agent | undefined =>
  AGENTS.find((agent) => agent.sessions.sessionsIn && isFileOf(agent, path));

function fileSource(name: string, size: number | undefined, modifiedAt: number): Source {
  const records: Source["records"] = (reading, secrets) => readRecords(bytesOf(name), reading, secrets);
  return { name, ref: { path: resolve(name) }, records, size, modifiedAt: Math.floor(modifiedAt) };
}

const query = <T>(read: () => T): T => fromFile("Its sessions cannot be read", read);

export function sourceOf({ sessions }: Agent, { path, id, modifiedAt }: Found, name = path): Source {
  if (!id) return fileSource(name, undefined, modifiedAt);
  const records = (): Json[][] => [query(() => [...openSource(sessions, { path, id }).read()])];
  return { name: `${name}, ${id}`, ref: { path, id }, records, modifiedAt };
}

function fileSources(name: string, { size, mtimeMs }: Stats): Source[] {
  const agent = databaseOf(name);
  if (!agent) return [fileSource(name, size, mtimeMs)];
  return query(() => sessionsAt(agent, resolve(name), 0)).map((found) => sourceOf(agent, found, name));
}

function folderSources(folder: string): Source[] {
  return readdirSync(folder, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      try {
        if (entry.isDirectory()) return folderSources(path);
        const isWanted = RECORDING_NAME.test(entry.name) || databaseOf(path);
        const stats = isWanted ? statSync(path, { throwIfNoEntry: false }) : undefined;
        return stats?.isFile() ? fileSources(path, stats) : [];
      } catch (error) {
        return [failing(path, error)];
      }
    });
}

/** What `path` stands for: standard input, a file, the sessions in a database, or all those under a folder. */
export function sourcesAt(path: string): { sources: Source[]; isFolder: boolean } {
  if (path === "-") {
    const records: Source["records"] = (reading, secrets) => readRecords(process.stdin, reading, secrets);
    return { sources: [{ name: "stdin", records, modifiedAt: Date.now() }], isFolder: false };
  }
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`${path}: no such file or folder.`);
  if (stats.isDirectory()) {
    const sources = folderSources(path);
    if (sources.length === 0) throw new Error(`${path} holds no .jsonl, .ndjson or .json file.`);
    return { sources, isFolder: true };
  }
  try {
    return { sources: fileSources(path, stats), isFolder: databaseOf(path) !== undefined };
  } catch (error) {
    return { sources: [failing(path, error)], isFolder: false };
  }
}
