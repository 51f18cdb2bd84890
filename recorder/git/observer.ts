import { rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_BRANCH_CHARS } from "../../lib/contract/change-limits.ts";
import type { ChangedFile, StatedChanges } from "../../lib/contract/changes.ts";
import { duration } from "../../lib/contract/words.ts";
import { homePath } from "../home.ts";
import { ownCommits, readReflog, reflogPath } from "./commits.ts";
import { TreeVisit } from "./overlaps.ts";
import type { Receipts } from "./receipts.ts";
import { branchOf, findRepository, headOf } from "./repository.ts";
import { readIfFile } from "./shadow.ts";
import { type FileChange, isTouchedSince, Snapshot } from "./snapshot.ts";

/** How long each of the two looks at a tree may take. */
export const LOOK_TIMEOUT_MS = 10_000;
/** How long a wrapper holds its command back for the first look. */
const START_WAIT_MS = 1_250;
/** An agent's own hooks, such as a formatter, can run just after the end that its file records. */
const END_SLACK_MS = 1_000;

export interface ObserverOptions {
  /** The folder that the run works in. */
  cwd: string;
  /** Names the session. Its runs never overlap each other. */
  session: string;
  /** When the run began. A wrapper leaves it out, and calls `beforeStart`. */
  startedAt?: number;
  /** Default: the user's runfeed folder. */
  home?: string;
  timeoutMs?: number;
}

/** What a run did to its working tree, uncut. It can be read until the observer is closed. */
export interface TreeDiff {
  /** The run's folder. Like every path here, it is from the top of the tree. */
  folder: string;
  /** Those in submodules too. */
  files: Omit<FileChange, "before" | "inner">[];
  /** The ignored files that changed during the run. */
  ignored(): Promise<string[]>;
  /** A file's text at the start, and now. Empty where there is no such file. */
  before(path: string): Promise<string>;
  after(path: string): Promise<string>;
}

export type Observation =
  | { changes: StatedChanges; diff: TreeDiff }
  | {
      changes: StatedChanges | undefined;
      /** Why the tree was not compared, as a clause. */
      unseen: string;
    };

interface Start {
  snapshot: Snapshot;
  reflog: Set<string>;
}

interface Unseen {
  unseen: string;
  /** The calls are all that there is to go by, as on an import. Not so when git failed or took too long. */
  useReceipts: boolean;
}

const NO_REPOSITORY: Unseen = { unseen: "git shows no working tree in the run's folder", useReceipts: true };
const LATE_START: Unseen = { unseen: "files changed before the first look at the tree was done", useReceipts: true };
const LATE_END: Unseen = { unseen: "files changed between the run's end and the last look", useReceipts: true };

const withInner = (files: FileChange[]): FileChange[] =>
  files.flatMap((file) => [file, ...withInner(file.inner ?? [])]);

const stated = ({ path, status, from, added, removed }: FileChange): ChangedFile => ({
  path,
  status,
  ...(from && { from }),
  added,
  removed,
});

/**
 * Compares a working tree at a run's start and end. It begins its first look when it is made, and never throws.
 * A look that comes after the moment it stands for is used only if nothing that it holds has changed since.
 */
export class TreeObserver {
  readonly madeAt = Date.now();
  readonly #closed = new AbortController();
  readonly #start: Promise<Start | Unseen>;
  /** From when the run may have been changing files. */
  #runningSince: number | undefined;
  #visit: TreeVisit | undefined;
  #top: string | undefined;
  #observation: Promise<Observation> | undefined;

  constructor(private readonly options: ObserverOptions) {
    this.#runningSince = options.startedAt;
    this.#start = this.#bounded((signal) => this.#lookFirst(signal));
  }

