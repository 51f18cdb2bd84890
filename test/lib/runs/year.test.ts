import fc from "fast-check";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { MAX_COST_USD, MAX_TOKENS } from "../../../lib/contract/limits.ts";
import { Tally } from "../../../lib/runs/totals.ts";
import { indexSession } from "../../../lib/sessions/jobs/indexing.ts";
import { handleSessionWork } from "../../../lib/sessions/jobs/owed.ts";
import { BLOCK_RUNS, entryId, pack, unpack } from "../../../lib/store/items/totals-block.ts";
import { meter } from "../../bench/meter.ts";
import { startClockwork } from "../../support/clockwork.ts";
import { denseText, range, result, runEnd, runStart, usage } from "../../support/events.ts";
import { intercept } from "../../support/intercept.ts";
import { itemBytes } from "../../support/raw.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack({ sweepEveryMs: 3_600_000 });
const adminOf = (tenant: string) => stack.api.withKey({ scopes: ["admin"], tenant });
const itemsOf = async (prefix: string) => (await stack.scan()).filter(({ pk }) => pk.S.startsWith(prefix));
const keyOf = ({ pk, sk }) => ({ pk: pk.S, sk: sk.S });

async function coldReplica(platform?) {
  const replica = await startReplica(stack, platform);
  onTestFinished(replica.close);
  return replica;
}

