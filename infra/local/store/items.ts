import { createCipheriv, createDecipheriv, randomUUID } from "node:crypto";
import { TOTALS_PREFIX } from "../../../lib/store/items/day-totals.ts";
import { COMMIT_PREFIX } from "../../../lib/store/log/commit.ts";
import { INDEXES, type IndexName, type ItemKey } from "../../../lib/store/table/schema.ts";
import type { SqliteFile, SqlValue } from "./sqlite.ts";

/** An item in DynamoDB's JSON. */
export type StoredItem = Record<string, { S?: string; N?: string; B?: string; BOOL?: boolean } | undefined>;

/** A prefix of the columns that a range is sorted by. */
export interface Bound {
  values: (string | number)[];
  isExclusive?: boolean;
}

export interface Range {
  index?: IndexName;
  from?: Bound;
  to?: Bound;
  reverse?: boolean;
  limit?: number;
}

/** The type of each attribute that is a key of the table or of an index. Each has a column. */
export const KEY_TYPES = new Map<string, "S" | "N">([
  ["pk", "S"],
  ["sk", "S"],
  ...Object.values(INDEXES).flatMap(({ partition, sort, sortType }) => [
    [partition, "S"] as const,
    [sort, sortType] as const,
  ]),
]);
const COLUMNS = [...KEY_TYPES.keys()];

/** Stored as SQLite's `user_version`. Raise it, and `FOLDER_VERSION`, when the tables or `INDEXES` change. */
const SCHEMA_VERSION = 1;

const CIPHER = "aes-128-gcm";
const [KEY_BYTES, TAG_BYTES] = [16, 16];
/** Each key encrypts one message, so the nonce can be fixed. */
const NONCE = Buffer.alloc(12);

const FIRST_BATCH = 16;
const MAX_BATCH = 256;
const BATCH_BYTES = 128 * 1024;

const typeOf = (column: string): string => (KEY_TYPES.get(column) === "N" ? "REAL" : "TEXT");
const selected = (column: string): string => `CAST(${column} AS ${KEY_TYPES.get(column) === "N" ? "REAL" : "BLOB"})`;
const placeholders = (values: readonly unknown[]): string => values.map(() => "?").join();
const isListedIn = (index: IndexName): string =>
  `${INDEXES[index].partition} IS NOT NULL AND ${INDEXES[index].sort} IS NOT NULL`;

/** The columns that the table, or an index, is sorted by. */
export const orderOf = (index?: IndexName): string[] =>
  index ? [INDEXES[index].partition, INDEXES[index].sort, "pk", "sk"] : ["pk", "sk"];

export const keyValueOf = (value: StoredItem[string]): string | number | undefined =>
  value?.N === undefined ? value?.S : Number(value.N);

export const keyOf = (item: StoredItem): ItemKey => ({ pk: String(item.pk?.S), sk: String(item.sk?.S) });

/** `last` repeats a commit's last seq, so that the seqs of a damaged commit are known. */
const SCHEMA = `
  CREATE TABLE file.items (
    id INTEGER PRIMARY KEY, ${COLUMNS.map((column) => `${column} ${typeOf(column)}`)}, last INTEGER, item BLOB,
    UNIQUE (pk, sk)
  );
  CREATE TABLE file.item_keys (id INTEGER PRIMARY KEY, key BLOB);
  ${(Object.keys(INDEXES) as IndexName[])
    .map((index) => `CREATE INDEX file."${index}" ON items (${orderOf(index)}) WHERE ${isListedIn(index)};`)
    .join("\n")}
  PRAGMA file.user_version = ${SCHEMA_VERSION};`;

const PUT = `INSERT INTO items (${COLUMNS}, last, item) VALUES (${placeholders(COLUMNS)}, ?, ?)
  ON CONFLICT (pk, sk) DO UPDATE SET ${[...COLUMNS.slice(2), "last", "item"].map((column) => `${column} = excluded.${column}`)}
  RETURNING id`;
const SET_KEY = "INSERT INTO item_keys VALUES (?, ?) ON CONFLICT DO UPDATE SET key = excluded.key";
const SELECT = `SELECT CAST(pk AS BLOB), CAST(sk AS BLOB), CAST(last AS INTEGER), CAST(key AS BLOB), CAST(item AS BLOB)
  FROM items LEFT JOIN item_keys USING (id)`;
type ItemRow = [pk: Buffer, sk: Buffer, last: number | null, key: Buffer, item: Buffer];

/**
 * The table's items in an SQLite file. Its indexes are SQLite's own, so they are never out of step with an item.
 *
 * `secure_delete` is not enough to erase: when SQLite rebalances a page, it can leave a stale copy of a row in the
 * unused space. So each version of an item is encrypted under a key of its own, and replacing the item overwrites
 * that key. `item_keys` is only appended to or overwritten in place, so its rows never move and leave no copies.
 */
export class Items {
  constructor(
    private readonly file: SqliteFile,
    private readonly onDamaged: (key: ItemKey) => void = () => {},
  ) {}

  /** Makes the tables if the file is new, and says whether it was. */
  create(): boolean {
    const isNew = !this.file.pragma("user_version");
    if (isNew) this.file.exec("PRAGMA file.auto_vacuum = INCREMENTAL");
    if (isNew) this.file.transaction(() => this.file.exec(SCHEMA));
    return isNew;
  }

