import { cpSync, existsSync, readdirSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { filesOf, folderWith, largeReleasedFolder } from "../local/support.ts";
import { apiAt } from "../support/api.ts";
import { startCli, startServe } from "../support/cli.ts";
import { denseText, note, range } from "../support/events.ts";
import { seededInts } from "../support/panes.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const KILLS = process.env.SOAK ? 24 : 3;
const COPIES = process.env.SOAK ? 200 : 20;

it(`loses nothing to ${KILLS} kills during a migration`, { timeout: 1_800_000 }, async () => {
  const { path, expectWhole } = await largeReleasedFolder(6_000);
  const int = seededInts(25);
  const stages = ["dynamodb.scratch", "runfeed.db.draft", "runfeed.db"];
  let interrupted = 0;
  for (const kill of range(KILLS)) {
    const home = folderWith();
    const data = join(home, "data");
    cpSync(path, data, { recursive: true });
    const { child, exited } = startCli(["serve", "--port", "0"], { home });
    const [stage, bytes] = [
      join(data, stages[kill % stages.length]),
      kill % stages.length === 1 ? int(0, 10_000_000) : 0,
    ];
    await until(
      () => statSync(stage, { throwIfNoEntry: false })?.size >= bytes || existsSync(join(data, "runfeed.db")),
    );
    child.kill("SIGKILL");
    await exited;
    if (readdirSync(data).some((name) => name.startsWith("dynamodb"))) interrupted++;

    const serve = await startServe({ home });
    onTestFinished(() => serve.stop());
    await expectWhole(apiAt(serve.url, serve.key), data);
    await serve.stop();
    expect(readdirSync(data).filter((name) => /dynamodb|draft|ready/.test(name))).toEqual([]);
    rmSync(data, { recursive: true });
  }
  console.log(`${KILLS} kills, ${interrupted} before the migration had finished`);
  expect(interrupted).toBeGreaterThan(0);
});

it(`either refuses or serves whole each of ${COPIES} partial copies`, { timeout: 1_800_000 }, async () => {
  const [int, path] = [seededInts(25), folderWith()];
  const original = await startStack({ dataPath: path });
  for (const n of range(60)) await original.api.session("i").append(note(denseText(int(10, 3_000), n)));
  const rows = await original.api.session("i").rows();
  await original.close();
  const files = filesOf(path);
  const names = Object.keys(files).filter((name) => files[name]);

  const outcomes = { refused: 0, whole: 0 };
  for (const _ of range(COPIES)) {
    const copy = folderWith(files);
    const name = int(0, 1) ? "runfeed.db" : names[int(0, names.length - 1)];
    if (int(0, 3)) truncateSync(join(copy, name), int(0, statSync(join(copy, name)).size - 1));
    else rmSync(join(copy, name));
    const before = filesOf(copy);
    const stack = await startStack({ dataPath: copy }).catch((error) => error);
    if (stack instanceof Error) {
      expect(stack.message).toContain("Nothing was changed");
      expect(filesOf(copy)).toEqual(before);
    } else {
      const served = await stack.api.session("i").rows().finally(stack.close);
      expect(served, name).toEqual(rows);
    }
    outcomes[stack instanceof Error ? "refused" : "whole"]++;
  }
  console.log(`${COPIES} partial copies: ${outcomes.refused} refused, ${outcomes.whole} whole`);
  expect(outcomes.refused).toBeGreaterThan(0);
});
