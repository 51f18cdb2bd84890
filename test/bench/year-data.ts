import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { marshall } from "@aws-sdk/util-dynamodb";
import { buildDatabase } from "../../infra/local/store/build.ts";
import { DATABASE } from "../../infra/local/store/store.ts";
import { digest } from "../../lib/contract/digest.ts";
import { fitChanges } from "../../lib/contract/fit-changes.ts";
import { DAY_MS, iso } from "../../lib/contract/time.ts";
import { listedRecord } from "../../lib/runs/record.ts";
import { childOf, dayOf, shardOf } from "../../lib/store/items/day-totals.ts";
import { recordItem } from "../../lib/store/items/run-items.ts";
import { lookupKey } from "../../lib/store/items/run-lookups.ts";
import { monthOf, runKey } from "../../lib/store/items/run-records.ts";
import { BLOCK_RUNS, entryId, entryOf, pack } from "../../lib/store/items/totals-block.ts";
import { commitKeyAt } from "../../lib/store/log/commit.ts";
import { FORMAT_VERSION } from "../../lib/store/table/schema.ts";
import { range } from "../support/events.ts";
import { startStack } from "../support/stack.ts";

export const FIRST_DAY = Date.UTC(2025, 0, 1);
const DAYS = 365;
const PEOPLE = 30;
const RUNS_A_SESSION = 10;
const HOUR_MS = 3_600_000;
const MODELS = ["claude-sonnet-4-5-20250929", "gpt-5-codex", "claude-haiku-4-5-20251001"];
const tenant = "default";

/**
 * The same runs on every call, a day at a time, in order. Thirty people work from 08:00 to 19:00, in sessions of ten
 * runs. Each session has an id and a branch of its own among its labels, and no two runs have the same figures.
 */
export function* yearOfRuns(count: number) {
  let seed = 25;
  const below = (limit: number) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % limit;
  };
  function usageOf(model: string) {
    const [cached, cacheWrite, output] = [below(900_000), below(40_000), 50 + below(12_000)];
    const input = cached + cacheWrite + below(9_000);
    return { model, input, cached, cacheWrite, output, costUsd: below(20_000_000) / 1e7, estimated: true };
  }
  function sessionOf(index: number, dayStart: number) {
    const id = digest([index], 32).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    const [person, isCodex, opensAt] = [below(PEOPLE), !below(3), dayStart + 8 * HOUR_MS + below(10 * HOUR_MS)];
    const labels = {
      agent: isCodex ? "codex" : "claude",
      repo: `acme/service-${(person + below(4)) % 12}`,
      branch: `fix/task-${index}`,
      agentSession: id,
    };
    return range(Math.min(RUNS_A_SESSION, count - index * RUNS_A_SESSION)).map((turn) => ({
      instanceId: `person-${person}`,
      sessionId: id,
      runId: `turn-${turn}`,
      startedAt: opensAt + turn * 360_000 + below(120_000),
      durationMs: 5_000 + below(200_000),
      status: below(9) ? "succeeded" : below(3) ? "failed" : "cancelled",
      labels,
      calls: below(80),
      usage: [usageOf(MODELS[Number(isCodex)]), ...(below(5) ? [] : [usageOf(MODELS[2])])],
      sha: turn === RUNS_A_SESSION - 1 ? digest([id], 40) : undefined,
    }));
  }
  const sessionsBefore = (day: number) => Math.ceil((Math.ceil(count / RUNS_A_SESSION) * day) / DAYS);
  for (const day of range(DAYS)) {
    const sessions = range(sessionsBefore(day + 1) - sessionsBefore(day), sessionsBefore(day));
    yield sessions
      .flatMap((index) => sessionOf(index, FIRST_DAY + day * DAY_MS))
      .sort((a, b) => a.startedAt - b.startedAt);
  }
}

function recordOf({ startedAt, calls, sha, ...run }) {
  const endedAt = iso(startedAt + run.durationMs);
  return listedRecord({
    ...run,
    ...{ startSeq: 1, endSeq: 2 * calls + 2, runState: "ended", agent: run.labels.agent, error: null, checks: [] },
    objective: `Carry out ${run.runId} of ${run.labels.branch}, and make sure that the tests still pass afterwards`,
    detail: `Finished after ${calls} calls. The changes are on ${run.labels.branch}.`,
    ...{ startedAt: iso(startedAt), endedAt, lastProgressAt: endedAt },
    toolCalls: { total: calls, failed: 0, unobserved: 0 },
    changes: sha ? fitChanges({ source: "git", commits: [{ sha, subject: "Fix the task" }] }) : null,
  });
}

/** One day's items, each made by the function that `dispatch` uses for it. */
function itemsOf(runs) {
  const items = [];
  const blocks = new Map();
  for (const run of runs) {
    const [key, record] = [runKey({ tenant, ...run }), recordOf(run)];
    const item = recordItem(tenant, { key, asOf: commitKeyAt(1), record, lastSeq: record.endSeq });
    items.push(item, ...item.lookups.map((lookup) => lookupKey(tenant, lookup, key)));
    const { pk } = shardOf({ tenant, ...run });
    let sk = dayOf(key);
    while (blocks.get(pk + sk)?.entries.size === BLOCK_RUNS) sk = childOf(sk, key);
    if (!blocks.has(pk + sk)) blocks.set(pk + sk, { pk, sk, entries: new Map() });
    blocks.get(pk + sk).entries.set(entryId(key), entryOf(key, record));
  }
  for (const { pk, sk, entries } of blocks.values()) {
    const isFull = entries.size === BLOCK_RUNS || undefined;
    items.push({ pk, sk, ...pack(entries), isFull, revision: digest([sk], 12) });
    items.push({ pk: `runs#${tenant}`, sk: monthOf(sk) });
  }
  return items;
}

function stored(item) {
  const attributes = marshall({ ...item, v: FORMAT_VERSION }, { removeUndefinedValues: true });
  for (const value of Object.values(attributes)) if (value.B) value.B = Buffer.from(value.B).toString("base64");
  return attributes;
}

/**
 * Writes a data folder's table with `count` runs of the tenant `default`: their records, lookups and totals. It has no
 * logs or search filters for them, which lists and totals of ended runs never read, and which would take hours to append.
 */
export async function buildYear(dataPath: string, count: number) {
  async function* batches() {
    for (const runs of yearOfRuns(count)) yield nextTurn(itemsOf(runs).map(stored));
  }
  await (await startStack({ dataPath })).close();
  await buildDatabase(join(dataPath, DATABASE), batches());
}
