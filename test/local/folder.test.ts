import { existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { SqliteFile } from "../../infra/local/store/sqlite.ts";
import { denseText, note, range, runEnd, seqsOf } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { startStack } from "../support/stack.ts";
import { filesOf, flipBit, folderWith, RELEASED, select, serveFrom } from "./support.ts";

const ROWS = 40;
const PAGE = 4_096;
const contentsOf = (rows) => rows.map(({ content, unreadable }) => (unreadable ? "?" : content));
const written = (...lost: number[]) => range(ROWS, 1).map((seq) => (lost.includes(seq) ? "?" : denseText(60, seq)));
const databaseIn = (path: string) => join(path, "runfeed.db");

/** The files of a folder with a commit for every two rows: copied while it was in use, and after a clean stop. */
let [inUse, stopped] = [{}, {}];
beforeAll(async () => {
  const { path, remove } = tempFolder();
  const stack = await startStack({ dataPath: path });
  const notes = written().map((content) => note(content));
  while (notes.length) await stack.api.session("i").append(...notes.splice(0, 2));
  inUse = filesOf(path);
  await stack.close();
  stopped = filesOf(path);
  remove();
});

describe("a damaged folder", () => {
  const remove = (name) => (path) => rmSync(join(path, name));
  const cut = (bytesOf) => (path) => truncateSync(databaseIn(path), bytesOf(statSync(databaseIn(path)).size));
  const write = (name, text) => (path) => writeFileSync(join(path, name), text);

  it.each([
    ["runfeed.db is missing or empty", remove("runfeed.db")],
    ["runfeed.db is missing or empty", cut(() => 0)],
    ["runfeed.db is damaged or cut short", cut((size) => size - PAGE)],
    ["runfeed.db is damaged or cut short", cut((size) => size - 1)],
    ["runfeed.db-wal is missing", write("running", "")],
    ["encryption-key is missing", remove("encryption-key")],
    ["encryption-key is empty", write("encryption-key", "")],
    [
      "not the key that this data was written with",
      write("encryption-key", atob(RELEASED["0.1.0"].files["encryption-key"])),
    ],
    ["root-key is empty", write("root-key", "\n")],
    ["root-key is damaged", write("root-key", "\0\0\0\0")],
  ])("is refused untouched, and starts after a repair: %s", async (what, damage) => {
    const path = folderWith(stopped);
    damage(path);
    const before = filesOf(path);
    const { message } = await startStack({ dataPath: path }).catch((error) => error);
    expect(message).toContain(what);
    expect(message).toMatch(/Nothing was changed\. Restore it .* `runfeed serve --repair`/);
    expect(filesOf(path)).toEqual(before);
    await (await serveFrom(path, { repair: true })).api.session().append(note());
  });
});

it("opens a whole copy of a folder in use, and refuses one that lacks its write-ahead log", async () => {
  expect(contentsOf(await (await serveFrom(folderWith(inUse))).api.session("i").rows())).toEqual(written());
  const { "runfeed.db-wal": _, ...partial } = inUse;
  await expect(startStack({ dataPath: folderWith(partial) })).rejects.toThrow("runfeed.db-wal is missing");
});

it("refuses a later release's folder, and one that is in use", async () => {
  const later = folderWith({ ...stopped, "folder.json": btoa('{"version":99}') });
  await expect(startStack({ dataPath: later })).rejects.toThrow("Upgrade");
  const path = folderWith();
  await serveFrom(path);
  await expect(startStack({ dataPath: path })).rejects.toThrow("is locked by another runfeed serve");
});

it("starts with no lock folder, a key saved with CRLF, an odd name, or a first start that was cut off", async () => {
  const path = folderWith(stopped);
  rmSync(join(path, "lock"), { recursive: true });
  writeFileSync(join(path, "encryption-key"), `\ufeff${atob(stopped["encryption-key"]).trim()}\r\n`);
  expect(contentsOf(await (await serveFrom(path)).api.session("i").rows())).toEqual(written());

  const fresh = join(folderWith(), "it's 100% é?#");
  await expect(startStack({ dataPath: fresh, sqsEndpoint: "not a URL" })).rejects.toThrow("Cannot set up SQS");
  expect(existsSync(join(fresh, "encryption-key"))).toBe(false);
  await (await serveFrom(fresh)).api.session().append(note());
  expect([statSync(fresh).mode & 0o077, existsSync(databaseIn(fresh))]).toEqual([0, true]);
});

it("repairs on request: every row and list is back, and the file is kept as it was found", async () => {
  const path = folderWith({ ...stopped, "root-key": "" });
  const repaired = await serveFrom(path, { repair: true });
  expect(contentsOf(await repaired.api.session("i").rows())).toEqual(written());
  expect((await repaired.api.ok("GET", "/v1/sessions")).sessions).toHaveLength(1);
  const kept = readdirSync(path).find((name) => name.startsWith("table.before-repair"));
  expect(filesOf(join(path, kept))["runfeed.db"]).toBe(stopped["runfeed.db"]);
  await repaired.close();
  expect(await (await serveFrom(path)).api.session("i").append(note())).toMatchObject({ lastSeq: ROWS + 1 });
});

describe("damage inside the file", () => {
  /** Where the stored bytes of the commit that begins at `seq` are. */
  function placeOf(path: string, seq: number) {
    const sk = `log#${String(seq).padStart(12, "0")}`;
    const [[item]] = select(path, "SELECT item FROM items WHERE pk GLOB 'session#*' AND sk = ?", sk);
    return readFileSync(databaseIn(path)).indexOf(item);
  }

  it.each([19, ROWS - 1])("to commit %i costs only that commit, which is stated", async (seq) => {
    const path = folderWith(stopped);
    const at = placeOf(path, seq) + 100;
    flipBit(databaseIn(path), () => at);
    const { api, logs } = await serveFrom(path);
    expect(contentsOf(await api.session("i").rows())).toEqual(written(seq, seq + 1));
    expect(await api.session("i").append(note())).toMatchObject({ lastSeq: ROWS + 1 });
    expect(logs).toContainEqual(expect.objectContaining({ message: "A stored item is damaged" }));
  });

  it.each([
    ["a block of totals is made good at once", "totals#*", false],
    ["a run's record is made good by a repair", "runs#*#*", true],
  ])("to %s", async (_, pk, repair) => {
    const path = folderWith();
    const first = await serveFrom(path);
    await first.api.session("i").append(runEnd(), runEnd("failed", { runId: "second" }));
    const shown = async (api) => ({
      runs: (await api.ok("GET", "/v1/runs")).runs.length,
      stats: await api.ok("GET", "/v1/stats"),
    });
    const whole = { runs: 2, stats: { complete: true, total: { runs: 2, failed: 1 } } };
    await expect.poll(() => shown(first.api), { timeout: 30_000 }).toMatchObject(whole);
    await first.close();

    const [[item]] = select(path, "SELECT item FROM items WHERE pk GLOB ?", pk);
    flipBit(databaseIn(path), (bytes) => bytes.indexOf(item.subarray(0, 32)));
    const { api } = await serveFrom(path, { repair });
    await expect.poll(() => shown(api), { timeout: 30_000 }).toMatchObject(whole);
  });

  it("to a whole page is a 503 that names the cure, and after the repair costs only that page", async () => {
    const path = folderWith(stopped);
    const page = Math.floor(placeOf(path, 19) / PAGE) * PAGE;
    writeFileSync(databaseIn(path), readFileSync(databaseIn(path)).fill(0xff, page, page + PAGE));
    const damaged = await serveFrom(path);
    await expect(damaged.api.session("i").rows()).rejects.toThrow(/503.*runfeed serve --repair/);
    await damaged.close();

    const rows = await (await serveFrom(path, { repair: true })).api.session("i").rows();
    const lost = seqsOf(rows.filter(({ unreadable }) => unreadable));
    expect(contentsOf(rows)).toEqual(written(...lost));
    expect(lost).toContain(19);
    expect(lost.length).toBeLessThan(15);
  });

  it.each([
    ["cut", (file) => truncateSync(file, 60)],
    ["changed", (file) => flipBit(file, () => 3)],
  ])("with its first page %s is refused, and a repair does not put an empty table in its place", async (_, damage) => {
    const path = folderWith(stopped);
    damage(databaseIn(path));
    await expect(startStack({ dataPath: path })).rejects.toThrow("runfeed.db is damaged or cut short");
    await expect(startStack({ dataPath: path, repair: true })).rejects.toThrow("Nothing can be read");
  });

  it("is found at the start if the folder was not closed", async () => {
    const path = folderWith({ ...stopped, running: "", "runfeed.db-wal": "" });
    writeFileSync(databaseIn(path), readFileSync(databaseIn(path)).fill(0, 12 * PAGE, 13 * PAGE));
    await expect(startStack({ dataPath: path })).rejects.toThrow("runfeed.db is damaged");
  });
});

describe("the disk", () => {
  it("is synced before the reply, once for writes that came together", async () => {
    const { services } = await serveFrom(folderWith(), { syncsWrites: undefined });
    const spy = vi.spyOn(SqliteFile.prototype, "transaction");
    const put = (n) => services.table.put({ pk: "test", sk: `${n}` }).then(() => spy.mock.results[0]?.type);
    expect(await Promise.all(range(20).map(put))).toEqual(range(20).map(() => "return"));
    expect(spy.mock.calls.length).toBeLessThanOrEqual(2);
    const [file] = spy.mock.contexts;
    spy.mockRestore();
    expect([file.pragma("journal_mode"), file.pragma("synchronous")]).toEqual(["wal", 2]);
  });

  it("acknowledges nothing, and is not called healthy, once the folder is removed from under it", async () => {
    const path = folderWith(stopped);
    const { api } = await serveFrom(path);
    rmSync(path, { recursive: true });
    expect((await api.send("POST", `${api.session("i").path}/timeline`, [runEnd()])).status).toBe(503);
    expect(await api.send("GET", "/health")).toMatchObject({ status: 503, text: expect.stringContaining("removed") });
  });
});
