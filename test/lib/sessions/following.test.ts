import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { withoutHolding } from "../../../lib/client/follow.ts";
import { nextPoll, pollPauseMs } from "../../../lib/contract/following.ts";
import { waitForNews } from "../../../lib/sessions/read/wait.ts";
import { PutSignals } from "../../../lib/store/table/put-signals.ts";
import { note, range, runEnd, runStart, seqsOf } from "../../support/events.ts";
import { startProxy } from "../../support/proxy.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";
import { until } from "../../support/wait.ts";

const stack = useStack({ sweepEveryMs: 3_600_000, syncsWrites: false });
/** The same table, served as on AWS, by a clock that stands still. */
let polled: Awaited<ReturnType<typeof startReplica>>;
let clock = 0;
beforeAll(async () => {
  polled = await startReplica(stack, { config: { ...stack.services.config, follow: "poll" }, now: () => clock });
});
afterAll(() => polled.close());

describe("pollAfterMs", () => {
  it.each([
    [{ hasMore: true, isActive: false, quietMs: 1e9 }, 0],
    [{ hasMore: false, isActive: true, quietMs: -50 }, 3_000],
    [{ hasMore: false, isActive: true, quietMs: 20_001 }, 4_000],
    [{ hasMore: false, isActive: true, quietMs: 1e9 }, 10_000],
    [{ hasMore: false, isActive: false, quietMs: 0 }, 5_000],
    [{ hasMore: false, isActive: false, quietMs: 1e9 }, 30_000],
  ])("for %j is %d", (pace, ms) => {
    expect(pollPauseMs(pace)).toBe(ms);
  });

  it("tells a follower to hold when it is null", () => {
    expect([{ pollAfterMs: null }, { pollAfterMs: 0 }].map(nextPoll)).toEqual([
      { pauseMs: 0, wait: 20 },
      { pauseMs: 0 },
    ]);
  });

  it("is null on both feeds locally, and follows the run's pace where holding costs", async () => {
    clock = Date.now();
    const session = stack.api.session();
    await session.append(runStart(), note());
    await stack.settle();
    const timeline = `${session.path}/timeline`;
    const advice = (api, ...paths) => Promise.all(paths.map(async (path) => (await api.ok("GET", path)).pollAfterMs));
    expect(await advice(stack.api, timeline, "/v1/events")).toEqual([null, null]);
    expect(await advice(polled.api, timeline, `${timeline}?since_seq=0&limit=1`, "/v1/events")).toEqual([
      3_000, 0, 3_000,
    ]);
    await session.append(runEnd());
    expect(await advice(polled.api, timeline)).toEqual([5_000]);
    clock += 3_600_000;
    expect(await advice(polled.api, timeline, "/v1/events")).toEqual([30_000, 10_000]);
  });
});

describe("the client", () => {
  async function watched(url: string) {
    clock = Date.now();
    const session = stack.api.session();
    await session.append(runStart());
    const proxy = await startProxy(url);
    const stop = new AbortController();
    onTestFinished(() => stop.abort());
    return {
      session,
      stop,
      client: createClient({ url: proxy.url, key: stack.rootKey }),
      query: { instanceId: session.instanceId, sinceSeq: 0 },
      waits: () => proxy.requests.map(({ url }) => new URL(url, proxy.url).searchParams.get("wait")),
    };
  }

  it.each([
    ["holds its requests where that is free", () => stack.url, undefined, "20"],
    ["pauses, then polls with no wait, where it is not", () => polled.api.url, undefined, null],
    ["holds there too when told to", () => polled.api.url, 7, "7"],
  ])("%s", async (_, url, wait, sent) => {
    const { session, client, query, waits } = await watched(url());
    const pages = client.followPages({ ...query, wait });
    const { pollAfterMs } = (await pages.next()).value;
    await session.append(note());
    const from = performance.now();
    expect(seqsOf((await pages.next()).value.events)).toEqual([2]);
    expect(waits()).toEqual([null, sent]);
    if (!sent) expect(performance.now() - from).toBeGreaterThan(pollAfterMs - 20);
  });

  it("stops in a pause on abort", async () => {
    const { client, stop, waits } = await watched(polled.api.url);
    const next = client.followNotifications({ instanceId: "none" }, { signal: stop.signal }).next();
    await until(() => waits().length);
    stop.abort();
    await expect(next).rejects.toMatchObject({ name: "AbortError" });
  });

  it("can spend a read's wait between polls", async () => {
    const { session, client, query, waits } = await watched(polled.api.url);
    const reader = withoutHolding(client);
    expect(await reader.timeline({ ...query, sinceSeq: 1, wait: 0.05 })).toMatchObject({ events: [], nextSeq: 1 });
    const asked = waits().length;
    const page = reader.timeline({ ...query, sinceSeq: 1, wait: 20 });
    await until(() => waits().length > asked);
    await session.append(note());
    expect(seqsOf((await page).events)).toEqual([2]);
    expect(new Set(waits())).toEqual(new Set([null]));
  });
});

describe("a held request", () => {
  const EMPTY = { events: [], nextSeq: 1, hasMore: false, oldestSeq: null, hasOlder: true };

  it("reads 14 times in 20 s with no news, and at once after a put by its own process", async () => {
    const services = { table: { puts: new PutSignals() }, closing: new AbortController().signal };
    const read = vi.fn(async () => EMPTY);
    const hold = () => waitForNews(services, read, { sinceSeq: 1, limit: 1 }, { pk: "log", seconds: 20 });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    onTestFinished(() => void vi.useRealTimers());

    const quiet = hold();
    await vi.advanceTimersByTimeAsync(20_000);
    expect([await quiet, read.mock.calls.length]).toEqual([EMPTY, 14]);

    const woken = hold();
    await vi.advanceTimersByTimeAsync(5_000);
    read.mockResolvedValue({ ...EMPTY, events: ["news"] });
    services.table.puts.announce("log");
    expect((await woken).events).toEqual(["news"]);
  });

  it("hears of another process's append", async () => {
    const session = stack.api.session();
    await session.append(note());
    const page = polled.api.session(session.instanceId).page("since_seq=1&wait=20");
    await session.page("since_seq=1&wait=0.05");
    await session.append(note());
    expect(seqsOf((await page).events)).toEqual([2]);
  });
});

it("gives up to 5,000 rows with full=true", async () => {
  const session = stack.api.session();
  for (const size of [1_000, 1_000, 1_000, 1_000, 1_000, 1]) await session.append(...range(size).map(() => note("")));
  expect(await session.page("since_seq=0&limit=9999&full=true")).toMatchObject({ nextSeq: 5_000, hasMore: true });
});
