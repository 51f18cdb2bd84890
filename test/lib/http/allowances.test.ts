import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { apiAt } from "../../support/api.ts";
import { runEnd, runStart } from "../../support/events.ts";
import { startReplica } from "../../support/replica.ts";
import { useStack } from "../../support/stack.ts";
import { newTenant } from "../../support/subscriber.ts";

const stack = useStack({ sweepEveryMs: 3_600_000 });
afterEach(() => vi.restoreAllMocks());

/** A function of its own, on a clock that stands still, in which a query takes as long as the test says. */
async function startFunction(clock: { now: number }) {
  const replica = await startReplica(stack, { now: () => clock.now });
  onTestFinished(replica.close);
  return {
    as: ({ key }) => apiAt(replica.api.url, key),
    table: replica.services.table,
    async spend(api, seconds: number) {
      const [, keyId] = api.key.split("_");
      const elapsed = vi.spyOn(performance, "now").mockReturnValue(0);
      await replica.services.allowances.spend(keyId, "stats", async () => elapsed.mockReturnValue(seconds * 1000));
      elapsed.mockRestore();
    },
  };
}

async function setUp() {
  const clock = { now: Date.now() };
  const lambda = await startFunction(clock);
  return { clock, lambda, api: lambda.as(await newTenant(stack)) };
}

describe("a key that has used up its time for queries", () => {
  it("gets a 429 that says when to come back, and is answered then", async () => {
    const { clock, lambda, api } = await setUp();
    await lambda.spend(api, 29);
    await lambda.spend(api, 3);
    const replies = await Promise.all(["runs", "stats", "search?q=abc"].map((path) => api.send("GET", `/v1/${path}`)));
    for (const { status, headers, body } of replies) {
      expect([status, headers.get("retry-after"), body.code]).toEqual([429, "8", "rate_limited"]);
    }
    clock.now += 8_001;
    expect((await api.send("GET", "/v1/stats")).status).toBe(200);
  });

  it("can still append and follow, and leaves its tenant's other keys alone", async () => {
    const { lambda, api } = await setUp();
    await lambda.spend(api, 40);
    const session = api.session();
    await session.append(runStart(), runEnd());
    expect(await session.state()).toBe("ended");
    expect((await (await api.withKey({ scopes: ["read"] })).send("GET", "/v1/stats")).status).toBe(200);
  });

  it("is told so through MCP too", async () => {
    const { lambda, api } = await setUp();
    await lambda.spend(api, 40);
    const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "runs_stats", arguments: {} } };
    const { result } = await api.ok("POST", "/mcp", call);
    expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("again in 40 s") }] });
  });

  it("waits a minute at most, and is not locked out by a clock that is put back", async () => {
    const { clock, lambda, api } = await setUp();
    await lambda.spend(api, 3_600);
    expect((await api.send("GET", "/v1/stats")).headers.get("retry-after")).toBe("60");
    clock.now -= 86_400_000;
    expect((await api.send("GET", "/v1/stats")).status).toBe(200);
  });

  it("costs the client a wait and no answer", async () => {
    const { clock, lambda, api } = await setUp();
    await lambda.spend(api, 30.1);
    const waits = [];
    function onRetry(_error, delayMs) {
      waits.push(delayMs);
      clock.now += delayMs;
    }
    expect((await createClient({ url: api.url, key: api.key, onRetry }).stats()).total.runs).toBe(0);
    expect(waits).toEqual([1_000]);
  });
});

it("counts a key's query time over all functions", async () => {
  const { clock, lambda, api } = await setUp();
  const other = await startFunction(clock);
  await lambda.spend(api, 20);
  await other.spend(api, 20);
  expect((await other.as(api).send("GET", "/v1/stats")).headers.get("retry-after")).toBe("40");
});

it("answers queries, and still limits them, when nothing can be written", async () => {
  const { lambda, api } = await setUp();
  vi.spyOn(lambda.table, "put").mockRejectedValue(new Error("The disk is full"));
  await lambda.spend(api, 20);
  expect((await api.send("GET", "/v1/stats")).status).toBe(200);
  await lambda.spend(api, 20);
  expect((await api.send("GET", "/v1/stats")).status).toBe(429);
});
