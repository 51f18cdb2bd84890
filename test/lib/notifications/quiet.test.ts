import { describe, expect, it } from "vitest";
import { useClockwork } from "../../support/clockwork.ts";
import { engineError, range, result, runEnd, runStart } from "../../support/events.ts";
import { subscribeStandIn } from "../../support/stand-ins/index.ts";

const clockwork = useClockwork();
const CHATS = ["ntfy", "slack", "discord"];

const ago = (seconds: number) => new Date(clockwork.now() - seconds * 1000).toISOString();

/** A run that a person typed, and that has just ended. */
const turn = (seconds: number, status = "succeeded", start = {}, ...during) => [
  runStart({ interactive: true, at: ago(seconds), ...start }),
  ...during,
  runEnd(status, { at: ago(0) }),
];

async function sentOf(kind: string, settings: object, ...sessions) {
  const subscriber = await subscribeStandIn(clockwork, kind, settings);
  for (const events of sessions) await subscriber.api.session().append(...events);
  await clockwork.run(30);
  return subscriber;
}

const headlines = ({ taken }) => taken.map(({ lockScreen }) => /Run \w+|Engine error/.exec(lockScreen)[0]);

describe("minRunSeconds", () => {
  it.each([...CHATS.map((kind) => [kind, 120, 0]), ["webhook", 0, 10]])(
    "of %s is %d by default, so ten short typed turns send %d, and none is missed",
    async (kind, minRunSeconds, count) => {
      const turns = range(10).map((n) => turn(5, n % 2 ? "succeeded" : "cancelled"));
      const { taken, read, replay } = await sentOf(kind, {}, ...turns);
      await replay({ onlyMissed: true });
      await clockwork.run();
      expect([taken.length, await read()]).toMatchObject([count, { minRunSeconds, missed: 0 }]);
    },
  );

  it.each([
    ["a long turn", () => turn(120)],
    ["a failure", () => turn(5, "failed")],
    ["a headless run", () => turn(5, "succeeded", { interactive: undefined })],
    [
      "a broken check",
      () => turn(5, "succeeded", { checks: { forbid: ["rm -rf"] } }, result("c", { tool: "Bash", args: "rm -rf a" })),
    ],
  ])("lets %s through", async (_, events) => {
    expect((await sentOf("ntfy", { types: ["run.finished"] }, events())).taken).toHaveLength(1);
  });

  it("lets through the correction of an ending that was guessed wrongly", async () => {
    const start = runStart({ runId: "r", interactive: true, at: ago(5) });
    const ends = [runEnd("failed", { runId: "r", inferred: true }), runEnd("succeeded", { runId: "r" })];
    const { taken } = await sentOf("ntfy", {}, [start, ...ends]);
    expect(taken.map(({ title }) => title.split(" on ")[0]).sort()).toEqual([
      "Correction: run succeeded",
      "Run probably failed",
    ]);
  });

  it("can be set on any kind, lowered without making anything missed, and put back", async () => {
    const { api, taken, change } = await sentOf("ntfy", { minRunSeconds: 10 }, turn(9), turn(10));
    await change({ enabled: false });
    await api.session().append(...turn(5));
    await api.session().append(...turn(15));
    await clockwork.run();
    expect([taken.length, await change({ minRunSeconds: 0 })]).toMatchObject([1, { minRunSeconds: 0, missed: 1 }]);
    expect(await change({ minRunSeconds: null })).toMatchObject({ minRunSeconds: 120 });
    expect((await sentOf("webhook", { minRunSeconds: 60 }, turn(5))).taken).toEqual([]);
  });
});

describe("an error", () => {
  const limit = engineError("You have hit your usage limit", { resetsAt: "2031-05-06T07:08:00.000Z" });

  async function endedAfter(seconds: number, kind = "ntfy", settings = {}, ending = [runEnd("failed")]) {
    const subscriber = await subscribeStandIn(clockwork, kind, settings);
    const session = subscriber.api.session();
    await session.append(runStart({ interactive: true }), limit);
    await clockwork.run(seconds);
    await session.append(...ending);
    await clockwork.run(70);
    return subscriber;
  }

  it.each(CHATS)("that ends its run within seconds is one message on %s, which says all of it", async (kind) => {
    const subscriber = await endedAfter(9, kind);
    expect(headlines(subscriber)).toEqual(["Run failed"]);
    expect(subscriber.taken[0].shown).toMatch(/hit your usage limit.*Resets: `?2031-05-06 07:08 UTC/s);
    await subscriber.replay({ onlyMissed: true });
    await clockwork.run(5);
    expect([subscriber.taken.length, (await subscriber.read()).missed]).toEqual([1, 0]);
    expect((await subscriber.deliveries()).at(-1)).toMatchObject({ type: "engine.error", reason: "merged" });
  });

  it("is one message under a delay too, and two for a program", async () => {
    expect(headlines(await endedAfter(30, "ntfy", { delaySeconds: 60 }))).toEqual(["Run failed"]);
    expect((await endedAfter(0, "webhook")).taken).toHaveLength(2);
  });

  it("that lasts is sent after ten seconds, before its run's end", async () => {
    expect(headlines(await endedAfter(10))).toEqual(["Engine error", "Run failed"]);
  });

  it.each([
    ["the subscription takes no endings", { types: ["engine.error"] }, runEnd("failed")],
    ["it takes no failures", { statuses: ["succeeded"] }, runEnd("failed")],
    ["the ending is a quick turn's", {}, runEnd("cancelled")],
    ["the run goes on", {}, result("c1", { tool: "Read" })],
  ])("is sent by itself when %s", async (_, settings, next) => {
    expect(headlines(await endedAfter(1, "ntfy", settings, [next]))).toEqual(["Engine error"]);
  });

  it("is sent by itself when the run died of another", async () => {
    const { taken } = await endedAfter(1, "ntfy", {}, [engineError("Invalid API key"), runEnd("failed")]);
    expect(taken.map(({ title }) => title.split(" on ")[0])).toEqual(["Run failed", "Engine error: usage limit"]);
  });
});
