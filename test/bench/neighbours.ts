import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { range, runEnd, runStart, usage } from "../support/events.ts";
import { until } from "../support/wait.ts";
import { startRunfeed } from "./servers.ts";
import { inParallel, quantile, round, timed } from "./stats.ts";
import type { Workload } from "./workload.ts";

const RUNS = Number(process.env.BENCH_RUNS ?? 20_000);
const RUNS_A_SESSION = 100;
const YEAR_MS = 365 * 86_400_000;
const ROUNDS = 5;
const APPENDS_A_TURN = 150;
const APPEND_EVERY_MS = 20;
const WRITERS = 8;
const LONGEST_WAIT_MS = 1_800_000;

function runAt(index: number) {
  const [runId, at] = [`r${index}`, Date.now() - 60_000 - Math.floor((index / RUNS) * YEAR_MS)];
  return [
    runStart({ runId, at, labels: { agent: "claude", repo: `acme/app-${index % 12}` } }),
    usage({ model: { input: 400_000 + index, output: 9_000, costUsd: 0.5 } }, { runId, at }),
    runEnd("succeeded", { runId, at: at + 30_000 }),
  ];
}

/** One key's appends while another asks for a year's totals as fast as it can, and ignores `Retry-After`. */
export async function neighbours(workload: Workload) {
  const service = await startRunfeed();
  const newKey = async () => (await service.json("POST", "/v1/keys", { scopes: ["read"] })).key;
  const pool = new Pool(service.serve.url);
  async function totals(key: string) {
    const headers = { authorization: `Bearer ${key}` };
    const { statusCode, body } = await pool.request({ method: "GET", path: "/v1/stats?group_by=day", headers });
    const text = await body.text();
    if (statusCode !== 200 && statusCode !== 429) throw new Error(`Totals: ${statusCode} ${text}`);
    return { statusCode, text };
  }

  await inParallel(RUNS / RUNS_A_SESSION, 4, (n) =>
    service.append(`history-${n}`, range(RUNS_A_SESSION, n * RUNS_A_SESSION).flatMap(runAt)),
  );
  const isListed = async () => JSON.parse((await totals(await newKey())).text).total.runs >= RUNS;
  await until(() => sleep(2_000).then(isListed), "every run to be listed", LONGEST_WAIT_MS);

  /** On a schedule, and not each after the last, so that a stall delays every append that falls in it. */
  async function appendTimes() {
    const times = [];
    for (const n of range(APPENDS_A_TURN)) {
      times.push(timed(() => service.append(`writer-${n % WRITERS}`, workload.take(1))));
      await sleep(APPEND_EVERY_MS);
    }
    return Promise.all(times);
  }

  const turns = [0, 1, 16].map((connections) => ({ connections, times: [], replies: { 200: 0, 429: 0 } }));
  await appendTimes();
  for (const _ of range(ROUNDS)) {
    for (const { connections, times, replies } of turns) {
      // A new key has its whole allowance, which is the worst case.
      const key = await newKey();
      let isOver = false;
      const floods = range(connections).map(async () => {
        while (!isOver) replies[(await totals(key)).statusCode]++;
      });
      times.push(...(await appendTimes()));
      isOver = true;
      await Promise.all(floods);
    }
  }
  await Promise.all([pool.close(), service.close()]);

  return turns.map(({ connections, times, replies }) => ({
    measure: connections ? `Beside totals of ${RUNS} runs on ${connections} connections` : "Alone",
    "median ms": round(quantile(times, 0.5)),
    "p95 ms": round(quantile(times, 0.95)),
    "p95 ratio": round(quantile(times, 0.95) / quantile(turns[0].times, 0.95)),
    answered: replies[200],
    refused: replies[429],
  }));
}
