import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { useUsers } from "../support/agents.ts";
import { printing } from "../support/commands.ts";
import { runEnd, runStart, usage } from "../support/events.ts";
import { startReceiver } from "../support/receiver.ts";
import { claude, transcript } from "../support/records.ts";
import { append } from "../support/sessions.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useUsers(stack);
const MILLION = { input: 1e6, output: 1e6 };

/** A turn in which `model` reads and writes a million tokens. */
function turn(model, sessionId) {
  const { type, message } = claude.say("Done");
  const reply = {
    type,
    message: { ...message, id: sessionId, model, usage: { input_tokens: 1e6, output_tokens: 1e6 } },
  };
  return transcript([claude.prompt("Go"), reply], sessionId);
}

async function newTeam(env = {}) {
  const api = await newTenant(stack);
  const user = newUser({ RUNFEED_KEY: api.key, ...env });
  async function spendOf(sessionId) {
    await stack.settle();
    return (await api.ok("GET", "/v1/runs")).runs.find((run) => run.sessionId === sessionId);
  }
  async function importTurn(model, sessionId) {
    expect(await user.run(["import", user.file(turn(model, sessionId))])).toMatchObject({ code: 0, stderr: "" });
    return spendOf(sessionId);
  }
  return { ...user, api, spendOf, importTurn };
}

describe("a tenant's price", () => {
  it("prices earlier runs in totals, which until then name the model and the command", async () => {
    const { api, run } = await newTeam();
    const models = { "gateway/new": MILLION, old: { ...MILLION, costUsd: 1 }, "$(odd)": { input: 1 } };
    await api.session().append(runStart(), usage(models), runEnd());
    await stack.settle();
    expect((await run(["stats"])).stderr).toMatch(
      /for gateway\/new, \$\(odd\)\. .* runfeed prices set gateway\/new --input/,
    );

    expect((await run(["prices", "set", "new", "--input", "5", "--output", "25"])).stdout).toMatch(
      /^new +tenant +\$5 .* \$25$/m,
    );
    await api.ok("PUT", "/v1/prices/old", { input: 9, output: 9 });
    expect(await api.ok("GET", "/v1/stats")).toMatchObject({
      total: { costUsd: 31, estimated: 1 },
      unpricedModels: ["$(odd)"],
    });

    await api.ok("DELETE", "/v1/prices/new");
    expect((await api.ok("GET", "/v1/stats")).total).toMatchObject({ costUsd: 1, estimated: 0 });
  });

  it("is read by any key, under a name with any character, and is kept when others are set at the same time", async () => {
    const { api } = await newTeam();
    const names = ["a/b:c", "claude@2025", "__proto__"];
    await Promise.all(
      names.map((name) => api.ok("PUT", `/v1/prices/${encodeURIComponent(name)}`, { input: 1e-200, output: 0 })),
    );
    const { prices } = await (await api.withKey({ scopes: ["ingest"] })).ok("GET", "/v1/prices");
    expect(prices).toEqual(names.toSorted().map((model) => ({ model, input: 1e-200, output: 0 })));
  });

  it.each([
    [{ input: 1 }, "output"],
    [{ input: -1, output: 1 }, "input"],
    [{ input: 1, output: 1, cache: 1 }, "cache"],
  ])("is refused as %j", async (body, field) => {
    expect(await stack.api.send("PUT", "/v1/prices/m", body)).toMatchObject({
      status: 400,
      text: expect.stringContaining(field),
    });
  });

  it("is taken up by a watch that is already running, and by run", async () => {
    const { api, start, home, spendOf } = await newTeam();
    const folder = join(home, "sessions");
    append(join(folder, ".keep"), "");
    const watch = start(["watch", folder], { env: { HOME: home } });
    onTestFinished(() => watch.child.kill("SIGKILL"));
    await until(() => watch.output.stdout.includes("Watching"));
    await api.ok("PUT", "/v1/prices/new", { input: 1, output: 2 });
    append(join(folder, "a.jsonl"), turn("new", "a"));
    await expect.poll(() => spendOf("a"), { timeout: 60_000 }).toMatchObject({ costUsd: 3, priceSource: "tenant" });

    const printed = printing([claude.init(), turn("new", "b")[1], claude.result()]);
    const wrapper = start(["run", "--session", "b", "--max-cost", "5", "--strict", ...printed]);
    expect(await wrapper.exited).toMatchObject({ code: 0 });
    expect(await spendOf("b")).toMatchObject({ costUsd: 3, priceSource: "tenant" });
  });

  it("outranks the list and yields to the machine's, and each run says which it has", async () => {
    const { api, importTurn, file, run } = await newTeam();
    const model = "claude-sonnet-4-6";
    expect(await importTurn(model, "a")).toMatchObject({ costSource: "estimated", priceSource: "list" });
    await api.ok("PUT", `/v1/prices/${model}`, { input: 1, output: 2 });
    expect(await importTurn(model, "b")).toMatchObject({ costUsd: 3, priceSource: "tenant" });
    file(JSON.stringify({ [model]: { input: 3, output: 4 } }), "prices.json");
    expect(await importTurn(model, "c")).toMatchObject({ costUsd: 7, priceSource: "machine" });
    expect((await run(["prices", "list", "--json"])).stdout).toMatch(/"input":3.*"machine".*\n.*"input":1.*"tenant"/);
  });
});

it("prices by a fetched list, and keeps that when the next is broken, empty or huge", async () => {
  const listOf = (prices, match = { equals: "house-7" }) =>
    JSON.stringify([
      { id: "house", model_match: { starts_with: "house" }, models: [{ id: "house-7", match, prices }] },
    ]);
  let [status, body] = [200, listOf({ input_mtok: 1, output_mtok: 3 })];
  const publisher = await startReceiver((_, response) => response.writeHead(status).end(body));
  onTestFinished(publisher.close);
  const { run, home, importTurn } = await newTeam({ RUNFEED_PRICES_URL: publisher.url });
  expect((await run(["prices", "update"])).stdout).toContain("Fetched the prices of 1 model");
  const saved = readFileSync(join(home, "price-list.json"), "utf8");

  const faults = [
    [503, body, "It answered 503"],
    [200, "", "It is empty"],
    [200, "[]", "It has no prices"],
    [200, body.slice(0, -9), "It is not JSON"],
    [200, listOf({ input_mtok: -1 }), "not a number, 0 or more"],
    [200, listOf({ input_mtok: 1 }, { regex: "(" }), "regular expression"],
    [200, " ".repeat(20_000_001), "over 20 MB"],
  ];
  for (const fault of faults) {
    [status, body] = fault;
    expect(await run(["prices", "update"])).toMatchObject({ code: 1, stderr: expect.stringContaining(fault[2]) });
  }
  expect(readFileSync(join(home, "price-list.json"), "utf8")).toBe(saved);
  expect(await importTurn("house-7", "a")).toMatchObject({ costUsd: 4, priceSource: "list" });
  expect(publisher.requests).toHaveLength(faults.length + 1);
});
