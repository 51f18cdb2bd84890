import { afterAll, describe, expect, it } from "vitest";
import { afterAttempt, askTurn } from "../../../lib/notifications/pacing.ts";
import { useClockwork } from "../../support/clockwork.ts";
import { range } from "../../support/events.ts";
import { LABELS, subscribeStandIn } from "../../support/stand-ins/index.ts";
import { finishRuns } from "../../support/subscriber.ts";

const clockwork = useClockwork();
afterAll(() => expect(clockwork.errors).toEqual([]));

const finish = (api, count: number) => finishRuns(api, count, {}, { labels: LABELS });
const gapsOf = (taken) => taken.slice(1).map(({ at }, index) => at - taken[index].at);

describe("a subscription that is told to wait 50 minutes", () => {
  const WAIT = [403, { message: "rate limit" }, { "retry-after": "3000" }];

  it("sends nothing in that time, not even a test, and then all of it at its pace", async () => {
    const { api, path, taken, requests, force, read, deliveries } = await subscribeStandIn(clockwork, "github");
    force(WAIT);
    await finish(api, 11);
    await clockwork.run(600);
    await finish(api, 10);
    const ping = await clockwork.during(api.ok("POST", `${path}/test`));
    expect(ping.attempts).toMatchObject([
      { ok: false, error: `paused: the destination asked for no requests until ${(await read()).pausedUntil}` },
    ]);
    await clockwork.run(2_399);
    expect(requests).toHaveLength(1);

    // The sweep comes once a minute, so this holds only if each was rung for its own second.
    await clockwork.run(45);
    expect(taken.length).toBeGreaterThanOrEqual(20);
    await clockwork.run(720);
    expect(taken).toHaveLength(21);
    expect(Math.min(...gapsOf(taken))).toBeGreaterThanOrEqual(1_000);
    expect((await deliveries("status=delivered")).flatMap(({ attempts }) => attempts)).toHaveLength(22);
  });

  it("holds up no other, and starts afresh at a new address", async () => {
    const paused = await subscribeStandIn(clockwork, "webhook");
    const other = await subscribeStandIn(clockwork, "webhook");
    await paused.api.ok("POST", "/v1/subscriptions", other.fields);
    paused.force(WAIT);
    for (const _ of [1, 2]) await finish(paused.api, 1).then(() => clockwork.run());
    expect([paused.requests.length, other.taken.length]).toEqual([1, 2]);

    expect(await paused.change({ ...paused.fields, url: `${paused.url}/new` })).toMatchObject({ pausedUntil: null });
    await paused.replay({ onlyMissed: true });
    await clockwork.run();
    expect(paused.taken).toHaveLength(2);
  });
});

it("gives a backlog for GitHub at most 500 turns in any hour, the first 50 quickly, at a bounded cost each", () => {
  let item = { shown: { kind: "github" } };
  let asks = 0;
  const taken = [];
  const line = range(1_200).map((n) => ({ lease: `${n}`, at: 1e12 }));
  for (let asker = line.shift(); asker; asker = line.shift(), asks++) {
    const { item: next, comeBackAt } = askTurn(item, asker, asker.at);
    item = comeBackAt ? next : afterAttempt(next, asker.lease, 0, asker.at);
    if (comeBackAt) line.push({ ...asker, at: comeBackAt, isInLine: true });
    else taken.push(asker.at - 1e12);
  }
  const hourly = taken.map((from) => taken.filter((at) => at >= from && at < from + 3_600_000).length);
  expect(Math.max(...hourly)).toBeLessThanOrEqual(500);
  expect(taken[49]).toBeLessThan(100_000);
  expect(taken.at(-1)).toBeLessThan(3 * 3_600_000);
  expect(asks / 1_200).toBeLessThan(3);
});

describe("when the clock is put back an hour", () => {
  it("a run that ends is delivered, and one that was missed is replayed", async () => {
    const { api, taken, change, replay, read } = await subscribeStandIn(clockwork, "webhook");
    clockwork.putClockBack(3_600);
    await finish(api, 1);
    await clockwork.run();
    expect(taken).toHaveLength(1);

    await change({ enabled: false });
    await finish(api, 1);
    await clockwork.run();
    expect((await change({ enabled: true })).missed).toBe(1);
    await replay({ onlyMissed: true });
    await clockwork.run();
    expect([taken.length, (await read()).missed]).toEqual([2, 0]);
  });

  it("a paced subscription does not wait for it to come round again", async () => {
    const { api, requests, deliveries } = await subscribeStandIn(clockwork, "ntfy");
    await finish(api, 1);
    await clockwork.run();
    clockwork.putClockBack(3_600);
    await finish(api, 1);
    await clockwork.run();
    expect([requests.length, (await deliveries("status=delivered")).length]).toEqual([2, 2]);
  });
});
