import { existsSync, lstatSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import type { ChangedFile } from "../../lib/contract/changes.ts";
import { configOf, decode, encode, findRepository, headOf, type Repository, records } from "./repository.ts";
import { Shadow } from "./shadow.ts";

/** The shadow's indexes: the repository's at the start and at the end, and two that hold only the dirty paths. */
const START = "start";
const END = "end";
const DIRTY = "dirty";
const COMPARED = "compared";

const SUBMODULE_MODE = "160000";
const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed" };

export interface FileChange extends ChangedFile {
  /** It was there at the start, and git did not track it. */
  wasUntracked?: boolean;
  /** For a submodule, the files that changed in it. Their paths are from the same top as this one's. */
  inner?: FileChange[];
  /** Its text at the start. */
  before(signal: AbortSignal): Promise<string>;
}

interface Entry {
  mode: string;
  id: string;
  path: string;
}

/** What differs from the index of the start. */
interface Dirt {
  modified: Entry[];
  untracked: string[];
}

export interface SnapshotOptions {
  /** An empty folder for the snapshot's own use. */
  scratch: string;
  /** A folder to leave out, should it lie in the tree. */
  excluded: string;
  signal: AbortSignal;
}

const terminated = (lines: Iterable<string>): string => [...lines].map((line) => `${line}\0`).join("");
const pathsIn = ({ modified, untracked }: Dirt): string[] => [...modified.map(({ path }) => path), ...untracked];

const isLink = (path: string): boolean => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ?? false;

/** When a file last changed, or for one that is gone, its nearest folder. Unlike a modification time, it cannot be set. */
function changedAt(path: string): number {
  try {
    return lstatSync(path).ctimeMs;
  } catch {
    return changedAt(dirname(path));
  }
}

export const isTouchedSince = (top: string, paths: readonly string[], time: number): boolean =>
  paths.some((path) => Math.floor(changedAt(join(top, path))) > time);

/**
 * A working tree as it was at one moment: a copy of the index, and the content of each file that differed from it.
 * Only files that differ are ever read, and what a run does to the real index cannot hide an edit.
 */
export class Snapshot {
  #dirt: Dirt = { modified: [], untracked: [] };
  readonly #submodules = new Map<string, Snapshot>();

  private constructor(
    readonly shadow: Shadow,
    readonly head: string | null,
    private readonly excluded: string,
  ) {}

  static async take(repository: Repository, head: string | null, options: SnapshotOptions): Promise<Snapshot> {
    const { scratch, excluded, signal } = options;
    const shadow = await Shadow.create(repository, scratch, signal);
    const snapshot = new Snapshot(shadow, head, encode(`${relative(repository.top, excluded).replaceAll(sep, "/")}/`));
    await shadow.copyIndex(START);
    const dirt = await snapshot.#findDirt(signal);
    await snapshot.#putEntries(DIRTY, dirt.modified, signal);
    await snapshot.#putFiles(DIRTY, pathsIn(dirt), signal);
    snapshot.#dirt = dirt;
    await snapshot.#takeSubmodules(options);
    return snapshot;
  }

  /** Whether the snapshot may hold an edit that was made after `time`. */
  async hasEditsSince(time: number, signal: AbortSignal): Promise<boolean> {
    const { shadow, head } = this;
    const staged = head ? ["diff-index", "--cached", "--name-only", "-z", head] : ["ls-files", "-z"];
    const paths = [...pathsIn(this.#dirt), ...records(await shadow.read(staged, { signal, index: START }))];
    if (isTouchedSince(shadow.repository.top, paths.map(decode), time)) return true;
    for (const submodule of this.#submodules.values()) if (await submodule.hasEditsSince(time, signal)) return true;
    return false;
  }

  /** How the working tree differs now. */
  async compare(signal: AbortSignal): Promise<FileChange[]> {
    const { shadow } = this;
    const [dirt, newlyTracked] = await Promise.all([this.#findDirt(signal), this.#newlyTracked(signal)]);
    const wasDirty = new Set(pathsIn(this.#dirt));
    await rm(join(shadow.folder, COMPARED), { force: true });
    if (wasDirty.size > 0) await copyFile(join(shadow.folder, DIRTY), join(shadow.folder, COMPARED));
    const wasClean = dirt.modified.filter(({ path }) => !wasDirty.has(path));
    const writeTree = async (): Promise<string> =>
      (await shadow.write(["write-tree", "--missing-ok"], { signal, index: COMPARED })).trim();

    await this.#putEntries(COMPARED, wasClean, signal);
    const before = await writeTree();
    await this.#putFiles(COMPARED, [...wasDirty, ...pathsIn(dirt), ...newlyTracked], signal);
    const diff = ["diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat", before, await writeTree()];
    const files = this.#parseDiff(records(await shadow.read(diff, { signal })));

    for (const [path, submodule] of this.#submodules) {
      const file = files.find((each) => each.path === path);
      if (file && file.status !== "modified") continue;
      const inner = (await submodule.compare(signal)).map((each) => under(path, each));
      // git gives no lines for a submodule whose commit has not moved.
      if (file) file.inner = inner;
      else if (inner.length)
        files.push({ path, status: "modified", added: 0, removed: 0, inner, before: async () => "" });
    }
    return files;
  }

  /** The ignored files that changed after `time`. It does not look inside a folder that is ignored whole. */
  async ignoredSince(time: number, signal: AbortSignal): Promise<string[]> {
    const args = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    const paths = records(await this.shadow.read(args, { signal, index: START })).map(decode);
    return paths.filter((path) => !path.endsWith("/") && isTouchedSince(this.shadow.repository.top, [path], time));
  }

  /** `git add` and `git status` would be shorter, but they run git in each submodule, under that one's own config. */
  async #findDirt(signal: AbortSignal): Promise<Dirt> {
    const list = async (...args: string[]): Promise<string[]> =>
      records(await this.shadow.read(["ls-files", "-z", ...args], { signal, index: START }));
    const [modified, others] = await Promise.all([
      list("--modified", "--stage"),
      list("--others", "--exclude-standard"),
    ]);
    return {
      modified: modified.map((line) => {
        const [mode = "", id = ""] = line.split(" ", 2);
        return { mode, id, path: line.slice(line.indexOf("\t") + 1) };
      }),
      // A name that ends in a slash is another repository, which this one does not track.
      untracked: others.filter((path) => !path.endsWith("/") && !path.startsWith(this.excluded)),
    };
  }

  /** A new submodule, or an ignored file that was added by force, shows only in the index. */
  async #newlyTracked(signal: AbortSignal): Promise<string[]> {
    await this.shadow.copyIndex(END);
    const list = (index: string): Promise<string> => this.shadow.read(["ls-files", "-z"], { signal, index });
    const [start, end] = await Promise.all([list(START), list(END)]);
    if (start === end) return [];
    const known = new Set(records(start));
    return records(end).filter((path) => !known.has(path) && !path.startsWith(this.excluded));
  }

  async #putEntries(index: string, entries: Entry[], signal: AbortSignal): Promise<void> {
    if (entries.length === 0) return;
    const { shadow } = this;
    // git reads a file's earlier content to decide whether to convert its line endings.
    const blobs = entries.flatMap(({ mode, id }) => (mode === SUBMODULE_MODE ? [] : `${id}\n`)).join("");
    const pack = ["pack-objects", "--quiet", "--window=0", join(shadow.folder, "objects", "pack", "pack")];
    await shadow.read(pack, { signal, input: blobs });
    const input = terminated(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
    await shadow.write(["update-index", "-z", "--index-info"], { signal, index, input });
  }

  async #putFiles(index: string, paths: string[], signal: AbortSignal): Promise<void> {
    if (paths.length === 0) return;
    const all = new Set(paths);
    // git refuses a path that lies beyond a link. The link replaces whatever was in the folder of that name.
    const isBeyondLink = (path: string): boolean => {
      const parent = posix.dirname(path);
      if (parent === ".") return false;
      return (all.has(parent) && isLink(join(this.shadow.repository.top, decode(parent)))) || isBeyondLink(parent);
    };
    const input = terminated([...all].filter((path) => !isBeyondLink(path)).sort());
    await this.shadow.write(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
      signal,
      index,
      input,
    });
  }

  async #takeSubmodules(options: SnapshotOptions): Promise<void> {
    const { repository, folder } = this.shadow;
    if (!existsSync(join(repository.top, ".gitmodules"))) return;
    for (const [name, path] of await configOf(repository, options.signal, ".gitmodules")) {
      if (!/^submodule\..*\.path$/.test(name)) continue;
      const top = join(repository.top, path);
      const inner = top.startsWith(repository.top + sep) ? await findRepository(top, options.signal) : undefined;
      if (inner?.top !== top) continue;
      const scratch = join(folder, `submodule-${this.#submodules.size}`);
      this.#submodules.set(
        path,
        await Snapshot.take(inner, await headOf(inner, options.signal), { ...options, scratch }),
      );
    }
  }

  /** `fields` has a raw record for each file, and then the counts of each in the same order. */
  #parseDiff(fields: string[]): FileChange[] {
    const untracked = new Set(this.#dirt.untracked);
    const files: FileChange[] = [];
    let at = 0;
    const next = (): string => fields[at++] ?? "";
    while (fields[at]?.startsWith(":")) {
      const [mode, , id = "", , letters = ""] = next().slice(1).split(" ");
      const status = STATUSES[letters.charAt(0)] ?? "modified";
      const from = status === "renamed" ? next() : undefined;
      const path = next();
      const hadText = status !== "added" && mode !== SUBMODULE_MODE;
      files.push({
        path: decode(path),
        status,
        ...(from && { from: decode(from) }),
        added: null,
        removed: null,
        wasUntracked: untracked.has(from ?? path),
        before: async (signal) => (hadText ? decode(await this.shadow.read(["cat-file", "blob", id], { signal })) : ""),
      });
    }
    for (const file of files) {
      const [added, removed] = next().split("\t");
      if (added !== "-") Object.assign(file, { added: Number(added), removed: Number(removed) });
      if (file.from) at += 2;
    }
    return files;
  }
}

const under = (folder: string, file: FileChange): FileChange => ({
  ...file,
  path: `${folder}/${file.path}`,
  ...(file.from && { from: `${folder}/${file.from}` }),
  inner: file.inner?.map((each) => under(folder, each)),
});
