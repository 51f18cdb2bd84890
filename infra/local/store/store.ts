import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Logger } from "../../../lib/platform/logger.ts";
import { COMMIT_PREFIX, readCommit } from "../../../lib/store/log/commit.ts";
import type { SessionContent } from "../../../lib/store/log/session-log.ts";
import type { ItemKey } from "../../../lib/store/table/schema.ts";
import { Items, keyOf, type StoredItem } from "./items.ts";
import { Reserve } from "./reserve.ts";
import { isCorrupt, isOutOfRoom, isSqliteError, SqliteFile } from "./sqlite.ts";

export const DATABASE = "runfeed.db";
/** An empty file that is there while the database is open, and so says that its write-ahead log must be there too. */
export const OPEN_MARK = "running";

const MAX_GROUP_TURNS = 4;
const TIDY_EVERY_MS = 1_000;
const PAGES_FREED_AT_ONCE = 256;
const CACHE_KIB = 32 * 1024;

const DAMAGED = "The data file is damaged. Stop the service, and run `runfeed serve --repair`.";
const REMOVED = "The data folder has been removed.";
const refusalOf = (cause: string): string => `The disk takes no more writes: ${cause}.`;

export interface StoreOptions {
  /** False only for data that need not outlive a power cut or a full disk, such as a test's. */
  syncsWrites?: boolean;
  logger?: Pick<Logger, "warn">;
  /** Called when commits have been erased. */
  onErased?(): void;
}

