import { type FSWatcher, watch } from "node:fs";
import { join, resolve } from "node:path";
import type { Agent } from "../../../lib/agents/agent.ts";
import { changedSince, filesUnder, isFileOf, type OnError, sessionsAt } from "../../../lib/agents/find.ts";
import { AGENTS, agentNamed } from "../../../lib/agents/registry.ts";
import { statIfThere } from "../../../lib/capture/sessions/json-lines.ts";
import type { Env, Found } from "../../../lib/capture/sessions/store.ts";
import { openSource } from "../../../lib/capture/sessions/subagents.ts";
import { quietly } from "../../system/files.ts";
import type { Bookmarks } from "./bookmarks.ts";

const NAMED_FOLDER_DEPTH = 8;
const JSON_LINES = /\.(?:jsonl|ndjson)(?:\.zst)?$/;
const DATABASE_LOG = /-wal$/;
/** A session's format shows within this much of its file. */
const HEAD_BYTES = 1024 * 1024;
/** A file that has just been made may have nothing in it yet that tells its format. */
const NEW_FILE_MS = 3_000;

export interface Folder {
  path: string;
  depth: number;
  /** Absent for one that the user named, which may hold any agent's files. */
  agent?: Agent;
}

export interface FoundSession extends Found {
  agent: Agent;
  /** Of its folder. */
  firstWatchedAt: number;
}

type WatchedFolder = Folder & { firstWatchedAt: number };

export const agentFolders = (env: Env): Folder[] =>
  AGENTS.flatMap((agent) => agent.sessions.roots(env).map((path) => ({ path, depth: agent.sessions.depth, agent })));

export function namedFolder(path: string): Folder {
  const stats = statIfThere(path);
  if (stats?.isDirectory()) return { path: resolve(path), depth: NAMED_FOLDER_DEPTH };
  throw new Error(`${path}: ${stats ? "it is a file. Name its folder, or use runfeed import" : "no such folder"}.`);
}

const isFolder = (path: string): boolean => quietly(() => statIfThere(path)?.isDirectory()) ?? false;

function holdsSessionOf(agent: Agent, path: string): boolean {
  const { sessions } = agent;
  if (sessions.sessionsIn) return isFileOf(agent, path);
  if (!isFileOf(agent, path) && !JSON_LINES.test(path)) return false;
  for (const record of openSource(sessions, { path }).read(HEAD_BYTES)) if (sessions.recognises(record)) return true;
  return false;
}

/** Looks through folders for sessions, by comparing times, which also works on mounted and shared disks. */
export class Scanner {
  readonly #hints = new Hints<WatchedFolder>();
  /** The agent of each file. A file that is no agent's is looked at again when it changes. */
  readonly #owners = new Map<string, Agent | { unknownAt: number }>();

  readonly #folders: WatchedFolder[];

  constructor(
    folders: readonly Folder[],
    private readonly since: number,
    private readonly bookmarks: Bookmarks,
    private readonly onError: OnError,
  ) {
    this.#folders = folders.map((folder) => ({ ...folder, firstWatchedAt: bookmarks.firstWatchedAt(folder.path) }));
  }

  /** Every session, newest first. */
  scan(): FoundSession[] {
    return this.#folders.flatMap((folder) => this.#under(folder)).sort((a, b) => b.modifiedAt - a.modifiedAt);
  }

  /** Those that the system says have changed, which is as quick in a long history as in a short one. */
  hinted(): FoundSession[] {
    const appeared = this.#folders.filter(({ path }) => !this.#hints.has(path) && isFolder(path));
    return [
      ...appeared.flatMap((folder) => this.#under(folder)),
      ...this.#hints.take().flatMap(([path, parent]) => {
        if (!isFolder(path)) return this.#sessionsAt(path.replace(DATABASE_LOG, ""), parent);
        return parent.depth > 0 ? this.#under({ ...parent, path, depth: parent.depth - 1 }) : [];
      }),
    ];
  }

  #under(folder: WatchedFolder): FoundSession[] {
    const listen = (path: string, depth: number): void => this.#hints.listen(path, { ...folder, path, depth });
    if (!isFolder(folder.path)) return [];
    const files = filesUnder(folder.path, folder.depth, this.onError, listen);
    return files.flatMap((path) => this.#sessionsAt(path, folder));
  }

  #sessionsAt(path: string, { agent: expected, firstWatchedAt }: WatchedFolder): FoundSession[] {
    try {
      // A file that has been followed stays followed, however old its last change.
      const followed = agentNamed(this.bookmarks.get({ path })?.agent ?? "");
      if (followed) return changedSince(path, 0).map((found) => ({ ...found, agent: followed, firstWatchedAt }));
      const since = Math.min(this.since, firstWatchedAt);
      const agent = this.#identify(path, expected, since);
      return agent ? sessionsAt(agent, path, since).map((found) => ({ ...found, agent, firstWatchedAt })) : [];
    } catch (error) {
      this.onError(path, error as Error);
      return [];
    }
  }

  #identify(path: string, expected: Agent | undefined, since: number): Agent | undefined {
    const known = this.#owners.get(path);
    if (known && "name" in known) return known;
    const agents = expected ? [expected] : AGENTS;
    if (!agents.some((agent) => isFileOf(agent, path)) && (expected || !JSON_LINES.test(path))) return undefined;
    const modifiedAt = statIfThere(path)?.mtimeMs;
    const isDatabase = agents.some((agent) => agent.sessions.sessionsIn && isFileOf(agent, path));
    if (!modifiedAt || modifiedAt === known?.unknownAt || (modifiedAt < since && !isDatabase)) return undefined;

    const agent = agents.find((each) => holdsSessionOf(each, path));
    if (!agent && Date.now() - modifiedAt < NEW_FILE_MS) return undefined;
    this.#owners.set(path, agent ?? { unknownAt: modifiedAt });
    if (!agent) this.onError(path, new Error("It is in no agent's session format"));
    return agent;
  }
}

/** Well within the least that Linux allows a user, whose editor needs some too. */
const MAX_FOLDERS = 2_000;

/** What the system says has changed in some folders. It may miss things, or say nothing at all on a shared disk. */
export class Hints<Context> {
  readonly #watchers = new Map<string, FSWatcher | undefined>();
  readonly #changed = new Map<string, Context>();

  has(folder: string): boolean {
    return this.#watchers.has(folder);
  }

  /** `context` comes back with each path that changes directly inside `folder`. */
  listen(folder: string, context: Context): void {
    if (this.has(folder)) return;
    this.#watchers.set(folder, undefined);
    if (this.#watchers.size > MAX_FOLDERS) return;
    try {
      const watcher = watch(folder, { persistent: false }, (event, name) => {
        if (!name) return;
        // A folder that is deleted and made again needs a new watcher.
        if (event === "rename") this.#forget(join(folder, name));
        this.#changed.set(join(folder, name), context);
      });
      this.#watchers.set(folder, watcher);
      watcher.on("error", () => this.#forget(folder));
    } catch {
      // The next look through all folders finds what this would have told.
    }
  }

  take(): [path: string, context: Context][] {
    const changed = [...this.#changed];
    this.#changed.clear();
    return changed;
  }

  #forget(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }
}
