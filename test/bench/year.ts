import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { createClient } from "../../lib/client/client.ts";
import { DAY_MS, iso } from "../../lib/contract/time.ts";
import { handleSessionWork } from "../../lib/sessions/jobs/owed.ts";
import { apiAt } from "../support/api.ts";
import { startServe } from "../support/cli.ts";
import { range, result, runEnd, runStart, usage } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { startReplica } from "../support/replica.ts";
import { startStack } from "../support/stack.ts";
import { meter } from "./meter.ts";
import { median, round, timed } from "./stats.ts";
import { buildYear, FIRST_DAY, yearOfRuns } from "./year-data.ts";

const SIZES = (process.env.BENCH_RUNS ?? "1000,1000000").split(",").map(Number);
const TURNS = 5;
const PERSON = "person-7";
const SUMS = ["runs", "failed", "toolCalls", "input", "cached", "cacheWrite", "output", "nanos"];
const SELECTED = `count(*), ${SUMS.slice(1).map((name) => `sum(${name})`)} FROM runs`;

const QUESTIONS = {
  "by day": {
    query: "group_by=day",
    sql: `SELECT startedAt / ${DAY_MS} AS day, ${SELECTED} GROUP BY day`,
    groupOf: ({ startedAt }) => iso(startedAt).slice(0, 10),
  },
  "by repository for one person": {
    query: `group_by=label.repo&instance_id=${PERSON}`,
    sql: `SELECT repo, ${SELECTED} WHERE instance = '${PERSON}' GROUP BY repo`,
    groupOf: ({ instanceId, labels }) => instanceId === PERSON && labels.repo,
  },
};

/** A run's share of each of `SUMS`. */
function figuresOf({ status, calls, usage: used }) {
  const sum = (of) => used.reduce((total, each) => total + of(each), 0);
  const tokens = SUMS.slice(3, 7).map((name) => sum((each) => each[name]));
  return [1, Number(status === "failed"), calls, ...tokens, sum(({ costUsd }) => Math.round(costUsd * 1e9))];
}

/** Counts the runs plainly, and puts them in a plain SQLite table, a row each. */
function countPlainly(path: string, size: number) {
  const db = new Database(path);
  const isFilled = db.prepare("SELECT count(*) FROM sqlite_master").raw().get()[0];
  db.exec(
    `CREATE TABLE IF NOT EXISTS runs (startedAt INTEGER, instance, repo, ${SUMS.slice(1).map((name) => `${name} INTEGER`)})`,
  );
  const counts = new Map(Object.values(QUESTIONS).map((question) => [question, {}]));
  for (const runs of yearOfRuns(size)) {
    const rows = runs.map((run) => {
      const figures = figuresOf(run);
      for (const [{ groupOf }, groups] of counts) {
        const key = groupOf(run);
        if (key) groups[key] = figures.map((figure, at) => figure + (groups[key]?.[at] ?? 0));
      }
      return `(${run.startedAt}, '${run.instanceId}', '${run.labels.repo}', ${figures.slice(1)})`;
    });
    if (!isFilled && rows.length) db.exec(`INSERT INTO runs VALUES ${rows}`);
  }
  return { db, counts };
}

const asCounts = ({ groups }) =>
  Object.fromEntries(
    groups.map((group) => {
      const figures = { ...group, ...group.tokens, nanos: Math.round(group.costUsd * 1e9) };
      return [group.key, SUMS.map((name) => figures[name])];
    }),
  );

/** On Linux, in ticks of 10 ms. */
function cpuMsOf(pid: number) {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * 10;
}

