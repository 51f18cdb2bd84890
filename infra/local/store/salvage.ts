import { setImmediate as nextTurn } from "node:timers/promises";
import { Items, type StoredItem, standInFor } from "./items.ts";
import { isCorrupt, SqliteFile } from "./sqlite.ts";

const IDS_A_BATCH = 1_000;
/** Past the last id that can be found, reading goes on until this many in a row give nothing. */
const MAX_MISSES = 10_000;

/** All that can be read of a damaged database, some at a time. */
export async function* salvage(path: string): AsyncGenerator<StoredItem[]> {
  const file = unlessCorrupt(() => new SqliteFile(path, "mode=ro", { readsDamaged: true }));
  try {
    const tables =
      file && unlessCorrupt(() => file.rows("SELECT 1 FROM file.sqlite_schema WHERE name IN ('items', 'item_keys')"));
    if (!file || tables?.length !== 2) {
      throw new Error(
        `Nothing can be read of ${path}, since its first page is damaged. Restore it from a backup. ` +
          "To go on with an empty table, move that file away and repair again.",
      );
    }
    const items = new Items(file);
    // The index of keys is on other pages than the items, so it can name those that are lost.
    const standIns = new Map<number, StoredItem>();
    let lastId = unlessCorrupt(() => file.rows<[number]>("SELECT max(id) FROM items")[0]?.[0]) ?? 0;
    for (const [id, pk, sk] of keysIn(file)) {
      lastId = Math.max(lastId, id);
      const standIn = !unlessCorrupt(() => items.at(id)) && standInFor({ pk: String(pk), sk: String(sk) });
      if (standIn) standIns.set(id, standIn);
      if (id % IDS_A_BATCH === 0) await nextTurn();
    }
    for (let first = 1; first <= lastId + MAX_MISSES; first += IDS_A_BATCH) {
      const ids = Array.from({ length: IDS_A_BATCH }, (_, offset) => first + offset);
      const found = ids.flatMap<StoredItem>((id) => standIns.get(id) ?? unlessCorrupt(() => items.at(id)) ?? []);
      if (found.length) lastId = Math.max(lastId, first + IDS_A_BATCH);
      yield found;
      await nextTurn();
    }
  } finally {
    file?.close();
  }
}

/** As far as the index of keys can be read. */
function* keysIn(file: SqliteFile): Generator<[id: number, pk: Buffer, sk: Buffer]> {
  const next = `SELECT id, CAST(pk AS BLOB), CAST(sk AS BLOB) FROM items
    WHERE (pk, sk) > (CAST(? AS TEXT), CAST(? AS TEXT)) ORDER BY pk, sk LIMIT 1`;
  const seen = new Set<number>();
  for (let after: (string | Buffer)[] = ["", ""]; ; ) {
    const row = unlessCorrupt(() => file.rows<[number, Buffer, Buffer]>(next, ...after)[0]);
    // A damaged index can lead in a circle.
    if (!row || seen.has(row[0])) return;
    seen.add(row[0]);
    yield row;
    after = [row[1], row[2]];
  }
}

function unlessCorrupt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (isCorrupt(error)) return undefined;
    throw error;
  }
}
