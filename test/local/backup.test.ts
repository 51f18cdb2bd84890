import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { backUp, restore } from "../../infra/local/backup.ts";
import { runCli } from "../support/cli.ts";
import { note, range, runEnd, runStart, seqsOf } from "../support/events.ts";
import { startReceiver } from "../support/receiver.ts";
import { until } from "../support/wait.ts";
import { filesOf, folderWith, RELEASED, serveFrom } from "./support.ts";

it("backs up a service under load, and restores its rows, runs, keys and subscriptions", async () => {
  const [home, elsewhere] = [folderWith(), folderWith()];
  const file = join(elsewhere, "runfeed.backup");
  const receiver = await startReceiver((_request, response) => response.end());
  onTestFinished(receiver.close);
  const { api, close, rootKey } = await serveFrom(join(home, "data"));
  const { secret } = await api.ok("POST", "/v1/subscriptions", { url: receiver.url, types: ["run.finished"] });
  const { key } = await api.ok("POST", "/v1/keys", { scopes: ["read"] });
  await api.session("i").append(runStart({ runId: "before" }), runEnd());
  const { lastSeq } = await api.session("busy").append(note());

  let backedUp: unknown;
  const backingUp = runCli(["backup", file], { home }).then((result) => (backedUp = result));
  while (!backedUp) await api.session("busy").append(note());
  expect(await backingUp).toMatchObject({ code: 0, stderr: "" });
  expect([readdirSync(elsewhere), statSync(file).mode & 0o077]).toEqual([["runfeed.backup"], 0]);
  const rows = await api.session("i").rows();
  await close();

  expect(await runCli(["restore", file], { home: elsewhere })).toMatchObject({ code: 0, stderr: "" });
  const restored = await serveFrom(join(elsewhere, "data"));
  expect(restored.rootKey).toBe(rootKey);
  expect(await restored.api.session("i").rows()).toEqual(rows);
  const busy = seqsOf(await restored.api.session("busy").rows());
  expect(busy).toEqual(range(Math.max(busy.length, lastSeq), 1));
  const listed = async () =>
    (await restored.api.send("GET", "/v1/runs", undefined, { authorization: `Bearer ${key}` })).body;
  await expect.poll(listed, { timeout: 30_000 }).toMatchObject({ runs: [{ runId: "before" }] });
  await restored.api.session("i").append(runStart({ runId: "after" }), runEnd());
  await until(() => receiver.verified(secret).some(({ data }) => data.runId === "after"));
});

it("refuses, with the reason, what would lose data or defeat an erasure", async () => {
  const [folder, out] = [folderWith(), folderWith()];
  await (await serveFrom(folder)).close();
  const file = join(out, "backup");
  await backUp(folder, file);
  await expect(backUp(folder, file)).rejects.toThrow("exists");
  await expect(backUp(folder, join(folder, "lock", "backup"))).rejects.toThrow("cannot be in the data folder");
  await expect(backUp(folder, join(out, "missing", "backup"))).rejects.toThrow("There is no folder");
  await expect(backUp(folderWith(RELEASED["0.2.0"].files), join(out, "old"))).rejects.toThrow(
    "migrate an older folder",
  );

  const before = filesOf(folder);
  await expect(restore(file, folder)).rejects.toThrow("is not empty");
  expect(filesOf(folder)).toEqual(before);
  const whole = readFileSync(file);
  for (const bytes of ["", "not a database", whole.subarray(0, -100), readFileSync(join(folder, "runfeed.db"))]) {
    writeFileSync(file, bytes);
    await expect(restore(file, join(out, "data"))).rejects.toThrow("not a whole backup");
  }
  expect(readdirSync(out)).toEqual(["backup"]);
});