/** `runfeed serve` and SQLite answer the same questions by turns. */
async function measureTotals(home: string, size: number) {
  const { db, counts } = countPlainly(join(home, "plain.db"), size);
  const serve = await startServe({ home }, ["--data", join(home, "data")]);
  const { pid } = serve.child;
  // A new key each time, since one that asks like this runs into its limit.
  const ask = async (query) =>
    (await apiAt(serve.url, serve.key).withKey({ scopes: ["read"] })).ok("GET", `/v1/stats?${query}`);
  const figures = {};
  try {
    for (const [name, question] of Object.entries(QUESTIONS)) {
      const turns = [];
      for (const _ of range(TURNS)) {
        const [ourCpu, theirCpu] = [cpuMsOf(pid), process.cpuUsage()];
        const theirs = await timed(async () => db.prepare(question.sql).all());
        const { user, system } = process.cpuUsage(theirCpu);
        const ours = await timed(async () =>
          assert.deepEqual(asCounts(await ask(question.query)), counts.get(question)),
        );
        turns.push({ ours, theirs, ourCpu: cpuMsOf(pid) - ourCpu, theirCpu: (user + system) / 1000 });
      }
      const [ours, theirs, ourCpu, theirCpu] = Object.keys(turns[0]).map((each) =>
        median(turns.map((turn) => turn[each])),
      );
      figures[`Totals ${name}: ms, SQLite's, ratio`] = [round(ours, 0), round(theirs, 0), round(ours / theirs, 1)].join(
        ", ",
      );
      figures[`Totals ${name}: CPU ms, SQLite's, ratio`] = [
        ourCpu,
        round(theirCpu, 0),
        round(ourCpu / theirCpu, 1),
      ].join(", ");
    }
    assert.equal((await ask("group_by=label.branch")).total.runs, size);
    const [, peakKb] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"));
    return { ...figures, "Peak memory of serve, MB": Math.round(peakKb / 1024) };
  } finally {
    await serve.stop();
    db.close();
  }
}

/** What a function that has just started reads. The session to find and erase is appended in the ordinary way. */
async function measureReads(home: string, size: number) {
  const stack = await startStack({ dataPath: join(home, "data"), sweepEveryMs: 3_600_000 });
  async function cost(read) {
    const cold = await startReplica(stack);
    const owed = [];
    cold.services.ring = async (keys) => void owed.push(...keys);
    const units = await meter(cold.services.dynamodb)(async () => {
      await read(createClient(cold.api), cold.api);
      for (const key of owed) await handleSessionWork(cold.services, key);
    });
    await cold.close();
    return units;
  }
  try {
    const figures = {};
    for (const [name, { query }] of Object.entries(QUESTIONS)) {
      const { read } = await cost((_, api) => api.ok("GET", `/v1/stats?${query}`));
      figures[`Totals ${name}: bytes read a run`] = round((read * 4_096) / size, 1);
    }

    const session = stack.api.session(PERSON, `probe-${Date.now()}`);
    const sha = "3f9a2c1".padEnd(40, "0");
    for (const turn of range(10)) {
      const at = FIRST_DAY + 180.6 * DAY_MS + turn * 360_000;
      const changes = turn ? undefined : { source: "git", commits: [{ sha, subject: "Fix the task" }] };
      const events = [
        runStart({ at }),
        result(`c${turn}`),
        usage({ model: { input: 1 } }),
        runEnd("succeeded", { at, changes }),
      ];
      await stack.api.ok("POST", `${session.path}/timeline?notify=false`, events);
    }
    assert(await createClient(stack.api).untilListed());

    const listing = (query, count) => async (client) => assert.equal((await client.runs(query)).runs.length, count);
    const reads = {
      "A page of runs": listing({}, 40),
      "A page of runs by their end": listing({ order: "ended" }, 40),
      "A commit's run": listing({ commit: sha }, 1),
      "Erasing a session of 10 runs": (_, api) => api.ok("DELETE", session.path),
    };
    for (const [name, read] of Object.entries(reads)) {
      const units = await cost(read);
      figures[`${name}: calls, read units`] = `${units.calls}, ${units.read}`;
    }
    await listing({ commit: sha }, 0)(createClient(stack.api));
    return figures;
  } finally {
    await stack.close();
  }
}

/** A team's year. `BENCH_KEEP` names a folder in which the tables are kept, so that a second run need not build them. */
export async function year() {
  const folder = process.env.BENCH_KEEP ? { path: process.env.BENCH_KEEP, remove() {} } : tempFolder();
  const rows = {};
  try {
    for (const size of SIZES) {
      const home = join(folder.path, String(size));
      if (!existsSync(join(home, "data"))) await buildYear(join(home, "data"), size);
      const figures = { ...(await measureTotals(home, size)), ...(await measureReads(home, size)) };
      for (const [measure, figure] of Object.entries(figures))
        rows[measure] = { ...rows[measure], [`${size} runs`]: figure };
    }
  } finally {
    folder.remove();
  }
  return Object.entries(rows).map(([measure, columns]) => ({ measure, ...columns }));
}
