import { existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { generateKey } from "../../lib/store/items/keys.ts";
import {
  ENCRYPTION_KEY,
  FOLDER_VERSION,
  type FolderUse,
  findDamage,
  keyDigestOf,
  LEVELDB,
  newEncryptionKey,
  ROOT_KEY,
  readStamp,
  readText,
  refusalOf,
  STAMP,
  type Stamp,
} from "./folder-damage.ts";
import {
  beforeRepair,
  finishReplacing,
  migrateTable,
  type ReplaceOptions,
  removeOldTables,
  repairTable,
} from "./replace-table.ts";
import { sync } from "./store/build.ts";
import { hasLevelDb } from "./store/migrate.ts";
import { sizeOf } from "./store/reserve.ts";
import { isBusy, SqliteFile } from "./store/sqlite.ts";
import { DATABASE } from "./store/store.ts";

export interface DataFolder {
  /** Its secrets, made on first use. Call it once the table exists: from then on, a part that goes missing is damage. */
  finishSetUp(): Promise<{ rootKey: string; encryptionKey: string }>;
  removeOldTables(): void;
  close(): void;
}

export interface FolderOptions extends FolderUse, ReplaceOptions {
  /** Sets damaged parts aside and goes on with what can be saved, where it would otherwise refuse. */
  repair?: boolean;
}

/** Takes the folder for this process, and migrates an earlier release's. A damaged one is refused, and not changed. */
export async function openDataFolder(path: string, options: FolderOptions): Promise<DataFolder> {
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`${path} is a file. --data needs a folder.`);
  const { version = FOLDER_VERSION } = readStamp(path);
  if (version > FOLDER_VERSION) throw new Error(`A later release of runfeed wrote the data folder ${path}. Upgrade.`);

  // A file is written only if it changes, so that a start needs no room on the disk.
  async function save(name: string, text: string): Promise<string> {
    if (readText(path, name) !== text) await writeFileAtomic(join(path, name), `${text}\n`, { mode: 0o600 });
    return text;
  }
  const stamp = (fields: Partial<Stamp>) => save(STAMP, JSON.stringify({ ...fields, version: FOLDER_VERSION }));
  const secret = (name: string, make: () => string) => save(name, readText(path, name) ?? make());

  const lock = takeLock(path);
  try {
    await prepare(path, options);
    if (!options.isTableOutside && !sizeOf(join(path, DATABASE))) await stamp({ isUnfinished: true });
  } catch (error) {
    lock.close();
    throw error;
  }

  return {
    async finishSetUp() {
      const rootKey = options.rootKey ?? (await secret(ROOT_KEY, () => generateKey("root")));
      const sharedRootKey = options.isTableOutside ? rootKey : undefined;
      const encryptionKey = await secret(ENCRYPTION_KEY, () => newEncryptionKey(sharedRootKey));
      if (!options.isTableOutside) await stamp({ keyDigest: keyDigestOf(encryptionKey) });
      await sync(path, { isFolder: true });
      return { rootKey, encryptionKey };
    },
    removeOldTables: () => removeOldTables(path),
    close: () => lock.close(),
  };
}

/**
 * SQLite's lock on an empty file, which the system lets go even after a kill. Earlier releases lock the same file,
 * so a migration cannot start under one that is still running.
 */
function takeLock(path: string): SqliteFile {
  mkdirSync(join(path, "lock"), { recursive: true, mode: 0o700 });
  let lock: SqliteFile | undefined;
  try {
    lock = new SqliteFile(join(path, "lock", "LOCK"));
    lock.exec("PRAGMA file.journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock?.close();
    if (!isBusy(error)) throw new Error(`Cannot lock ${path}: ${(error as Error).message}`);
    throw new Error(`The data folder ${path} is locked by another runfeed serve. Stop it, or pass another --data.`);
  }
}

async function prepare(path: string, options: FolderOptions): Promise<void> {
  await finishReplacing(path);
  const isLevelDb = hasLevelDb(join(path, LEVELDB));
  const hasDatabase = Boolean(sizeOf(join(path, DATABASE)));
  if (isLevelDb && hasDatabase) {
    throw new Error(
      `The data folder ${path} has two tables: ${DATABASE}, and ${LEVELDB}/ from an earlier release. ` +
        "Nothing was changed. Move the one that you do not want out of it.",
    );
  }
  const damage = findDamage(path, options);
  if (damage.length && !options.repair) throw refusalOf(path, damage);

  for (const { part, what } of damage.filter(({ part }) => part !== DATABASE)) {
    if (existsSync(join(path, part))) renameSync(join(path, part), join(path, beforeRepair(part)));
    options.logger.warn(`${what}, so a new one is made`);
  }
  if (options.isTableOutside) return;
  if (options.repair && (isLevelDb || hasDatabase)) await repairTable(path, options);
  else if (isLevelDb) await migrateTable(path, options);
}
