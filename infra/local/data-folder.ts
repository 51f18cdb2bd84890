import { existsSync, mkdirSync, renameSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import writeFileAtomic from "write-file-atomic";
import type { Logger } from "../../lib/platform/logger.ts";
import { generateKey } from "../../lib/store/items/keys.ts";
import { hasStore, journalsIn, sizeOf } from "./disk/files.ts";
import { salvage } from "./disk/salvage.ts";
import {
  type Damage,
  ENCRYPTION_KEY,
  FOLDER_VERSION,
  type FolderUse,
  findDamage,
  keyDigestOf,
  newEncryptionKey,
  ROOT_KEY,
  readStamp,
  readText,
  refusalOf,
  STAMP,
  type Stamp,
  TABLE,
} from "./folder-damage.ts";

const RUNNING = "running";

export interface DataFolder {
  tablePath: string;
  /** The last process to use it did not shut down, or the table has just been salvaged. */
  needsReindex: boolean;
  /** Its secrets, made on first use. Call it once the table exists: from then on, a part that goes missing is damage. */
  finishSetUp(): Promise<{ rootKey: string; encryptionKey: string }>;
  close(isClean: boolean): Promise<void>;
}

export interface FolderOptions extends FolderUse {
  /** Sets damaged parts aside and goes on with what can be saved, where it would otherwise refuse. */
  repair?: boolean;
  logger: Logger;
}

/** Takes the folder for this process. A damaged one is refused before anything is written to it. */
export async function openDataFolder(path: string, options: FolderOptions): Promise<DataFolder> {
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) throw new Error(`${path} is a file. --data needs a folder.`);
  const { version = FOLDER_VERSION } = readStamp(path);
  if (version > FOLDER_VERSION) throw new Error(`A later release of runfeed wrote the data folder ${path}. Upgrade.`);
  // It is not locked yet, and a service that has it may be moving files. So one look is not enough to refuse it.
  const damage = findDamage(path, options).length ? findDamage(path, options) : [];
  if (damage.length && !options.repair) throw refusalOf(path, damage);

  mkdirSync(path, { recursive: true, mode: 0o700 });
  const tablePath = join(path, TABLE);
  const isLockLost = !hasStore(join(path, "lock"));
  const lock = await takeLock(path);
  const needsReindex = Boolean(options.repair) || isLockLost || (await lock.has(RUNNING));
  const save = (name: string, text: string) => writeFileAtomic(join(path, name), `${text}\n`, { mode: 0o600 });
  const stamp = (fields: Partial<Stamp>) => save(STAMP, JSON.stringify({ ...fields, version: FOLDER_VERSION }));
  try {
    await lock.put(RUNNING, "", { sync: true });
    if (options.repair) await repair(path, damage, options);
    if (!options.isTableOutside && !hasStore(tablePath)) await stamp({ isUnfinished: true });
  } catch (error) {
    await lock.close();
    throw error;
  }

  async function secret(name: string, make: () => string): Promise<string> {
    if (!existsSync(join(path, name))) await save(name, make());
    return readText(path, name) as string;
  }

  let keyDigest: string | undefined;
  return {
    tablePath,
    needsReindex,
    async finishSetUp() {
      const rootKey = options.rootKey ?? (await secret(ROOT_KEY, () => generateKey("root")));
      const sharedRootKey = options.isTableOutside ? rootKey : undefined;
      const encryptionKey = await secret(ENCRYPTION_KEY, () => newEncryptionKey(sharedRootKey));
      if (!options.isTableOutside) {
        keyDigest = keyDigestOf(encryptionKey);
        await stamp({ keyDigest });
      }
      await syncNames(path);
      return { rootKey, encryptionKey };
    },
    async close(isClean) {
      try {
        const journals = Object.fromEntries(journalsIn(tablePath).map((name) => [name, sizeOf(join(tablePath, name))]));
        if (keyDigest) await stamp({ keyDigest, journals });
        if (isClean) await lock.del(RUNNING);
      } catch (error) {
        options.logger.warn("Could not note a clean stop, so the next start is slower", { error: error as Error });
      }
      await lock.close();
    },
  };
}

/** The lock is LevelDB's, which the system lets go even after a kill. It holds no data, so a damaged one is replaced. */
async function takeLock(path: string, isRetry = false): Promise<ClassicLevel> {
  const lock = new ClassicLevel(join(path, "lock"));
  const error = await lock.open().catch((failure: Error) => (failure.cause ?? failure) as NodeJS.ErrnoException);
  if (!error) return lock;
  if (error.code === "LEVEL_LOCKED") {
    throw new Error(`The data folder ${path} is locked by another runfeed serve. Stop it, or pass another --data.`);
  }
  if (isRetry || !/^Corruption|MANIFEST.*No such file/.test(error.message))
    throw new Error(`Cannot open ${path}: ${error.message}`);
  rmSync(lock.location, { recursive: true });
  const replaced = await takeLock(path, true);
  await replaced.put(RUNNING, "");
  return replaced;
}

async function repair(
  path: string,
  damage: readonly Damage[],
  { isTableOutside, logger }: FolderOptions,
): Promise<void> {
  const time = new Date().toISOString().replace(/\W/g, "");
  const asideOf = (part: string): string => join(path, `${part}.before-repair-${time}`);
  for (const { part, what } of damage.filter(({ part }) => part !== TABLE)) {
    if (existsSync(join(path, part))) renameSync(join(path, part), asideOf(part));
    logger.warn(`${what}, so a new one is made`);
  }
  if (isTableOutside || !hasStore(join(path, TABLE))) return;
  const items = await salvage(join(path, TABLE), asideOf(TABLE));
  rmSync(join(path, STAMP), { force: true });
  logger.warn(`Saved ${items} items. The table as it was found is in ${asideOf(TABLE)}`);
}

/** A new file's name is in its folder, which has to reach the disk too. Windows cannot sync a folder. */
async function syncNames(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path);
  await folder.sync().finally(() => folder.close());
}
