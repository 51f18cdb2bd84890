import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Store } from "../../infra/local/store/store.ts";
import { decompress } from "../../lib/store/log/commit.ts";
import { command, range, result, runEnd, runStart, start } from "../support/events.ts";
import { seededInts } from "../support/panes.ts";
import { until } from "../support/wait.ts";
import { commitKeysOf, filesHolding, folderWith, RELEASED, select, serveFrom } from "./support.ts";

const TEXT = "a private remark";

/** The items that hold `text`, plainly or in a commit, with the keys that they are encrypted under. */
async function itemsHolding(stack, path: string, text: string) {
  const unpacked = ({ sk, body }) => (sk.S.startsWith("log#") && body ? decompress(body.B).json : "");
  const items = (await stack.scan()).filter((item) => (JSON.stringify(item) + unpacked(item)).includes(text));
  const keyOf = "SELECT key FROM items JOIN item_keys USING (id) WHERE pk = ? AND sk = ?";
  return items.map((item) => ({ item, key: select(path, keyOf, item.pk.S, item.sk.S)[0]?.[0] }));
}

async function expectErased(stack, path: string, session, text: string) {
  await until(async () => (await stack.api.ok("GET", "/v1/runs")).complete);
  await stack.settle();
  const held = await itemsHolding(stack, path, text);
  const keys = [...held.map(({ key }) => key), ...commitKeysOf(path, session.instanceId)];
  const commits = held.flatMap(({ item }) => (item.body?.B ? Buffer.from(item.body.B) : []));
  expect(commits).not.toEqual([]);
  expect(filesHolding(path, keys)).not.toEqual([]);

  await stack.api.ok("DELETE", session.path);
  await stack.settle();
  expect(await itemsHolding(stack, path, text)).toEqual([]);
  const needles = [text, ...keys, ...commits, ...commits.map((commit) => commit.toString("base64"))];
  await expect.poll(() => filesHolding(path, needles), { timeout: 30_000 }).toEqual([]);
}

it("leaves neither the text, nor a commit or key that could give it back, in any file while serving", async () => {
  const path = folderWith();
  const stack = await serveFrom(path);
  const [erased, kept] = [stack.api.session(), stack.api.session()];
  for (const [session, text] of range(10).flatMap(() => [
    [erased, TEXT],
    [kept, "public"],
  ])) {
    await session.append(runStart({ objective: text, labels: { repo: text } }), command(text));
    await session.append(start("c", { args: text }), result("c", { result: text }), runEnd("failed", { detail: text }));
  }
  const before = await kept.rows();
  await expectErased(stack, path, erased, TEXT);
  expect(await kept.rows()).toEqual(before);
});

it.each([false, true])(
  "erases from a migrated folder too, and from what a repair set aside (repair: %s)",
  async (repair) => {
    const path = folderWith({
      ...RELEASED["0.2.0"].files,
      "dynamodb.before-repair-1/000003.log": btoa("Fix the test"),
    });
    const stack = await serveFrom(path, { repair });
    await expectErased(stack, path, stack.api.session("i"), "Fix the test");
    expect(readdirSync(path).filter((name) => name.startsWith("dynamodb"))).toEqual([]);
  },
);

it("leaves no replaced item's key in the file, however SQLite has moved the rows", async () => {
  const [path, int] = [folderWith(), seededInts(25)];
  const store = new Store(path, { syncsWrites: false });
  const keys = () => new Set(select(path, "SELECT hex(key) FROM item_keys").flat());
  const seen = new Set();
  for (const round of range(12)) {
    await store.write(() => {
      for (const n of new Set(range(500).map(() => int(0, 300 * round + 300)))) {
        if (int(0, 4)) store.put({ pk: { S: "p" }, sk: { S: `${n}` }, text: { S: "x".repeat(int(0, 1_500)) } });
        else store.delete({ pk: "p", sk: `${n}` });
      }
    });
    for (const key of keys()) seen.add(key);
  }
  store.close();
  const [current, file] = [keys(), readFileSync(join(path, "runfeed.db"))];
  const retired = [...seen].filter((key) => !current.has(key));
  expect(retired.length).toBeGreaterThan(1_000);
  expect(retired.filter((key) => file.includes(key, "hex"))).toEqual([]);
});
