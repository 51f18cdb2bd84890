import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ClassicLevel } from "classic-level";
import { expect, onTestFinished } from "vitest";
import { SqliteFile, withFile } from "../../infra/local/store/sqlite.ts";
import { denseText, range } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { startStack } from "../support/stack.ts";

const fixture = (name: string) => JSON.parse(readFileSync(new URL(name, import.meta.url), "utf8"));

/** For each release, a data folder that it wrote over two starts, and what it then served. */
export const RELEASED = { "0.1.0": fixture("folder-0.1.0.json"), "0.2.0": fixture("folder-0.2.0.json") };

/** A folder of this test's own that holds `files`, given in base64. */
export function folderWith(files = {}) {
  const { path, remove } = tempFolder();
  onTestFinished(remove);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content, "base64");
  }
  return path;
}

export function filesOf(path: string) {
  const names = readdirSync(path, { recursive: true }).filter((name) => statSync(join(path, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(path, name), "base64")]));
}

/** The names of the folder's files that hold any of `needles`. */
export const filesHolding = (path: string, needles: (string | Buffer)[]) =>
  Object.entries(filesOf(path)).flatMap(([name, content]) => {
    const bytes = Buffer.from(content, "base64");
    return needles.some((needle) => bytes.includes(needle)) ? name : [];
  });

export const select = (path: string, sql: string, ...values) =>
  withFile(new SqliteFile(join(path, "runfeed.db"), "mode=ro"), (file) => file.rows(sql, ...values));

/** The keys that a session's commits are encrypted under. Without its key, a commit cannot be read. */
export const commitKeysOf = (path: string, instanceId: string) =>
  select(
    path,
    "SELECT key FROM items JOIN item_keys USING (id) WHERE pk GLOB ? AND sk GLOB 'log#*'",
    `session#*#${instanceId}#*`,
  ).flat();

export function flipBit(file: string, at: (bytes: Buffer) => number) {
  const bytes = readFileSync(file);
  bytes[at(bytes)] ^= 1;
  writeFileSync(file, bytes);
}

export async function serveFrom(dataPath: string, options = {}) {
  const stack = await startStack({ dataPath, ...options });
  onTestFinished(stack.close);
  return stack;
}

/** A folder of release 0.2.0 with `count` more items in its LevelDB, so that migrating it takes a while. */
export async function largeReleasedFolder(count: number) {
  const { files, rows } = RELEASED["0.2.0"];
  const path = folderWith(files);
  const db = new ClassicLevel(join(path, "dynamodb"));
  const hex = (text: string) => Buffer.from(text).toString("hex");
  await db.batch(
    range(count).map((n) => ({
      type: "put",
      key: `item-runfeed~000000/${hex("filler")}/${hex(`${n}`)}/`,
      value: JSON.stringify({ pk: { S: "filler" }, sk: { S: `${n}` }, text: { S: denseText(700, n) } }),
    })),
  );
  await db.compactRange("", "~");
  await db.close();
  async function expectWhole(api, folder = path) {
    expect(await api.session("i").rows()).toMatchObject(rows);
    expect(select(folder, "SELECT count(*) FROM items WHERE pk = 'filler'")).toEqual([[count]]);
  }
  return { path, expectWhole };
}
