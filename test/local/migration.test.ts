import { readdirSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ClassicLevel } from "classic-level";
import { describe, expect, it } from "vitest";
import { note } from "../support/events.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { filesOf, flipBit, folderWith, RELEASED, serveFrom } from "./support.ts";

const PARTS = ["encryption-key", "folder.json", "lock", "root-key", "runfeed.db"];

describe.each(Object.entries(RELEASED))("a folder of release %s", (_, { files, rows, runs, total }) => {
  const renamed = (from: string, to: string, among = files) =>
    Object.fromEntries(Object.entries(among).map(([name, content]) => [name.replace(from, to), content]));

  async function expectWhole(path: string, options = {}) {
    const stack = await serveFrom(path, options);
    expect(await stack.api.session("i").rows()).toMatchObject(rows);
    await stack.close();
  }

  it("opens with its rows, runs, totals and encrypted subscription, and leaves no old copy", async () => {
    const [path, progress] = [folderWith(files), []];
    const { api, close, isNew } = await serveFrom(path, { onProgress: (message) => progress.push(message) });
    expect(progress.join("\n")).toMatch(/^Moving the data[\s\S]*Moved \d+ items/);
    expect(isNew).toBe(false);
    expect(await api.session("i").rows()).toMatchObject(rows);
    await until(async () => (await api.ok("GET", "/v1/runs")).complete);
    expect((await api.ok("GET", "/v1/runs")).runs).toMatchObject(
      runs ?? [{ runId: rows[0].runId, status: "succeeded" }],
    );
    const stats = await api.ok("GET", "/v1/stats?since=2026-12-01T00:00:00Z&until=2027-01-01T00:00:00Z");
    expect(stats.total).toMatchObject(total ?? { runs: 1, toolCalls: 1 });
    const [{ id }] = (await api.ok("GET", "/v1/subscriptions")).subscriptions;
    await api.ok("PATCH", `/v1/subscriptions/${id}`, { url: "http://127.0.0.1:9/other" });
    expect(await api.session("i").append(note())).toMatchObject({ lastSeq: rows.length + 1 });
    expect((await api.ok("GET", "/v1/sessions")).sessions).toHaveLength(1);
    await close();
    expect(readdirSync(path).sort()).toEqual(PARTS);
  });

  it("is finished from each state that a killed migration can leave", async () => {
    const done = folderWith(files);
    await expectWhole(done);
    const database = filesOf(done)["runfeed.db"];
    const moved = renamed("dynamodb/", "dynamodb.migrated/");
    for (const state of [
      { ...files, ...renamed("dynamodb/", "dynamodb.scratch/"), "runfeed.db.draft": database.slice(0, 8_000) },
      // The earlier release may have run since, so this one is not trusted.
      { ...files, "runfeed.db.ready": "" },
      { ...moved, "runfeed.db.ready": database },
      { ...moved, "runfeed.db": database },
    ]) {
      const path = folderWith(state);
      await expectWhole(path);
      expect(readdirSync(path).sort()).toEqual(PARTS);
    }
    await expect(startStack({ dataPath: folderWith({ ...files, "runfeed.db": database }) })).rejects.toThrow(
      "two tables",
    );
  });

  const at = (path, name) => join(path, "dynamodb", name);
  const remove = (name) => (path) => rmSync(at(path, name), { recursive: true });
  const cut = (name, bytes) => (path) => truncateSync(at(path, name), bytes);
  const flip = (name, placeOf) => (path) => flipBit(at(path, name), placeOf);

  it.each([
    ["no CURRENT", remove("CURRENT"), true],
    ["an empty CURRENT", cut("CURRENT", 0), true],
    ["no manifest", remove("MANIFEST-000004"), true],
    ["a damaged manifest", flip("MANIFEST-000004", () => 20), true],
    ["a manifest cut short", cut("MANIFEST-000004", 60), true],
    ["no table file", remove("000005.ldb")],
    ["a table file cut short", cut("000005.ldb", 100)],
    ["a damaged key", flip("000005.ldb", (bytes) => bytes.indexOf("index-global") + 2)],
    ["no journal", remove("000006.log")],
    ["a damaged journal", flip("000006.log", () => 30)],
    ["no table", remove("")],
    ["no encryption key", (path) => rmSync(join(path, "encryption-key")), true],
  ])("with %s is refused untouched, and starts after a repair", async (_, damage, isAllSaved) => {
    const path = folderWith(files);
    damage(path);
    const before = filesOf(path);
    await expect(startStack({ dataPath: path })).rejects.toThrow(/Nothing was changed\. Restore it .*--repair/);
    expect(filesOf(path)).toEqual(before);
    if (isAllSaved) await expectWhole(path, { repair: true });
    else await (await serveFrom(path, { repair: true })).api.session().append(note());
  });
});

it("refuses a folder whose journal is shorter than its stamp says", async () => {
  const path = folderWith(RELEASED["0.2.0"].files);
  truncateSync(join(path, "dynamodb", "000006.log"), 500);
  await expect(startStack({ dataPath: path })).rejects.toThrow("000006.log is cut short");
});

it("refuses a commit that fails its checksum, and after a repair states its rows as lost", async () => {
  const path = folderWith(RELEASED["0.2.0"].files);
  const db = new ClassicLevel(join(path, "dynamodb"));
  const [key, text] = (await db.iterator().all()).find(([, value]) => /session#.*"last":\{"N":"6"/.test(value));
  await db.put(key, text.replace('"pages"', '"qages"'));
  await db.close();
  writeFileSync(join(path, "folder.json"), '{"version":1}');
  await expect(startStack({ dataPath: path })).rejects.toThrow("an item fails its checksum");
  const rows = await (await serveFrom(path, { repair: true })).api.session("i").rows();
  expect(rows.map(({ unreadable }) => Boolean(unreadable))).toEqual([false, false, false, false, true, true]);
});
