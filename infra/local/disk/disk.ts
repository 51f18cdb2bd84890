import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { ClassicLevel } from "classic-level";
import type { Logger } from "../../../lib/platform/logger.ts";
import { COMMIT_PREFIX } from "../../../lib/store/log/commit.ts";
import { damageIn, journalsIn, sizeOf, tablesInUse } from "./files.ts";
import { mendFiles } from "./mend.ts";
import { isCorruption, type Range, readRange } from "./read-range.ts";
import { decodeValue, encodeValue, keyOf, standInFor } from "./values.ts";

export type { Range };

const RECOVER_EVERY_MS = 500;
const SPARE_BYTES = 256 * 1024;
const DAMAGED = "A data file is damaged. Stop the service, and run `runfeed serve --repair`.";

export interface DiskOptions {
  /** False only for data that need not outlive a power cut, such as a test's. */
  syncsWrites?: boolean;
  logger?: Pick<Logger, "warn">;
}

type Operation = { type: "put"; key: string; value: string } | { type: "del"; key: string };

/** JSON values in LevelDB. A write is on the disk before it resolves, and reads outlast a disk that takes no more. */
export class Disk {
  /** Why writes are refused just now, in words that name no path. */
  fault?: string;
  /** Writes were lost from a journal, perhaps with index rows that other items share. */
  wasMended = false;

  private readonly db: ClassicLevel;
  private readonly closing = new AbortController();
  private readonly reported = new Set<string>();
  private group?: { operations: Operation[]; written: Promise<void> };
  private lastGroup: Promise<unknown> = Promise.resolve();
  private reopening?: Promise<unknown>;
  private recovering?: Promise<void>;

  private constructor(
    private readonly path: string,
    private readonly options: DiskOptions,
  ) {
    this.db = new ClassicLevel(path);
  }

  static async open(path: string, options: DiskOptions = {}): Promise<Disk> {
    const { restored, copies, standIns, holed, unreadable } = mendFiles(path, tablesInUse(path));
    if (unreadable.length) {
      const advice =
        "Restore the data folder from a backup. Failing that, run `runfeed serve --repair` to keep the rest.";
      throw new Error(`Nothing can be read of ${unreadable.join(", ")}. ${advice}`);
    }
    const disk = new Disk(path, options);
    await disk.db.open().catch((error: Error) => {
      throw new Error(`Cannot open ${path}: ${((error.cause as Error) ?? error).message}`);
    });
    for (const [key, standIn] of standIns) if (!(await disk.db.has(key))) await disk.write(key, standIn);
    for (const file of restored)
      disk.report("A flipped bit was put right, and nothing is lost. Check the disk", { file });
    for (const file of holed) disk.report(DAMAGED, { file });
    for (const copy of copies) disk.report("Some recent writes are damaged and were left out", { copy });
    disk.wasMended = copies.length > 0;
    return disk;
  }

  async get(key: string): Promise<object | undefined> {
    if (this.reopening) await this.reopening;
    try {
      const text = this.db.getSync(key);
      return text === undefined ? undefined : this.decode(key, text);
    } catch (error) {
      if (!isCorruption(error)) throw error;
      this.report(DAMAGED, { error: error as Error });
      // Nothing may be written where a commit may be.
      if (keyOf(key)?.sk.startsWith(COMMIT_PREFIX)) throw new Error(DAMAGED);
      return standInFor(key, "");
    }
  }

  async *values(range: Range): AsyncGenerator<object> {
    if (this.reopening) await this.reopening;
    let left = range.limit ?? -1;
    const onDamage = (error: Error) => this.report(DAMAGED, { error });
    for await (const entries of readRange(this.db, range, onDamage)) {
      for (const [key, text] of entries) {
        const value = this.decode(key, text);
        if (!value) continue;
        yield value;
        if (--left === 0) return;
      }
    }
  }

  /** Deletes the key if there is no value. Writes that come while the disk is busy go together, with one sync. */
  write(key: string, value: object | undefined): Promise<void> {
    if (!this.group) {
      const operations: Operation[] = [];
      const written = Promise.all([this.lastGroup, nextTurn()]).then(() => this.commit(operations));
      this.group = { operations, written };
      this.lastGroup = written.catch(() => {});
    }
    this.group.operations.push(value ? { type: "put", key, value: encodeValue(value) } : { type: "del", key });
    return this.group.written;
  }

  /** Notices, as a write would, that the files have been removed from under it. */
  check(): string | undefined {
    if (!this.fault && !existsSync(join(this.path, "CURRENT"))) this.stopWriting("The data folder has been removed.");
    return this.fault;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.lastGroup;
    await this.recovering;
    await this.db.close();
  }

  private async commit(operations: Operation[]): Promise<void> {
    this.group = undefined;
    if (!this.check()) {
      const sync = this.options.syncsWrites ?? true;
      await this.db.batch(operations, { sync }).catch((error: Error) => this.stopWriting(faultOf(error)));
    }
    if (this.fault) throw new Error(this.fault);
  }

  /** A failed write leaves half a record in the journal. Any written after it would be lost at the next start. */
  private stopWriting(fault: string): void {
    this.fault = fault;
    if (this.closing.signal.aborted) return;
    this.options.logger?.warn(`${fault} Writes are refused, and reads go on`, { folder: this.path });
    this.recovering = this.recover();
  }

  private async recover(): Promise<void> {
    // Opening it again would not mend a damaged file.
    while (this.fault && this.fault !== DAMAGED) {
      if (await sleep(RECOVER_EVERY_MS, false, { signal: this.closing.signal }).catch(() => true)) return;
      await this.reopen().catch(() => {});
    }
  }

  /** Opening writes the journals out, and if that failed nothing could be read. So the room is tried first. */
  private async reopen(): Promise<void> {
    if (damageIn(this.path)) return;
    const bytes = journalsIn(this.path).reduce((sum, name) => sum + (sizeOf(join(this.path, name)) ?? 0), SPARE_BYTES);
    const probe = join(this.path, "room");
    await writeFile(probe, Buffer.alloc(bytes), { flush: true }).finally(() => rm(probe, { force: true }));

    const reopened = this.db.close().then(() => this.db.open({ createIfMissing: false }));
    this.reopening = reopened.catch(() => {});
    await reopened;
    this.fault = this.reopening = undefined;
    this.options.logger?.warn("The disk takes writes again", { folder: this.path });
  }

  private decode(key: string, text: string): object | undefined {
    const value = decodeValue(key, text);
    if (!value) this.report("A stored item is damaged", keyOf(key) ?? { key });
    return value ?? standInFor(key, text);
  }

  /** Once, since each read would say it again. */
  private report(message: string, fields: Parameters<Logger["warn"]>[1]): void {
    const id = message + JSON.stringify(fields);
    if (!this.reported.has(id)) this.options.logger?.warn(message, fields);
    this.reported.add(id);
  }
}

function faultOf(error: Error): string {
  if (isCorruption(error)) return DAMAGED;
  return `The disk takes no more writes: ${error.message.split(": ").at(-1)}.`;
}
