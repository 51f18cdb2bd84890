import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folderWith } from "../local/support.ts";
import { apiAt } from "../support/api.ts";
import { runCli, startCli, startServe } from "../support/cli.ts";
import { currentReceipts, typesOf } from "../support/events.ts";
import { History } from "../support/history.ts";
import { claude } from "../support/records.ts";
import { append } from "../support/sessions.ts";
import { until } from "../support/wait.ts";
import { listRuns, release } from "./release.ts";

/** What a release's recorder left in its home, taken up by this one. Both are driven only by their commands. */

const filesIn = (folder: string) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile())
    : [];

async function serve(options) {
  const server = await startServe(options);
  onTestFinished(() => server.stop());
  return { ...server, api: apiAt(server.url, server.key) };
}

function watch(folder: string, options) {
  const { child, exited } = startCli(["watch", folder], options);
  const stop = () => child.kill() && exited;
  onTestFinished(stop);
  return stop;
}

it(`stores once each turn that release ${release.version} spooled, whether or not it had been sent`, async () => {
  const home = folderWith();
  const [old, spool, agent] = [{ home, bin: release.bin }, join(home, "spool"), join(folderWith(), "agent.js")];
  async function spoolTurn(session: string) {
    const records = [claude.init(session), claude.call("c1"), claude.output("c1"), claude.result("Done")];
    writeFileSync(agent, records.map((record) => `console.log(${JSON.stringify(JSON.stringify(record))});`).join(""));
    await runCli(["run", "--instance", "spooled", "--session", session, "--", process.execPath, agent], old);
  }

  // As after a kill between the service's reply and the file's removal.
  await spoolTurn("sent");
  const copy = folderWith();
  cpSync(spool, copy, { recursive: true, filter: (path) => path === spool || path.endsWith(".json") });
  const before = await serve(old);
  await runCli(["flush"], old);
  const sent = await until(async () => {
    const rows = await before.api
      .session("spooled", "sent")
      .rows()
      .catch(() => []);
    return rows.at(-1)?.type === "run_end" && rows;
  });
  await before.stop();
  await spoolTurn("unsent");
  cpSync(copy, spool, { recursive: true });
  expect(filesIn(copy)).not.toEqual([]);

  const { api } = await serve({ home });
  expect(await runCli(["flush"], { home })).toMatchObject({ code: 0, stderr: "" });
  expect(filesIn(spool).filter((name) => name.endsWith(".json"))).toEqual([]);
  expect(await api.session("spooled", "sent").rows()).toEqual(sent);
  expect(typesOf(await api.session("spooled", "unsent").rows())).toEqual(typesOf(sent));
  expect(typesOf(sent)).toContain("tool_call");
});

it(`stores once each turn of the sessions that release ${release.version} had recorded in part`, async () => {
  const [home, source, watched] = [folderWith(), folderWith(), folderWith()];
  const history = new History(source, [], { turns: 5, calls: 2 });
  history.addClaude();
  history.addCodex();
  const { claude: ofClaude, codex: ofCodex } = history.truth;

  // Each file is cut in the middle. 0.1.0 could only import, which needs a turn to have ended.
  const rests = filesIn(source).map((name) => {
    const lines = readFileSync(join(source, name), "utf8").split(/(?<=\n)/);
    const endsTurn = (line, at) => at >= lines.length / 2 && /"end_turn"|"task_complete"/.test(line);
    const cut = release.listsRuns ? lines.length >> 1 : lines.findIndex(endsTurn) + 1;
    append(join(watched, name), lines.slice(0, cut).join(""));
    return () => append(join(watched, name), lines.slice(cut).join(""));
  });

  const old = { home, bin: release.bin };
  const before = await serve(old);
  if (release.listsRuns) {
    const stop = watch(watched, old);
    await until(() => filesIn(join(home, "watch")).filter((name) => name.endsWith(".json")).length >= 2, "bookmarks");
    await until(async () => (await before.api.ok("GET", "/v1/sessions")).sessions.length === 2);
    await stop();
  } else {
    expect(await runCli(["import", ...filesIn(watched).map((name) => join(watched, name))], old)).toMatchObject({
      code: 0,
    });
  }
  expect((await before.api.ok("GET", "/v1/sessions")).sessions).toHaveLength(2);
  await before.stop();
  for (const appendRest of rests) appendRest();

  const { api } = await serve({ home });
  watch(watched, { home });
  const [runs, toolCalls] = [ofClaude.runs + ofCodex.runs, ofClaude.toolCalls + ofCodex.toolCalls];
  // 0.1.0 stored no tokens.
  const tokens = release.listsRuns ? { tokens: { output: ofClaude.tokens.output + ofCodex.tokens.output } } : {};
  const total = async () => (await api.ok("GET", "/v1/stats?status=succeeded")).total;
  await expect.poll(total, { timeout: 60_000, interval: 250 }).toMatchObject({ runs, toolCalls, ...tokens });

  expect(await listRuns(api)).toHaveLength(runs);
  const { sessions } = await api.ok("GET", "/v1/sessions");
  const rows = await Promise.all(
    sessions.map(({ instanceId, sessionId }) => api.session(instanceId, sessionId).rows()),
  );
  expect(rows.flatMap(currentReceipts)).toHaveLength(toolCalls);
  for (const type of ["run_start", "command"]) {
    expect(
      rows.flat().filter((row) => row.type === type),
      type,
    ).toHaveLength(runs);
  }
});