describe("a day with more runs than one block of totals holds", () => {
  const RUNS = BLOCK_RUNS + 44;
  const SESSIONS = 10;
  const DAY = Date.UTC(2025, 5, 1);
  const startOf = (n: number) => DAY + ((n * 7_919) % 1_440) * 60_000;
  const session = (n: number) => stack.api.session(`person-${Number(n === 0)}`, `s${n}`);
  const read = async (query = "") => (await stack.api.ok("GET", `/v1/stats?${query}`)).total;
  const expected = (runs: number[]) => ({ runs: runs.length, tokens: { input: runs.reduce((sum, n) => sum + n, 0) } });

  beforeAll(async () => {
    const eventsOf = (n: number) => [
      runStart({ runId: `r${n}`, at: startOf(n), labels: { repo: `repo-${n % 3}` } }),
      usage({ model: { input: n, costUsd: 0.1 } }),
      runEnd("succeeded", { at: startOf(n) + 1 }),
    ];
    const own = (s: number) => range(RUNS).filter((n) => n % SESSIONS === s);
    const send = (s: number) =>
      stack.api.ok("POST", `${session(s).path}/timeline?notify=false`, own(s).flatMap(eventsOf));
    await Promise.all(range(SESSIONS).map(send));
    expect(await createClient(stack.api).untilListed()).toBe(true);
  });

  it("is totalled exactly, by any filter and from any minute, at under 80 bytes a run", async () => {
    expect(await read()).toMatchObject({ ...expected(range(RUNS)), costUsd: RUNS / 10 });
    const since = DAY + 611 * 60_000;
    const some = range(RUNS).filter((n) => n % SESSIONS && n % 3 === 2 && startOf(n) >= since);
    expect(await read(`instance_id=person-0&label.repo=repo-2&since=${since}`)).toMatchObject(expected(some));
    const blocks = await itemsOf("totals#default");
    expect(blocks.map(({ sk }) => sk.S)).toContainEqual(expect.stringMatching(/^2025-06-01T\d$/));
    expect(blocks.reduce((sum, block) => sum + itemBytes(block), 0)).toBeLessThan(80 * RUNS);

    const cold = await coldReplica({ config: { ...stack.services.config, isOnLambda: true } });
    expect((await cold.api.ok("GET", "/v1/stats")).total).toEqual(await read());
    const cost = await meter(cold.services.dynamodb)(() => cold.api.ok("GET", "/v1/stats?instance_id=person-1"));
    expect(cost.read).toBeLessThan(5);
  });

  it("is totalled from its records where blocks are damaged, and a change mends one", async () => {
    const { table } = stack.services;
    const blocks = await itemsOf("totals#default");
    const full = await table.get(keyOf(blocks.find(({ isFull }) => isFull)));
    await table.put({ ...full, numbers: full.numbers.map((byte, at) => (at === 50 ? ~byte : byte)) });
    expect(await read()).toMatchObject(expected(range(RUNS)));
    for (const block of [full, keyOf(blocks.find(({ sk }) => sk.S.includes("T")))]) {
      await table.put({ pk: block.pk, sk: block.sk, body: Buffer.of(), revision: "damaged" });
    }
    expect(await read()).toMatchObject(expected(range(RUNS)));

    await indexSession((await coldReplica()).services, { tenant: "default", ...session(1) });
    expect((await table.get(full)).numbers.length).toBeGreaterThan(0);
    expect(await read()).toMatchObject(expected(range(RUNS)));
  });

  it("is rebuilt from the log, with its lookups and search filters, and a second rebuild changes nothing", async () => {
    const derived = async () => (await stack.scan()).filter(({ pk }) => /^(runs|totals|lookup|filters)#/.test(pk.S));
    const withoutTotals = (items) => items.filter(({ pk }) => !pk.S.startsWith("totals"));
    const before = await derived();
    for (const item of before) await stack.services.table.delete(keyOf(item));
    async function rebuild() {
      const { services } = await coldReplica();
      for (const s of range(SESSIONS)) await indexSession(services, { tenant: "default", ...session(s) });
      return derived();
    }
    const rebuilt = await rebuild();
    expect(withoutTotals(rebuilt)).toEqual(withoutTotals(before));
    expect(await read()).toMatchObject(expected(range(RUNS)));
    expect(await rebuild()).toEqual(rebuilt);
  });

  it("loses an erased session at once: sealed first, and without a read of the other sessions' records", async () => {
    const cold = await coldReplica();
    const [owed, written, records] = [[], [], new Set()];
    cold.services.ring = async (keys) => void owed.push(...keys);
    intercept(cold.services.dynamodb, async ({ Item }, send) => {
      if (Item) written.push(Item.sk.S);
      const reply = await send();
      const { Item: one, Items = [], Responses = {} } = reply.output;
      for (const item of [one, ...Items, ...Object.values(Responses).flat()]) {
        if (item?.pk.S.startsWith("runs#")) records.add(item.sk.S);
      }
      return reply;
    });
    await cold.api.ok("DELETE", session(3).path);
    expect([written[0], records.size]).toEqual([expect.stringMatching(/^log#/), RUNS / SESSIONS]);
    expect(await read()).toMatchObject(expected(range(RUNS).filter((n) => n % SESSIONS !== 3)));
    expect(await itemsOf("lookup#default")).toHaveLength(RUNS - RUNS / SESSIONS);
    expect((await itemsOf("filters#default")).filter(({ grams }) => grams)).toHaveLength(RUNS - RUNS / SESSIONS);
    await stack.services.ring(owed);
  });
});

it("totals a run whose labels are too large for a block", async () => {
  const api = await adminOf("wordy");
  const labels = { team: "large", ...Object.fromEntries(range(8).map((n) => [`l${n}`, denseText(100, n)])) };
  await api.session().append(runStart({ labels }), usage({ model: { input: 5 } }), runEnd());
  await stack.settle();
  expect((await api.ok("GET", "/v1/stats?group_by=label.team")).groups).toMatchObject([
    { key: "large", runs: 1, tokens: { input: 5 } },
  ]);
  expect((await itemsOf("totals#wordy")).map(itemBytes)[0]).toBeLessThan(300);
});

it.each(["lookup", "runs", "filters", "totals"])(
  "leaves nothing of a run whose session is erased while a slow writer is about to put its %s item",
  async (kind) => {
    const tenant = `slow-${kind}`;
    const api = await adminOf(tenant);
    const slow = await coldReplica();
    const owed = [];
    slow.services.ring = async (keys) => void owed.push(...keys);
    const session = api.session();
    await createClient({ url: slow.api.url, key: api.key }).append(session, [runStart(), runEnd()]);

    let erasure: Promise<unknown> | undefined;
    intercept(slow.services.dynamodb, async ({ Item }, send) => {
      if (Item?.pk.S.startsWith(`${kind}#${tenant}#`)) erasure ??= api.ok("DELETE", session.path).then(stack.settle);
      if (Item?.pk.S.startsWith(`${kind}#${tenant}#`)) await erasure;
      return send();
    });
    await handleSessionWork(slow.services, owed[0]);
    expect(erasure).toBeDefined();
    const left = (await stack.scan()).filter(({ pk }) =>
      new RegExp(`^(lookup|runs|filters|totals)#${tenant}#`).test(pk.S),
    );
    expect(left.filter(({ expiresAt, body, grams }) => !expiresAt || body || grams)).toEqual([]);
  },
);

it("reads back from a block whatever figures a run can have", () => {
  const count = fc.oneof(fc.nat(300), fc.integer({ min: 0, max: MAX_TOKENS }));
  const used = fc.record({
    model: fc.string(),
    ...Object.fromEntries(["input", "cached", "cacheWrite", "output"].map((kind) => [kind, count])),
    costUsd: fc.option(
      fc.integer({ min: 0, max: MAX_COST_USD * 1e9 }).map((nanos) => nanos / 1e9),
      { nil: undefined },
    ),
    estimated: fc.constantFrom(true, undefined),
  });
  const counted = fc.record({
    startedAt: fc.integer({ min: -1e11, max: 1e12 }),
    dimensions: fc.record({ instanceId: fc.constantFrom("a", "b"), labels: fc.record({ repo: fc.string() }) }),
    status: fc.constantFrom("succeeded", "failed", "cancelled", "lost"),
    toolCalls: count,
    usage: fc.array(used, { maxLength: 3 }),
  });
  const property = fc.property(fc.array(fc.oneof(counted, fc.string())), (entries) => {
    expect(unpack(pack(new Map(entries.map((entry, at) => [entryId(`${at}`), entry]))))).toEqual(entries);
  });
  fc.assert(property, { seed: 25 });
});

it("puts a run on the date that its zone's clocks showed", () => {
  const zones = ["America/New_York", "America/Sao_Paulo", "Australia/Lord_Howe", "Africa/Monrovia", "Pacific/Apia"];
  const nearChange = fc
    .tuple(fc.constantFrom("2025-03-09", "2018-02-18", "2011-12-30", "1972-01-07"), fc.integer({ min: -9e7, max: 9e7 }))
    .map(([day, ms]) => Date.parse(day) + ms);
  const property = fc.property(fc.constantFrom(...zones), nearChange, (timeZone, startedAt) => {
    const tally = new Tally("day", timeZone);
    tally.add({ startedAt, dimensions: { instanceId: "i", labels: {} }, status: "failed", toolCalls: 0, usage: [] });
    expect(tally.groups(1)[0].key).toBe(new Date(startedAt).toLocaleDateString("sv", { timeZone }));
  });
  fc.assert(property, { seed: 25, numRuns: 300 });
});

it("says up to when it has every run, and is not complete once that trails by over 5 s", async () => {
  const service = await startClockwork({ RUNFEED_INDEX_LAG_SECONDS: "1" });
  onTestFinished(service.close);
  const paths = ["/v1/runs", "/v1/stats", "/v1/search?q=first"];
  const freshness = async () => {
    const replies = await Promise.all(paths.map((path) => service.api.ok("GET", path)));
    return [...new Set(replies.map(({ asOf, complete }) => `${service.now() - Date.parse(asOf)} ${complete}`))];
  };
  await service.api.session().append(runStart({ objective: "first" }), runEnd());
  await service.run();
  expect(await freshness()).toEqual(["1000 true"]);

  // Only `run` lets the workers go, so this run waits while the clock moves on.
  await service.api.session().append(runStart(), runEnd());
  service.putClockBack(-4);
  expect(await freshness()).toEqual(["4001 true"]);
  service.putClockBack(-1);
  expect(await freshness()).toEqual(["5001 false"]);
  const other = await service.api.withKey({ scopes: ["read"], tenant: "other" });
  expect(await other.ok("GET", "/v1/stats")).toMatchObject({ complete: true });

  const producer = createClient(await service.api.withKey({ scopes: ["ingest"] }));
  expect(await producer.untilListed({ patienceMs: 0 })).toBe(false);
  await service.run();
  expect(await freshness()).toEqual(["1000 true"]);
  expect((await service.api.ok("GET", "/v1/stats")).total.runs).toBe(2);
});

it("reads in proportion to the late rows of an ended run, however many of their commits are handled at once", async () => {
  async function unitsFor(commits: number) {
    const cold = await coldReplica();
    const owed = [];
    cold.services.ring = async (keys) => void owed.push(...keys);
    const session = cold.api.session();
    await session.append(runStart({ runId: "r" }), runEnd());
    for (const n of range(commits)) await session.append(result(`c${n}`, { runId: "r", result: denseText(2_000, n) }));
    const cost = await meter(cold.services.dynamodb)(() =>
      Promise.all(owed.map((key) => handleSessionWork(cold.services, key))),
    );
    return cost.read;
  }
  expect(await unitsFor(48)).toBeLessThan(4.5 * (await unitsFor(12)));
});

it("retries unprocessed keys, and gives up if DynamoDB never takes them", async () => {
  const { services } = await coldReplica();
  await services.table.put({ pk: "test#batch", sk: "a" });
  let [refusals, calls] = [2, 0];
  intercept(services.dynamodb, async ({ RequestItems }, send) =>
    ++calls > refusals ? send() : { output: { Responses: {}, UnprocessedKeys: RequestItems, $metadata: {} } },
  );
  const read = () => services.table.getMany([{ pk: "test#batch", sk: "a" }]);
  expect([await read(), calls]).toMatchObject([[{ sk: "a" }], 3]);
  [refusals, calls] = [Infinity, 0];
  await expect(read()).rejects.toMatchObject({ name: "StoreUnavailable" });
  expect(calls).toBe(8);
});
