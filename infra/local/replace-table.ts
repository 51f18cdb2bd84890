import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "../../lib/platform/logger.ts";
import { TOTALS_PREFIX } from "../../lib/store/items/day-totals.ts";
import { INDEXING_PREFIX } from "../../lib/store/items/indexing.ts";
import { LEVELDB, refusalOf } from "./folder-damage.ts";
import { buildDatabase, sync } from "./store/build.ts";
import type { StoredItem } from "./store/items.ts";
import { hasLevelDb, readLevelDb } from "./store/migrate.ts";
import { salvage } from "./store/salvage.ts";
import { DATABASE, OPEN_MARK } from "./store/store.ts";

/** A new database is built beside the old table under the first name, and takes the second once it is whole. */
const [DRAFT, READY] = [`${DATABASE}.draft`, `${DATABASE}.ready`];
const MIGRATED = `${LEVELDB}.migrated`;
/** What a killed migration or repair can leave. The last is from an earlier release's repair. */
const LEFTOVERS = [DRAFT, MIGRATED, `${LEVELDB}.scratch`, `${LEVELDB}.new`];
const OLD_TABLE = /^(table|dynamodb)\.before-repair-/;
const PERCENT_A_REPORT = 10;

export interface ReplaceOptions {
  logger: Pick<Logger, "warn">;
  onProgress?(message: string): void;
}

export const beforeRepair = (name: string): string =>
  `${name}.before-repair-${new Date().toISOString().replace(/\W/g, "")}`;

const remove = (folder: string, name: string): void => rmSync(join(folder, name), { recursive: true, force: true });

/** Moves a table from LevelDB to SQLite. The old one is not touched until the new one is whole and on the disk. */
export async function migrateTable(folder: string, options: ReplaceOptions): Promise<void> {
  const refuse = (what: string): never => {
    throw refusalOf(folder, [{ part: DATABASE, what: `${LEVELDB} cannot be read whole (${what})` }]);
  };
  options.onProgress?.("Moving the data to SQLite. It is safe to interrupt this.");
  const items = readLevelDb(join(folder, LEVELDB), { onDamage: refuse, onProgress: progressOf(options) });
  const count = await build(folder, items);
  renameSync(join(folder, LEVELDB), join(folder, MIGRATED));
  await finishReplacing(folder);
  options.onProgress?.(`Moved ${count} items.\n`);
}

/** Builds a new table from all that can be read, and sets the old one aside. */
export async function repairTable(folder: string, options: ReplaceOptions): Promise<void> {
  const levelDb = join(folder, LEVELDB);
  const isLevelDb = hasLevelDb(levelDb);
  const count = await build(
    folder,
    withoutIndexing(
      isLevelDb
        ? readLevelDb(levelDb, { repair: true, onDamage() {}, onProgress: progressOf(options) })
        : salvage(join(folder, DATABASE)),
    ),
  );
  const aside = join(folder, beforeRepair(isLevelDb ? LEVELDB : "table"));
  if (isLevelDb) renameSync(levelDb, aside);
  await finishReplacing(folder, aside);
  options.logger.warn(
    `Saved ${count} items. The table as it was found is in ${aside}. The next erasure deletes it, so move it to keep it`,
  );
}

/** Completes a replacement whose new database is whole, and removes what an interrupted one left. */
export async function finishReplacing(folder: string, aside = join(folder, beforeRepair("table"))): Promise<void> {
  // While the LevelDB is in place, the earlier release may have added to it.
  if (hasLevelDb(join(folder, LEVELDB))) remove(folder, READY);
  if (existsSync(join(folder, READY))) {
    for (const name of [DATABASE, `${DATABASE}-wal`, `${DATABASE}-shm`, OPEN_MARK]) {
      if (!existsSync(join(folder, name))) continue;
      mkdirSync(aside, { recursive: true });
      renameSync(join(folder, name), join(aside, name));
    }
    renameSync(join(folder, READY), join(folder, DATABASE));
    await sync(folder, { isFolder: true });
  }
  const hasTable = existsSync(join(folder, DATABASE));
  for (const name of LEFTOVERS) if (hasTable || name !== MIGRATED) remove(folder, name);
}

/** Deletes the tables that repairs set aside, since they would still hold what has been erased. */
export function removeOldTables(folder: string): void {
  for (const name of readdirSync(folder)) if (OLD_TABLE.test(name)) remove(folder, name);
}

async function build(folder: string, items: AsyncIterable<StoredItem[]>): Promise<number> {
  const count = await buildDatabase(join(folder, DRAFT), items).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOSPC" && error.code !== "EDQUOT" && error.code !== "SQLITE_FULL") throw error;
    throw new Error(
      `The disk has too little room to rebuild the table in ${folder}. Nothing was changed. ` +
        "Make room for four times the folder's size, and start again.",
    );
  });
  renameSync(join(folder, DRAFT), join(folder, READY));
  await sync(folder, { isFolder: true });
  return count;
}

/** Leaves out the totals, and the items that say a tenant is indexed, so that its runs are rebuilt from the log. */
async function* withoutIndexing(batches: AsyncIterable<StoredItem[]>): AsyncGenerator<StoredItem[]> {
  const prefixes = [TOTALS_PREFIX, INDEXING_PREFIX, "named#"];
  for await (const batch of batches)
    yield batch.filter(({ pk }) => !prefixes.some((prefix) => pk?.S?.startsWith(prefix)));
}

function progressOf({ onProgress }: ReplaceOptions): (percent: number) => void {
  let next = PERCENT_A_REPORT;
  return (percent) => {
    if (percent < next) return;
    next = percent + PERCENT_A_REPORT;
    onProgress?.(`  ${percent}%`);
  };
}
