import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { range } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { startRunfeed } from "./servers.ts";
import { quantile, round, timed } from "./stats.ts";
import type { Workload } from "./workload.ts";
import { buildYear } from "./year-data.ts";

const RUNS = Number(process.env.BENCH_RUNS ?? 100_000);
const ROUNDS = 5;
const APPENDS_A_TURN = 150;
const APPEND_EVERY_MS = 20;
const WRITERS = 8;

/** One key's appends while another asks for a year's totals as fast as it can, and ignores `Retry-After`. */
export async function neighbours(workload: Workload) {
  const folder = tempFolder();
  await buildYear(join(folder.path, "data"), RUNS);
  const service = await startRunfeed({}, folder);
  const newKey = async () => (await service.json("POST", "/v1/keys", { scopes: ["read"] })).key;
  const pool = new Pool(service.serve.url);
  async function totals(key: string) {
    const headers = { authorization: `Bearer ${key}` };
    const { statusCode, body } = await pool.request({
      method: "GET",
      path: "/v1/stats?group_by=day&since=2025-01-01&until=2026-01-01",
      headers,
    });
    const text = await body.text();
    if (statusCode !== 200 && statusCode !== 429) throw new Error(`Totals: ${statusCode} ${text}`);
    return { statusCode, text };
  }

  const { total } = JSON.parse((await totals(await newKey())).text);
  if (total.runs !== RUNS) throw new Error(`The totals have ${total.runs} runs, not ${RUNS}`);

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
