import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { chmod, copyFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import { parseJson } from "../../lib/capture/json.ts";
import {
  ENCRYPTION_KEY,
  FOLDER_VERSION,
  isSound,
  ROOT_KEY,
  readStamp,
  readText,
  STAMP,
  type Stamp,
} from "./folder-damage.ts";
import { sync } from "./store/build.ts";
import { sizeOf } from "./store/reserve.ts";
import { SqliteFile, withFile } from "./store/sqlite.ts";
import { DATABASE } from "./store/store.ts";

/** A backup is a copy of the database, with these files of the folder in one more table. */
const FILES = [STAMP, ENCRYPTION_KEY, ROOT_KEY];
const PRIVATE = { mode: 0o600, flush: true };

/** Writes the folder, as it is at one instant, to a new file. A service may be using the folder meanwhile. */
export async function backUp(folder: string, path: string): Promise<void> {
  const source = join(folder, DATABASE);
  if (!sizeOf(source)) {
    throw new Error(
      `${folder} has no ${DATABASE}. Pass --data, or start \`runfeed serve\` once to migrate an older folder.`,
    );
  }
  if (readStamp(folder).version !== FOLDER_VERSION || !readText(folder, ENCRYPTION_KEY)) {
    throw new Error(`${folder} is damaged, or another release wrote it. \`runfeed serve\` says which.`);
  }
  if (existsSync(path)) throw new Error(`${path} exists. Name a new file.`);
  if (!existsSync(dirname(path))) throw new Error(`There is no folder ${dirname(path)}.`);
  if ((realpathSync(dirname(path)) + sep).startsWith(realpathSync(folder) + sep)) {
    throw new Error("A backup cannot be in the data folder, where it would outlive an erasure. Name a file elsewhere.");
  }

  const draft = `${path}.${process.pid}.draft`;
  try {
    writeFileSync(draft, "", PRIVATE);
    withFile(new SqliteFile(source, "mode=ro"), (file) => file.run("VACUUM file INTO ?", draft));
    withFile(new SqliteFile(draft), (file) => {
      file.exec("CREATE TABLE file.folder_files (name TEXT PRIMARY KEY, content TEXT)");
      for (const name of FILES)
        file.run("INSERT INTO folder_files VALUES (?, ?)", name, readText(folder, name) ?? null);
    });
    await sync(draft);
    renameSync(draft, path);
    await sync(dirname(path), { isFolder: true });
  } catch (error) {
    rmSync(draft, { force: true });
    throw new Error(`Could not back up ${folder} to ${path}: ${(error as Error).message}`);
  }
}

/** Makes a data folder from a backup. It never overwrites one. */
export async function restore(path: string, folder: string): Promise<void> {
  const files = filesIn(path);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  if (readdirSync(folder).length) {
    throw new Error(`${folder} is not empty. Stop the service and move the folder away, or pass another --data.`);
  }
  const draft = join(folder, `${DATABASE}.draft`);
  try {
    // These go first, so that `serve` takes an interrupted restore for a damaged folder and not for a new one.
    for (const [name, content] of files) writeFileSync(join(folder, name), `${content}\n`, PRIVATE);
    await copyFile(path, draft);
    await chmod(draft, PRIVATE.mode);
    withFile(new SqliteFile(draft), (file) => file.exec("DROP TABLE folder_files"));
    await sync(draft);
    renameSync(draft, join(folder, DATABASE));
    await sync(folder, { isFolder: true });
  } catch (error) {
    for (const name of readdirSync(folder)) rmSync(join(folder, name));
    throw new Error(`Could not restore ${path} to ${folder}: ${(error as Error).message}`);
  }
}

function filesIn(path: string): [name: string, content: string][] {
  if (!existsSync(path)) throw new Error(`There is no file ${path}.`);
  const unusable = new Error(`${path} is not a whole backup made by \`runfeed backup\`.`);
  if (!statSync(path).isFile() || !isSound(path, { readsAll: true })) throw unusable;
  const files = withFile(new SqliteFile(path, "immutable=1"), (file) => {
    if (!file.rows("SELECT 1 FROM file.sqlite_schema WHERE name = 'folder_files'").length) throw unusable;
    const select = "SELECT CAST(content AS BLOB) FROM folder_files WHERE name = ? AND content IS NOT NULL";
    return FILES.flatMap((name) =>
      file.rows(select, name).map(([content]): [string, string] => [name, String(content)]),
    );
  });
  const { version = 0 } = (parseJson(new Map(files).get(STAMP) ?? "") ?? {}) as Partial<Stamp>;
  if (version > FOLDER_VERSION) throw new Error(`A later release of runfeed made the backup ${path}. Upgrade.`);
  return files;
}
