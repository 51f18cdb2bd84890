import { pathToFileURL } from "node:url";
import Database from "libsql";

export type SqlValue = string | number | Buffer | null;

/** SQLite's primary result codes. */
const [BUSY, IOERR, CORRUPT, FULL, CANTOPEN, NOTADB] = [5, 10, 11, 13, 14, 26];

export const isSqliteError = (error: unknown): boolean => error instanceof Database.SqliteError;

const hasCode =
  (...codes: number[]) =>
  (error: unknown): boolean =>
    codes.includes(((error as { rawCode?: number }).rawCode ?? 0) & 0xff);

export const isBusy = hasCode(BUSY);
export const isCorrupt = hasCode(CORRUPT, NOTADB);
/** A quota, or a file that cannot be made, is reported under the last two. */
export const isOutOfRoom = hasCode(FULL, IOERR, CANTOPEN);

/**
 * One SQLite file, under the schema name `file`. It is attached to an empty connection, because libsql keeps a
 * connection open until its statements are garbage-collected, whereas DETACH closes the file at once.
 *
 * libsql aborts the process on text that is not UTF-8, so select stored text as a BLOB: the file may be damaged.
 */
export class SqliteFile {
  private readonly db = new Database(":memory:");
  private readonly statements = new Map<string, Database.Statement>();

  /** `parameters` are those of an SQLite URI, such as `mode=ro`. */
  constructor(path: string, parameters = "", { readsDamaged = false } = {}) {
    // Set on the connection, so that it also holds for a copy made by VACUUM INTO.
    this.exec("PRAGMA secure_delete = ON; PRAGMA fullfsync = ON");
    // This makes SQLite read a file that is shorter than its header says.
    if (readsDamaged) this.exec("PRAGMA writable_schema = ON");
    this.run("ATTACH ? AS file", `${pathToFileURL(path).href}?${parameters}`);
  }

  exec(sql: string): void {
    this.db.exec(sql);
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.prepared(sql).run(values);
  }

  rows<Row extends SqlValue[]>(sql: string, ...values: SqlValue[]): Row[] {
    return this.prepared(sql).all(values) as Row[];
  }

  /** The first value that the pragma gives. */
  pragma(text: string): SqlValue | undefined {
    return this.rows(`PRAGMA file.${text}`)[0]?.[0];
  }

  transaction<T>(work: () => T): T {
    this.exec("BEGIN");
    try {
      const result = work();
      this.exec("COMMIT");
      return result;
    } finally {
      this.rollBack();
    }
  }

  close(): void {
    this.rollBack();
    this.exec("DETACH file");
    this.statements.clear();
    this.db.close();
  }

  /** After a disk error, SQLite has usually rolled back by itself. */
  private rollBack(): void {
    if (this.db.inTransaction) this.exec("ROLLBACK");
  }

  private prepared(sql: string): Database.Statement {
    let statement = this.statements.get(sql);
    if (!statement) {
      statement = this.db.prepare(sql);
      if (statement.reader) statement.raw();
      this.statements.set(sql, statement);
    }
    return statement;
  }
}

/** Closes the file after `work`. */
export function withFile<T>(file: SqliteFile, work: (file: SqliteFile) => T): T {
  try {
    return work(file);
  } finally {
    file.close();
  }
}