  get({ pk, sk }: ItemKey): StoredItem | undefined {
    const [row] = this.file.rows<ItemRow>(`${SELECT} WHERE pk = ? AND sk = ?`, pk, sk);
    return row && this.read(row);
  }

  /** The item with that row id. It does not use any index, so it serves to salvage a damaged file. */
  at(id: number): StoredItem | undefined {
    const [row] = this.file.rows<ItemRow>(`${SELECT} WHERE id = ?`, id);
    return row && this.read(row);
  }

  /** Call it in a transaction. */
  put(item: StoredItem): void {
    const key = newKey();
    const columns = [...COLUMNS, "last"].map((column) => keyValueOf(item[column]) ?? null);
    for (const [id] of this.file.rows<[number]>(PUT, ...columns, encrypt(item, key))) this.file.run(SET_KEY, id, key);
  }

  /** Call it in a transaction. */
  delete({ pk, sk }: ItemKey): void {
    for (const [id] of this.file.rows<[number]>("DELETE FROM items WHERE pk = ? AND sk = ? RETURNING id", pk, sk)) {
      this.file.run(SET_KEY, id, Buffer.alloc(KEY_BYTES));
    }
  }

  /** An index gives keys only. Rows are read in batches, so no statement stays open while the caller waits. */
  *range({ limit = Infinity, ...range }: Range): Generator<StoredItem> {
    const { index, reverse } = range;
    const order = orderOf(index);
    const select = index ? `SELECT ${order.map(selected)} FROM items INDEXED BY "${index}"` : SELECT;
    const sorted = `ORDER BY ${order.map((column) => `${column} ${reverse ? "DESC" : "ASC"}`)}`;
    for (let left = limit, batch = Math.min(left, FIRST_BATCH); left > 0; ) {
      const [where, values] = conditionOf(range);
      const rows = this.file.rows<SqlValue[]>(`${select} WHERE ${where} ${sorted} LIMIT ?`, ...values, batch);
      for (const row of rows) {
        const item = index ? entryOf(order, row) : this.read(row as ItemRow);
        if (!item) continue;
        left--;
        yield item;
      }
      if (rows.length < batch) return;
      const last = rows.at(-1)?.slice(0, order.length) ?? [];
      const after = { values: last.map((value) => (typeof value === "number" ? value : String(value))) };
      range[reverse ? "to" : "from"] = { ...after, isExclusive: true };
      const largest = Math.max(...rows.map((row) => (row.at(-1) as Buffer | null)?.length ?? 1));
      batch = Math.min(left, MAX_BATCH, Math.ceil(BATCH_BYTES / largest));
    }
  }

  private read([pk, sk, last, key, item]: ItemRow): StoredItem | undefined {
    try {
      return decrypt(item, key);
    } catch {
      const damaged = { pk: String(pk), sk: String(sk) };
      this.onDamaged(damaged);
      return standInFor(damaged, last);
    }
  }
}

function conditionOf({ index, from, to }: Range): [string, SqlValue[]] {
  const compare = (bound: Bound | undefined, operator: string): string[] => {
    if (!bound) return [];
    const columns = orderOf(index).slice(0, bound.values.length);
    return [`(${columns}) ${operator}${bound.isExclusive ? "" : "="} (${placeholders(columns)})`];
  };
  const terms = [index ? isListedIn(index) : "true", ...compare(from, ">"), ...compare(to, "<")];
  return [terms.join(" AND "), [...(from?.values ?? []), ...(to?.values ?? [])]];
}

const entryOf = (columns: string[], row: SqlValue[]): StoredItem =>
  Object.fromEntries(columns.map((column, at) => [column, { [String(KEY_TYPES.get(column))]: String(row[at]) }]));

/** A UUID has 122 random bits, and Node draws those from a pool, which is much faster than `randomBytes`. */
const newKey = (): Buffer => Buffer.from(randomUUID().replaceAll("-", ""), "hex");

function encrypt(item: StoredItem, key: Buffer): Buffer {
  const cipher = createCipheriv(CIPHER, key, NONCE);
  return Buffer.concat([cipher.update(JSON.stringify(item)), cipher.final(), cipher.getAuthTag()]);
}

/** Throws if any bit has changed. */
function decrypt(bytes: Buffer, key: Buffer): StoredItem {
  const decipher = createDecipheriv(CIPHER, key, NONCE, { authTagLength: TAG_BYTES });
  const json = decipher.setAuthTag(bytes.subarray(-TAG_BYTES)).update(bytes.subarray(0, -TAG_BYTES));
  decipher.final();
  return JSON.parse(json.toString());
}

/** What is read in place of a damaged item. Most read as absent, but for three kinds that would do harm. */
export function standInFor({ pk, sk }: ItemKey, last?: number | string | null): StoredItem | undefined {
  const key = { pk: { S: pk }, sk: { S: sk } };
  // If it were absent, the tenant would go back to storing bodies.
  if (sk === "settings") return { ...key, storeBodies: { BOOL: false } };
  // If it were absent, totals would silently lack its runs. A block that cannot be unpacked is recomputed.
  if (pk.startsWith(TOTALS_PREFIX)) return { ...key, body: { B: "" }, revision: { S: "damaged" } };
  // If it were absent, its seqs would be given out again, and no reader would hear of the loss.
  return sk.startsWith(COMMIT_PREFIX)
    ? { ...key, body: { B: "" }, ...(last ? { last: { N: String(last) } } : {}) }
    : undefined;
}
