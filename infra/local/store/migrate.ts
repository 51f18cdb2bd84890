import { constants, existsSync, readdirSync, readFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import type { ClassicLevel } from "classic-level";
import { parseJson } from "../../../lib/capture/json.ts";
import { keyIn } from "./dynalite-keys.ts";
import { keyOf, type StoredItem, standInFor } from "./items.ts";

/** The table's description, an item, or a row of an index. Only the items are carried over. */
const KEY = /^(table~runfeed|item-runfeed~[0-9a-f]{6}(\/[0-9a-f]+){2}\/|index-global~runfeed~\w+~[0-9a-f/]+)$/;
const ITEMS_A_READ = 1_000;
const BYTES_A_READ = 4 * 1024 * 1024;

/** LevelDB's errors that are about its files, and not about the disk. */
const DAMAGE = /Corruption|Invalid argument|No such file/;

/** A value ends in its CRC-32, spelt in JSON's four kinds of white space. Those of release 0.1.0 have none. */
const DIGITS = " \t\n\r";
const SUM_CHARS = 16;
const ATTRIBUTE_TYPES = new Set(["S", "N", "B", "BOOL", "NULL", "M", "L", "SS", "NS", "BS"]);

export interface MigrationOptions {
  /** Reads more slowly, so that damage costs as little as it can. */
  repair?: boolean;
  /** Reading goes on with what is left, unless this throws. */
  onDamage(what: string): void;
  onProgress(percent: number): void;
}

/** Whether a LevelDB was ever made here. */
export const hasLevelDb = (path: string): boolean =>
  existsSync(path) && readdirSync(path).some((name) => /^(CURRENT|MANIFEST-\d+|\d+\.(log|ldb))$/.test(name));

/**
 * The items of a table that an earlier release kept in LevelDB, some at a time. LevelDB rewrites the files that it
 * opens and deletes those that it does not expect, so it is given a copy.
 */
export async function* readLevelDb(path: string, options: MigrationOptions): AsyncGenerator<StoredItem[]> {
  const { ClassicLevel } = await import("classic-level");
  const copy = `${path}.scratch`;
  let db: ClassicLevel | undefined;

  async function openCopy({ rebuildsFileList = false } = {}): Promise<ClassicLevel> {
    await db?.close();
    await rm(copy, { recursive: true, force: true });
    await cp(path, copy, { recursive: true, mode: constants.COPYFILE_FICLONE });
    if (rebuildsFileList) await ClassicLevel.repair(copy);
    db = new ClassicLevel(copy, { createIfMissing: false });
    await db.open();
    const loss = lossIn(readFileSync(join(copy, "LOG"), "utf8"));
    if (loss && !rebuildsFileList) throw new Error(`Corruption: ${loss}`);
    return db;
  }

  function report(thrown: unknown): void {
    const error = ((thrown as Error).cause ?? thrown) as Error;
    if (!DAMAGE.test(error.message)) throw error;
    options.onDamage(error.message.replaceAll(copy, path));
  }

  try {
    const opened = await openCopy().catch((error) => {
      report(error);
      return openCopy({ rebuildsFileList: true });
    });
    try {
      yield* itemsIn(opened, options);
    } catch (error) {
      report(error);
    }
  } finally {
    await db?.close();
    await rm(copy, { recursive: true, force: true });
  }
}

/** LevelDB opens a table that has lost writes, and says so only in its log. */
function lossIn(log: string): string | undefined {
  const [opening = ""] = log.split(/Compacting|Moved/);
  const numbers = (pattern: RegExp): number[] => [...opening.matchAll(pattern)].map(([, number]) => Number(number));
  const journals = numbers(/Recovering log #(\d+)/g);
  // A kill can leave a half-written table file that is not listed, but that one is newer than the journal.
  const unlisted = numbers(/Delete type=2 #(\d+)/g).filter((table) => table < Math.min(...journals));
  if (unlisted.length) return "its list of files is incomplete";
  return opening.includes("Corruption") ? "its journal of recent writes is damaged" : undefined;
}

async function* itemsIn(db: ClassicLevel, options: MigrationOptions): AsyncGenerator<StoredItem[]> {
  const { repair, onDamage, onProgress } = options;
  const total = await db.approximateSize("", "~");
  const iterator = db.iterator({ highWaterMarkBytes: BYTES_A_READ });
  // LevelDB steps over a block that it cannot unpack, but then fails the last read, good entries and all.
  const size = repair ? 1 : ITEMS_A_READ;
  let previous = "";
  for (let entries = await iterator.nextv(size); entries.length; entries = await iterator.nextv(size)) {
    yield entries.flatMap<StoredItem>(([key, text]) => {
      // The library does not verify LevelDB's own checksums, so every entry is checked, wanted or not.
      if (!KEY.test(key) || key <= previous) onDamage("a key is damaged");
      previous = key;
      const value = parseValue(text);
      if (!value) onDamage("an item fails its checksum");
      if (!KEY.test(key) || !key.startsWith("item-")) return [];
      const item = value && isItemAt(key, value) ? value : undefined;
      if (!item) onDamage("an item is damaged");
      return item ?? standInFor(keyIn(key), /"last":\{"N":"(\d+)"/.exec(text)?.[1]) ?? [];
    });
    const done = await db.approximateSize("", previous);
    onProgress(Math.floor((100 * done) / (total || 1)));
  }
}

/** Undefined if it is not what was written. */
function parseValue(text: string): StoredItem | undefined {
  if (!text.endsWith("}")) {
    const sum = [...text.slice(-SUM_CHARS)].reduceRight((total, digit) => 4 * total + DIGITS.indexOf(digit), 0);
    if (sum !== crc32(text.slice(0, -SUM_CHARS))) return undefined;
  }
  return parseJson(text) as StoredItem | undefined;
}

function isItemAt(dynaliteKey: string, item: StoredItem): boolean {
  const [expected, found] = [keyIn(dynaliteKey), keyOf(item)];
  const isTyped = Object.values(item).every((value) => ATTRIBUTE_TYPES.has(Object.keys(value ?? {}).join()));
  return isTyped && found.pk === expected.pk && found.sk === expected.sk;
}
