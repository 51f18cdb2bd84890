import { cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { apiAt } from "../support/api.ts";
import { runCli, startCli, startServe } from "../support/cli.ts";
import { History } from "../support/history.ts";
import { append, useFolders } from "../support/sessions.ts";
import { until } from "../support/wait.ts";

const newFolder = useFolders();

it("totals what was served, and announces each run once, though watch and the service are both killed", async () => {
  const [home, source, watched] = [newFolder().path, newFolder().path, newFolder().path];
  const history = new History(source);
  // Only a turn that is dated after watch starts is announced.
  history.startAt(Date.now() + 600_000);
  history.addClaude();
  history.addCodex();
  const names = readdirSync(source, { recursive: true }).filter((name) => statSync(join(source, name)).isFile());
  const isFirst = (name) => name === names.filter((each) => each.startsWith(".claude")).sort()[0];
  const first = readFileSync(join(source, names.find(isFirst)));
  const third = Math.floor(first.length / 3);
  const grow = (from, to?) => append(join(watched, names.find(isFirst)), first.subarray(from, to));
  const copyOthers = (wanted) => {
    for (const name of names.filter((each) => !isFirst(each) && wanted(each)))
      cpSync(join(source, name), join(watched, name));
  };

  const children = [];
  onTestFinished(() => {
    for (const child of children) child.kill("SIGKILL");
  });
  async function serve() {
    const started = await startServe({ home });
    children.push(started.child);
    return { ...started, api: apiAt(started.url, started.key) };
  }
  async function watch() {
    const cli = startCli(["watch", watched], { home });
    children.push(cli.child);
    await until(() => cli.output.stdout.includes("Read the history"));
    return cli;
  }

  let service = await serve();
  let cli = await watch();
  copyOthers((name) => name.includes("subagents"));
  grow(0, third);
  await until(() => cli.output.stdout.includes("Following Claude Code"));

  await service.stop("SIGKILL");
  grow(third, 2 * third);
  await until(() => cli.output.stderr.includes("trying again"));
  service = await serve();
  await until(() => cli.output.stdout.includes("answers again"));

  cli.child.kill("SIGKILL");
  await cli.exited;
  grow(2 * third);
  copyOthers((name) => !name.includes("subagents"));
  cli = await watch();

  async function totals() {
    const { groups } = await service.api.ok("GET", "/v1/stats?group_by=agent&status=succeeded");
    return Object.fromEntries(groups.map(({ key, runs, toolCalls, tokens }) => [key, { runs, toolCalls, tokens }]));
  }
  const finished = () => service.api.readAll("/v1/events", "&types=run.finished");
  const runs = history.truth.claude.runs + history.truth.codex.runs;
  await until(async () => (await finished()).length >= runs);
  await until(async () => isDeepStrictEqual(await totals(), history.truth)).catch(() => {});
  expect(await totals()).toEqual(history.truth);

  expect((await runCli(["import", watched, "--notify"], { home })).stdout).toContain("Stored 0 events");
  expect(await totals()).toEqual(history.truth);
  expect(await finished()).toHaveLength(runs);
});
