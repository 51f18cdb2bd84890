import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { applyDelta, deltaFrom } from "../../../lib/store/log/text-delta.ts";
import { command, denseText, note, range, text } from "../../support/events.ts";
import { intercept } from "../../support/intercept.ts";
import { itemBytes, storedText } from "../../support/raw.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";

describe("a delta", () => {
  it("rebuilds any text from any other, through JSON", () => {
    const pieces = fc.array(fc.constantFrom("😀".repeat(9), "😁", "a".repeat(40), "\n", denseText(50), "\ud83d"));
    fc.assert(
      fc.property(pieces, pieces, (before, after) => {
        const [base, now] = [before.join(""), after.join("")];
        expect(applyDelta(base, JSON.parse(JSON.stringify(deltaFrom(base, now))))).toBe(now);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  it("holds only what is new, wherever that is", () => {
    const base = denseText(1_000);
    expect(deltaFrom(base, `top${base.slice(101, 500)}middle${base.slice(510)}end`)).toEqual([
      "top",
      [101, 399],
      "middle",
      [510, 490],
      "end",
    ]);
  });
});

describe("a growing pane", () => {
  const stack = useStack();
  const lines = range(400).map((index) => `${denseText(30, index)}\n`);
  const windows = range(21).map((index) => lines.slice(index, 300 + index).join(""));
  const contentsOf = (rows) => rows.filter((row) => row.type === "terminal").map((row) => row.content);
  const itemsOf = async (session) =>
    (await stack.scan()).filter(({ pk, sk }) => pk.S.includes(session.instanceId) && sk.S.startsWith("log#"));

  it("is stored once, and read whole in either direction by a function that has nothing cached", async () => {
    const session = stack.api.session();
    await session.append(command());
    for (const window of windows.slice(0, 15)) await session.append(text("terminal", window), note());
    const writer = await startReplica(stack);
    await writer.api.session(session.instanceId).append(...windows.slice(15).map((window) => text("terminal", window)));
    await writer.close();

    const sizes = (await itemsOf(session)).map(itemBytes);
    expect(sizes.filter((bytes) => bytes > 3_000)).toHaveLength(1);

    const cold = async (read) => {
      const reader = await startReplica(stack);
      let queries = 0;
      intercept(reader.services.dynamodb, (_input, send) => {
        queries++;
        return send();
      });
      const found = await read(reader.api.session(session.instanceId), reader.api);
      await reader.close();
      expect(queries).toBeLessThan(10);
      return found;
    };
    const rows = await cold((own) => own.rows());
    expect(contentsOf(rows)).toEqual(windows);
    expect(rows.filter((row) => "packed" in row)).toEqual([]);
    expect((await cold((own) => own.page("full=true&limit=30"))).events).toEqual(rows.slice(-30));
    const middle = rows.filter((row) => row.type === "terminal")[15];
    expect(await cold((_, api) => api.ok("GET", `${session.path}/timeline/${middle.seq}`))).toEqual(middle);
    expect((await session.page("limit=1")).events[0]).toMatchObject({ chars: windows[20].length });
  });

  it("is stored whole again once it has moved on, and around a snapshot that came late", async () => {
    const session = stack.api.session();
    const part = (from, to) => lines.slice(from, to).join("");
    const sent = [part(0, 50), part(0, 60), part(0, 40), part(0, 70), part(200, 250), part(201, 252)];
    for (const window of sent) await session.append(text("terminal", window));
    expect(contentsOf(await session.rows())).toEqual(sent);
    expect(storedText(await itemsOf(session)).match(/"packed"/g)).toHaveLength(4);
  });

  it("packs the hashes that stand in for withheld text, and still finds its calls", async () => {
    const api = await stack.api.withKey({ tenant: "private", scopes: ["admin"] });
    await api.ok("PATCH", "/v1/settings", { storeBodies: false });
    const session = api.session();
    const calls = (count) => range(count).map((index) => `⚙ Bash step ${index}\n  ↳✓ fine ${index}\n`);
    for (const count of [30, 31, 32]) await session.append(text("terminal", calls(count).join("")));
    expect(await session.rows("tool_start")).toHaveLength(32);
    expect(contentsOf(await session.rows())).toEqual(["", "", ""]);
    const stored = storedText(await itemsOf(session));
    expect([stored.match(/"packed"/g)?.length, stored.includes("step")]).toEqual([2, false]);
  });
});
