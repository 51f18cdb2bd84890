import { createHmac, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseJson } from "../../lib/capture/json.ts";
import { digest } from "../../lib/contract/digest.ts";
import { hasLevelDb } from "./store/migrate.ts";
import { sizeOf } from "./store/reserve.ts";
import { isCorrupt, SqliteFile } from "./store/sqlite.ts";
import { DATABASE, OPEN_MARK } from "./store/store.ts";

export const [ROOT_KEY, ENCRYPTION_KEY, STAMP] = ["root-key", "encryption-key", "folder.json"];
/** Version 1, and a folder with no stamp, have the table in LevelDB. */
export const FOLDER_VERSION = 2;
export const LEVELDB = "dynamodb";

/** What a folder says that it holds. One with no stamp is judged by its files alone. */
export interface Stamp {
  version: number;
  /** The first start has not finished, so nothing was ever acknowledged. */
  isUnfinished?: true;
  keyDigest?: string;
  /** In version 1, the size of each of LevelDB's journals at the last clean stop. */
  journals?: Record<string, number | undefined>;
}

export interface FolderUse {
  /** A root key that the user chose. */
  rootKey?: string;
  /** The table is on another server. */
  isTableOutside: boolean;
}

export interface Damage {
  part: string;
  what: string;
}

export function readText(folder: string, name: string): string | undefined {
  return existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8").trim() : undefined;
}

export const readStamp = (folder: string): Partial<Stamp> => parseJson(readText(folder, STAMP) ?? "") ?? {};

export const keyDigestOf = (key: string): string => digest([key], 16);

/** Servers that share an outside table and a root key must read each other's subscriptions, so theirs comes from that key. */
export function newEncryptionKey(sharedRootKey: string | undefined): string {
  return createHmac("sha256", sharedRootKey ?? randomBytes(32))
    .update("runfeed encryption key")
    .digest("hex");
}

/** All that is wrong with a data folder. It writes nothing. */
export function findDamage(folder: string, use: FolderUse): Damage[] {
  const stamp = readStamp(folder);
  const [rootKey, encryptionKey] = [readText(folder, ROOT_KEY), readText(folder, ENCRYPTION_KEY)];
  const isLevelDb = hasLevelDb(join(folder, LEVELDB));
  const isMade = isLevelDb || Boolean(sizeOf(join(folder, DATABASE)));
  const holdsData = !use.isTableOutside && !stamp.isUnfinished;

  function ofTable(): string | undefined {
    if (!holdsData) return undefined;
    if (isMade) return isLevelDb ? damageInLevelDb(folder, stamp) : damageInDatabase(folder);
    const wasOutside = encryptionKey === newEncryptionKey(use.rootKey ?? rootKey);
    const table = stamp.version === FOLDER_VERSION ? DATABASE : LEVELDB;
    return stamp.keyDigest || (encryptionKey && !wasOutside) ? `${table} is missing or empty` : undefined;
  }

  function ofEncryptionKey(): string | undefined {
    if (encryptionKey === undefined) return holdsData && isMade ? `${ENCRYPTION_KEY} is missing` : undefined;
    const isOther = holdsData && isMade && stamp.keyDigest && stamp.keyDigest !== keyDigestOf(encryptionKey);
    const ifOther = isOther ? `${ENCRYPTION_KEY} is not the key that this data was written with` : undefined;
    return ofKey(ENCRYPTION_KEY, encryptionKey) ?? ifOther;
  }

  const found = {
    [DATABASE]: ofTable(),
    [ENCRYPTION_KEY]: ofEncryptionKey(),
    [ROOT_KEY]: use.rootKey || rootKey === undefined ? undefined : ofKey(ROOT_KEY, rootKey),
  };
  return Object.entries(found).flatMap(([part, what]) => (what ? [{ part, what }] : []));
}

const ofKey = (name: string, key: string): string | undefined =>
  key ? (/^[ -~]+$/.test(key) ? undefined : `${name} is damaged`) : `${name} is empty`;

/** Only a database that was not closed, or was copied while open, is read through: that takes as long as it is large. */
function damageInDatabase(folder: string): string | undefined {
  const path = join(folder, DATABASE);
  const wasOpen = existsSync(join(folder, OPEN_MARK));
  if (wasOpen && !existsSync(`${path}-wal`)) return `${DATABASE}-wal is missing`;
  return isSound(path, { readsAll: wasOpen }) ? undefined : `${DATABASE} is damaged or cut short`;
}

/** Whether an SQLite file that nobody is writing to is whole. */
export function isSound(path: string, { readsAll }: { readsAll: boolean }): boolean {
  const hasLog = Boolean(sizeOf(`${path}-wal`));
  let file: SqliteFile | undefined;
  try {
    file = new SqliteFile(path, hasLog ? "mode=ro" : "immutable=1");
    if (!hasLog && Number(file.pragma("page_count")) * Number(file.pragma("page_size")) > Number(sizeOf(path)))
      return false;
    return !readsAll || file.pragma("quick_check(1)") === "ok";
  } catch (error) {
    // Any other error, such as a full disk's, is for whoever opens it next.
    return !isCorrupt(error);
  } finally {
    file?.close();
  }
}

/** What LevelDB would not notice by itself. It finds the rest as the table is migrated. */
function damageInLevelDb(folder: string, { journals = {} }: Partial<Stamp>): string | undefined {
  const names = readdirSync(join(folder, LEVELDB));
  if (!names.includes("CURRENT")) return `${LEVELDB}/CURRENT is missing`;
  if (!names.some((name) => name.endsWith(".log"))) return `the .log file in ${LEVELDB} is missing`;
  const short = names.find((name) => Number(sizeOf(join(folder, LEVELDB, name))) < (journals[name] ?? 0));
  return short && `${LEVELDB}/${short} is cut short`;
}

const REPAIRS = {
  [DATABASE]: "keep all that can still be read",
  [ENCRYPTION_KEY]: "make a new encryption key, after which each subscription must be added again",
  [ROOT_KEY]: "make a new root key",
};

export function refusalOf(folder: string, damage: readonly Damage[]): Error {
  const repairs = damage.map(({ part }) => REPAIRS[part]).join(", and to ");
  return new Error(
    `The data folder ${folder} is damaged: ${damage.map(({ what }) => what).join("; ")}. Nothing was changed. ` +
      `Restore it from a backup, or finish copying it. Failing that, run \`runfeed serve --repair\` to ${repairs}.`,
  );
}
