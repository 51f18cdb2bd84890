import { describe, expect, it } from "vitest";
import { engineError, heartbeat, note, range, runEnd, runStart, start, typesOf } from "../../support/events.ts";
import { storedText } from "../../support/raw.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack({ env: { RUNFEED_RETENTION_DAYS: "30" } });
const statusOf = async (session) => (await stack.api.send("GET", `${session.path}/timeline`)).status;

const saying = (word) => [
  runStart({ objective: word, labels: { team: word } }),
  start("c", { args: word, tool: word }),
  heartbeat(),
  engineError(word),
  runEnd("failed", { detail: word, links: [word], usage: { model: word } }),
];

describe("erasing a session", () => {
  it("removes its text from the table and its notifications, and leaves its neighbour whole", async () => {
    const [erased, kept] = ["erased", "kept"].map((id) => stack.api.session("erasure", id));
    await kept.append(...saying("remembered"));
    await erased.append(...saying("forgotten"));
    for (const batch of range(25))
      await erased.append(...range(5).map((index) => note("forgotten", { id: `${batch} ${index}` })));
    await stack.settle();
    expect(JSON.stringify(await erased.notifications())).toContain("forgotten");

    expect((await stack.api.send("DELETE", erased.path)).status).toBe(204);
    for (const [method, path, body] of [
      ["GET", "/timeline"],
      ["GET", "/timeline/1"],
      ["POST", "/timeline", [note()]],
      ["POST", "/timeline", [heartbeat()]],
      ["DELETE", ""],
    ]) {
      expect((await stack.api.send(method, erased.path + path, body)).body).toMatchObject({
        status: 410,
        code: "session_erased",
      });
    }
    expect((await stack.api.ok("GET", "/v1/instances/erasure/coding/sessions")).sessions).toMatchObject([
      { sessionId: "kept" },
    ]);
    expect((await stack.api.ok("GET", "/v1/instances/erasure/coding/timeline?since_seq=1")).sessionId).toBe("kept");

    await stack.settle();
    expect(storedText(await stack.scan())).not.toContain("forgotten");
    expect((await erased.notifications()).at(-1).data).toMatchObject({
      status: "failed",
      detail: null,
      labels: {},
      erased: true,
    });
    expect((await kept.notifications()).at(-1).data.detail).toBe("remembered");
  });

  it("publishes what was still owed", async () => {
    const unrung = await startReplica(stack);
    unrung.services.ring = async () => {};
    const session = unrung.api.session();
    await session.append(...saying("owed"));
    await stack.api.ok("DELETE", session.path);
    await stack.settle();
    expect(typesOf(await session.notifications())).toEqual(["run.started", "engine.error", "run.finished"]);
    expect(storedText(await stack.scan())).not.toContain('"owed"');
    await unrung.close();
  });

  it("leaves no hole for a writer that has not heard of it", async () => {
    const stale = await startReplica(stack);
    const session = stale.api.session();
    await session.append(note());
    await stack.api.session(session.instanceId).append(note());
    await stack.api.ok("DELETE", session.path);
    await stack.settle();
    expect((await stale.api.send("POST", `${session.path}/timeline`, [note("slipped in")])).status).toBe(410);
    expect(storedText(await stack.scan())).not.toContain("slipped in");
    await stale.close();
  });
});

it("erases a session that has been idle for the retention period, and no other", async () => {
  const [idle, touched, parked] = range(3).map(() => stack.api.session());
  await idle.append(...saying("outlived"));
  await touched.append(runStart(), runEnd());
  await parked.append(runStart(), { type: "waiting", reason: "human", until: stack.services.now() + 90 * 86_400_000 });
  stack.advance(29 * 86_400);
  await touched.append(note());
  await stack.settle();
  expect(await statusOf(idle)).toBe(200);

  stack.advance(2 * 86_400);
  await expect.poll(() => statusOf(idle), { timeout: 60_000 }).toBe(410);
  await stack.settle();
  expect([await statusOf(touched), await statusOf(parked)]).toEqual([200, 200]);
  expect(storedText(await stack.scan())).not.toContain("outlived");
});