  /** Resolves when the first look is done, or has taken too long to wait for. Start the command then. */
  async beforeStart(waitMs = START_WAIT_MS): Promise<void> {
    await Promise.race([this.#start, sleep(waitMs, undefined, { ref: false })]);
    this.#runningSince ??= Date.now();
  }

  /** The top of the working tree, if the folder is in one. */
  async top(): Promise<string | undefined> {
    await this.#start;
    return this.#top;
  }

  /** Compares the tree with the first look. Pass `endedAt` if the run ended earlier than now. */
  end(receipts: Receipts, endedAt?: number): Promise<Observation> {
    this.#observation = Promise.resolve(this.#observation).then(() => this.#observe(receipts, endedAt));
    return this.#observation;
  }

  /** Stops any look, and removes the snapshot. */
  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([this.#start, this.#observation]);
    if (!this.#visit) return;
    try {
      await rm(this.#visit.scratch, { recursive: true, force: true, maxRetries: 3 });
      if (!this.#observation) this.#visit.end(Date.now());
    } catch {
      // A later visit removes what is left.
    }
  }

  #signal(): AbortSignal {
    return AbortSignal.timeout(this.options.timeoutMs ?? LOOK_TIMEOUT_MS);
  }

  async #bounded<T>(look: (signal: AbortSignal) => Promise<T>): Promise<T | Unseen> {
    const timeout = this.#signal();
    try {
      return await look(AbortSignal.any([timeout, this.#closed.signal]));
    } catch (error) {
      const limit = duration(this.options.timeoutMs ?? LOOK_TIMEOUT_MS);
      const unseen = timeout.aborted ? `a look at the tree took over ${limit}` : (error as Error).message;
      return { unseen, useReceipts: false };
    }
  }

  async #lookFirst(signal: AbortSignal): Promise<Start | Unseen> {
    const { cwd, session, startedAt = this.madeAt, home = homePath() } = this.options;
    const repository = await findRepository(cwd, signal);
    if (!repository) return NO_REPOSITORY;
    this.#top = repository.top;
    this.#visit = new TreeVisit(join(home, "trees"), { top: repository.top, session, startedAt });
    // In this order, a commit during the look shows either as a moved HEAD or as files that differ from `head`.
    const head = await headOf(repository, signal);
    const reflog = new Set(await readReflog(repository));
    const headMovedAt = (await stat(reflogPath(repository)).catch(() => undefined))?.mtimeMs ?? 0;
    const snapshot = await Snapshot.take(repository, head, { scratch: this.#visit.scratch, excluded: home, signal });

    const since = this.#runningSince;
    if (since === undefined) return { snapshot, reflog };
    const isLate = Math.floor(headMovedAt) > since || (await snapshot.hasEditsSince(since, signal));
    return isLate ? LATE_START : { snapshot, reflog };
  }

  async #observe(receipts: Receipts, endedAt: number | undefined): Promise<Observation> {
    const now = Date.now();
    const start = await this.#start;
    const seen = await this.#bounded(async (signal) => {
      const overlaps = this.#visit?.end(Math.min(endedAt ?? now, now)) || undefined;
      if ("unseen" in start) return start;
      const { shadow, head } = start.snapshot;
      const { repository } = shadow;
      const startedAt = this.#runningSince ?? this.madeAt;
      const steps = (await readReflog(repository)).filter((line) => !start.reflog.has(line));
      const [files, commits, branch] = await Promise.all([
        start.snapshot.compare(signal),
        ownCommits(shadow, { steps, printed: receipts.commits, startedAt }, signal),
        branchOf(repository, signal),
      ]);
      const paths = files.map(({ path }) => path);
      if (endedAt !== undefined && isTouchedSince(repository.top, paths, endedAt + END_SLACK_MS)) return LATE_END;

      const changes: StatedChanges = {
        source: "git",
        base: head,
        branch: branch?.slice(0, MAX_BRANCH_CHARS),
        files: files.map(stated),
        commits,
        pullRequests: receipts.pullRequests,
        overlaps,
      };
      return { changes, diff: this.#diffOf(start.snapshot, withInner(files), startedAt) };
    });
    if ("diff" in seen) return seen;
    return { unseen: seen.unseen, changes: seen.useReceipts ? receipts.changes : undefined };
  }

  #diffOf(snapshot: Snapshot, files: FileChange[], startedAt: number): TreeDiff {
    const { top, prefix } = snapshot.shadow.repository;
    const byEarlierPath = new Map(files.map((file) => [file.from ?? file.path, file]));
    const renamedTo = new Set(files.filter(({ from }) => from).map(({ path }) => path));
    const after = async (path: string): Promise<string> => (await readIfFile(join(top, path))).toString();
    return {
      folder: prefix,
      files,
      ignored: () => snapshot.ignoredSince(startedAt, this.#signal()),
      before: async (path) =>
        byEarlierPath.get(path)?.before(this.#signal()) ?? (renamedTo.has(path) ? "" : after(path)),
      after,
    };
  }
}
