import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { jsonLines } from "../support/agents.ts";
import { range } from "../support/events.ts";
import { startProxy } from "../support/proxy.ts";
import { claude, rollout, transcript } from "../support/records.ts";
import { append, codexRow } from "../support/sessions.ts";
import { startStack, useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { datedNow, useWatchers } from "../support/watching.ts";

const stack = useStack();
const newWatcher = useWatchers(stack);
const DAY_MS = 86_400_000;

const turn = (name, result = "ok") => [
  claude.prompt(`Task ${name}`, { promptId: name }),
  claude.call(`${name}-call`),
  claude.output(`${name}-call`, result),
  claude.say("Done"),
];
const records = (turns, from?, id = "s1") =>
  datedNow(transcript(turns, id), from).map((record) => ({ ...record, uuid: `${record.timestamp}${record.uuid}` }));

function machine() {
  const user = newWatcher();
  const ended = async (id = "s1") => (await user.rows(id, "run_end")).map(({ runId }) => runId);
  return {
    ...{ ...user, ended },
    path: (id = "s1") => join(user.home, ".claude/projects/app", `${id}.jsonl`),
    endsWith: (runId, id?) => until(async () => (await ended(id)).includes(runId), `the end of ${runId}`),
    /** The files in which `watch` keeps its place. */
    state(suffix) {
      const names = readdirSync(join(user.home, "watch"), { recursive: true }).filter((name) => name.endsWith(suffix));
      return names.map((name) => join(user.home, "watch", name));
    },
    async stop(cli) {
      await until(
        () => this.state(".json").some((file) => !readFileSync(file, "utf8").includes('"open"')),
        "a bookmark",
      );
      cli.child.kill("SIGKILL");
      await cli.exited;
    },
  };
}

describe("a session file that is rewritten in place with different, longer content", () => {
  it.each(["running", "stopped"])("gives every turn once, with watch %s", async (state) => {
    const m = machine();
    const cli = await m.watch();
    append(m.path(), records(turn("a")));
    await m.endsWith("a");
    if (state === "stopped") await m.stop(cli);
    // The file is never shorter than it was, so only its content can show the rewrite.
    writeFileSync(m.path(), jsonLines(records([...turn("b"), ...turn("c")])), { flag: "r+" });
    if (state === "stopped") await m.watch();
    await m.endsWith("c");
    expect(await m.ended()).toEqual(["a", "b", "c"]);
    expect((await m.rows("s1", "tool_call")).map(({ callId }) => callId)).toEqual(["a-call", "b-call", "c-call"]);
  });
});

it("stores what was written while it was stopped, however long ago, and nothing from before its first start", async () => {
  const m = machine();
  const daysAgo = (days) => Date.now() - days * DAY_MS;
  const write = (id, name, days) =>
    utimesSync(append(m.path(id), records(turn(name), daysAgo(days), id)), 0, daysAgo(days) / 1000);
  write("s1", "a", 1);
  await m.stop(await m.watch());
  for (const file of m.state(".started")) writeFileSync(file, JSON.stringify({ version: 2, at: daysAgo(20) }));
  write("s1", "b", 25);
  write("begun-meanwhile", "c", 10);
  write("earlier", "d", 30);
  await m.watch();
  expect(await Promise.all(["s1", "begun-meanwhile", "earlier"].map(m.ended))).toEqual([["a", "b"], ["c"], []]);
});

it("stores a copy of an old session as history, and announces only what is then added to it", async () => {
  const m = machine();
  await m.watch();
  const turns = [...range(20).flatMap((n) => turn(`old-${n}`)), ...turn("cut").slice(0, 2)];
  append(m.path(), records(turns, Date.now() - 30 * DAY_MS));
  await m.endsWith("cut");
  append(m.path(), records(turn("new")));
  await m.endsWith("new");
  await stack.settle();
  expect(await m.ended()).toHaveLength(22);
  const told = (await m.session("s1").notifications()).map(({ type, data }) => `${type} ${data.runId}`);
  expect(told).toEqual(["run.started new", "run.finished new"]);
});

it.each(["running", "stopped"])(
  "sends only the news of a file that a copy is renamed over, with watch %s",
  async (state) => {
    const m = machine();
    const proxy = await startProxy(stack.url);
    const watch = () => m.watch([], { RUNFEED_URL: proxy.url });
    const cli = await watch();
    const whole = records([...range(100).flatMap((n) => turn(`t${n}`, `${n} `.repeat(10_000))), ...turn("last")]);
    append(m.path(), whole.slice(0, -2));
    await until(() => m.state(".json").some((file) => readFileSync(file, "utf8").includes('"open"')), "a bookmark");
    await until(async () => (await m.rows("s1", "tool_start")).length === 101);
    if (state === "stopped") {
      const size = readFileSync(m.path()).length;
      await until(() => m.state(".json").some((file) => readFileSync(file, "utf8").includes(`"offset":${size}`)));
      cli.child.kill("SIGKILL");
      await cli.exited;
    }
    const sentBefore = proxy.requests.length;
    copyFileSync(m.path(), `${m.path()}.part`);
    renameSync(append(`${m.path()}.part`, whole.slice(-2)), m.path());
    if (state === "stopped") await watch();
    await m.endsWith("last");
    const news = proxy.requests.slice(sentBefore).flatMap(({ body }) => (body ? JSON.parse(body).events : []));
    expect(news.map(({ type }) => type)).toEqual(["tool_call", "chat_assistant", "run_end"]);
  },
);

it("records the new turns of a session that retention erased, and none of one that a person erased", async () => {
  const service = await startStack({ env: { RUNFEED_RETENTION_DAYS: "1" } });
  onTestFinished(() => service.close());
  const m = machine();
  const watch = () => m.watch([], { RUNFEED_URL: service.url, RUNFEED_KEY: service.rootKey });
  const [expired, erased] = ["expired", "erased"].map((id) => service.api.session(m.instanceId, id));
  const isErased = (session) =>
    session.page().then(
      () => false,
      ({ message }) => message.includes("410"),
    );
  for (const id of ["expired", "erased"]) append(m.path(id), records(turn("old"), Date.now() - 60_000, id));
  const first = await watch();
  await service.settle();
  await service.api.ok("DELETE", erased.path);
  service.advance(2 * 86_400);
  await until(() => isErased(expired), "retention");
  await service.settle();
  await m.stop(first);

  // Without its bookmarks, watch sends the erased turns again too.
  for (const file of m.state(".json")) rmSync(file);
  for (const id of ["expired", "erased"]) append(m.path(id), records(turn("new"), service.services.now(), id));
  const cli = await watch();
  await until(
    async () => (await expired.rows("run_end").catch(() => [])).length && cli.output.stderr.includes("erased.jsonl"),
  );
  expect((await expired.rows("run_start", "tool_call")).map(({ runId }) => runId)).toEqual(["new", "new"]);
  expect(await isErased(erased)).toBe(true);
});

it("reads a Codex session that has moved to archived_sessions, and stores each turn once", async () => {
  const m = machine();
  const name = "rollout-2026-12-30T10-00-00-c1.jsonl";
  const codexTurn = (id) => [codexRow.begin(id), codexRow.prompt("Go"), codexRow.end()];
  const live = append(
    join(m.home, ".codex/sessions/2026/12/30", name),
    rollout([codexRow.meta("c1"), ...codexTurn("a")]),
  );
  await m.stop(await m.watch());
  mkdirSync(join(m.home, ".codex/archived_sessions"));
  renameSync(append(live, rollout(codexTurn("b"))), join(m.home, ".codex/archived_sessions", name));
  await m.watch();
  await m.endsWith("b", "c1");
  expect(await m.ended("c1")).toEqual(["a", "b"]);
});
