import { open, rm } from "node:fs/promises";
import { Items, type StoredItem } from "./items.ts";
import { SqliteFile } from "./sqlite.ts";

/** Waits until a file, or the names in a folder, are on the disk. Windows cannot sync a folder. */
export async function sync(path: string, { isFolder = false } = {}): Promise<void> {
  if (isFolder && process.platform === "win32") return;
  const handle = await open(path, isFolder ? "r" : "r+");
  await handle.sync().finally(() => handle.close());
}

/** Writes a new database with a transaction for each batch, and returns how many items it has. A failure leaves no file. */
export async function buildDatabase(
  path: string,
  batches: AsyncIterable<StoredItem[]> | Iterable<StoredItem[]>,
): Promise<number> {
  await rm(path, { force: true });
  let count = 0;
  const file = new SqliteFile(path);
  try {
    try {
      file.exec("PRAGMA file.journal_mode = MEMORY; PRAGMA file.synchronous = OFF; PRAGMA file.cache_size = -65536");
      const items = new Items(file);
      items.create();
      for await (const batch of batches) {
        file.transaction(() => {
          for (const item of batch) items.put(item);
        });
        count += batch.length;
      }
    } finally {
      file.close();
    }
    await sync(path);
    return count;
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}