interface Write {
  change(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/**
 * The table on disk. A write is synced before it resolves, and writes that come together share one transaction.
 * When the disk is full it refuses new events, and spends its reserve on erasures.
 */
export class Store {
  /** For reading. Write through `write`. */
  readonly items: Items;
  readonly isNew: boolean;

  private readonly path: string;
  private readonly file: SqliteFile;
  private readonly reserve: Reserve | undefined;
  private readonly tidying: NodeJS.Timeout;
  private readonly reported = new Set<string>();
  private readonly waiting: Write[] = [];
  /** Why events are refused just now, in words that name no path. */
  private fault: string | undefined;
  /** The write-ahead log may hold old versions of items. After a kill, it does at the start. */
  private isDirty = true;
  /** An erasure has written, or tried to, since the last checkpoint. */
  private isErasing = false;

  constructor(
    private readonly folder: string,
    private readonly options: StoreOptions = {},
  ) {
    const { syncsWrites = true } = options;
    this.path = join(folder, DATABASE);
    this.reserve = syncsWrites ? new Reserve(join(folder, "reserve")) : undefined;
    this.file = this.withReserve(() => new SqliteFile(this.path));
    this.items = new Items(this.file, (key) => this.report("A stored item is damaged", { ...key }));
    try {
      this.file.exec(`
        PRAGMA file.synchronous = ${syncsWrites ? "FULL" : "OFF"};
        PRAGMA file.cache_size = -${CACHE_KIB};`);
      this.isNew = this.items.create();
      this.withReserve(() => this.file.pragma("journal_mode = WAL") && this.file.pragma("user_version"));
      this.withReserve(() => writeFileSync(join(folder, OPEN_MARK), ""));
    } catch (error) {
      this.closeFile();
      throw error;
    }
    if (this.reserve?.refill() === false) this.setFault(refusalOf("it is full"));
    this.tidying = setInterval(() => this.tidy(), TIDY_EVERY_MS).unref();
  }

  /**
   * Runs `change` in the next transaction. It may run more than once. If it throws an error of its own, that must be
   * before it has changed anything.
   */
  write<T>(change: () => T): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (this.waiting.push({ change, resolve, reject }) === 1) void this.commitSoon();
    });
  }

  /** Only from within `write`. */
  put(item: StoredItem): void {
    if (isSessionCommit(item)) {
      // Finding a seal takes decompressing the commit, so that is done only when the disk is full.
      if (!item.body || (this.fault && isSeal(item))) this.isErasing = true;
      else if (this.fault && !this.items.get(keyOf(item))) throw new Error(this.fault);
    }
    this.items.put(item);
  }

  /** Only from within `write`. */
  delete(key: ItemKey): void {
    this.items.delete(key);
  }

  /** Why events are refused just now, if they are. */
  check(): string | undefined {
    if (!existsSync(this.path)) this.setFault(REMOVED);
    return this.fault;
  }

  /** What a caller may be told about an error from a read or a write. */
  explain(error: Error): string {
    if (!isCorrupt(error)) return isSqliteError(error) ? (this.fault ?? error.message) : error.message;
    this.report(DAMAGED, { error });
    return DAMAGED;
  }

  close(): void {
    clearInterval(this.tidying);
    this.commit();
    this.tidy();
    this.closeFile();
  }

  /** Closing removes the write-ahead log, so the mark goes first. */
  private closeFile(): void {
    rmSync(join(this.folder, OPEN_MARK), { force: true });
    this.file.close();
  }

  /** Waits while more writes keep arriving, since a transaction costs about as much as several writes in it. */
  private async commitSoon(): Promise<void> {
    for (let turns = 0, seen = 0; turns < MAX_GROUP_TURNS && this.waiting.length > seen; turns++) {
      seen = this.waiting.length;
      await nextTurn();
      await nextTurn();
    }
    this.commit();
  }

  private commit(): void {
    const group = this.waiting.splice(0);
    if (!group.length) return;
    try {
      if (this.check() === REMOVED) throw new Error(REMOVED);
      const replies = this.withRoom(() => this.file.transaction(() => group.map(attempt)));
      this.isDirty = true;
      if (this.isErasing) this.tidy();
      for (const reply of replies) reply();
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  /** Empties the write-ahead log, gives freed pages back to the disk, and notices when there is room again. */
  private tidy(): void {
    try {
      if (this.isDirty) {
        // It cannot finish while a backup is reading, so the next turn tries again.
        const isBlocked = this.withRoom(() => this.file.pragma("wal_checkpoint(TRUNCATE)"));
        if (isBlocked) return;
        if (this.isErasing) this.options.onErased?.();
        this.isErasing = false;
        this.isDirty = Boolean(this.file.pragma("freelist_count"));
        if (this.isDirty) this.file.pragma(`incremental_vacuum(${PAGES_FREED_AT_ONCE})`);
      }
      if (this.fault && existsSync(this.path) && (this.reserve?.refill() ?? true)) this.setFault(undefined);
    } catch (error) {
      if (!isOutOfRoom(error)) this.report("Could not tidy the data file", { error: this.explain(error as Error) });
    }
  }

  /** When the disk is found full, tries once more without new events, and then with the reserve if it is erasing. */
  private withRoom<T>(work: () => T): T {
    for (;;) {
      try {
        return work();
      } catch (error) {
        if (!isOutOfRoom(error)) throw error;
        if (!this.fault) this.setFault(refusalOf((error as Error).message));
        else if (!(this.isErasing && this.reserve?.release())) throw error;
      }
    }
  }

  private withReserve<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      if (!isCorrupt(error) && this.reserve?.release()) return work();
      throw error;
    }
  }

  private setFault(fault: string | undefined): void {
    if (fault === this.fault) return;
    this.fault = fault;
    const message = fault ? `${fault} New events are refused, and reads go on` : "The disk takes writes again";
    this.options.logger?.warn(message, { folder: this.folder });
  }

  /** Once, since each read would say it again. */
  private report(message: string, fields: Parameters<Logger["warn"]>[1]): void {
    const id = message + JSON.stringify(fields);
    if (!this.reported.has(id)) this.options.logger?.warn(message, fields);
    this.reported.add(id);
  }
}

/** Returns what to tell the writer once the transaction is on disk. An error from SQLite fails the whole group. */
function attempt({ change, resolve, reject }: Write): () => void {
  try {
    const result = change();
    return () => resolve(result);
  } catch (error) {
    if (isSqliteError(error)) throw error;
    return () => reject(error);
  }
}

const isSessionCommit = ({ pk, sk }: StoredItem): boolean =>
  Boolean(pk?.S?.startsWith("session#") && sk?.S?.startsWith(COMMIT_PREFIX));

function isSeal(item: StoredItem): boolean {
  const body = Buffer.from(item.body?.B ?? "", "base64");
  return Boolean(readCommit<SessionContent>({ ...keyOf(item), last: 0, body })?.content.state.erased);
}
