import { readFileSync } from "node:fs";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { FORMAT_VERSION } from "../../../lib/store/table/schema.ts";
import { apiAt } from "../../support/api.ts";
import { engineError, note, pane, range, result, runEnd, runStart } from "../../support/events.ts";
import { startReceiver } from "../../support/receiver.ts";
import { startReplica } from "../../support/replica.ts";
import { until } from "../../support/wait.ts";
import { fixturePath, PANE_LINES, startFixtureStack } from "./fixture.ts";

describe.each(range(FORMAT_VERSION, 1))("a table written in format %i", (version) => {
  const binary = (name, value) => (name === "B" ? Buffer.from(value, "base64") : value);
  const lines = readFileSync(fixturePath(version), "utf8").trim().split("\n");
  const [facts, ...items] = lines.map((line) => JSON.parse(line, binary));
  let stack = {};
  const put = (Item) =>
    stack.services.dynamodb.send(new PutItemCommand({ TableName: stack.services.config.tableName, Item }));

  beforeAll(async () => {
    stack = await startFixtureStack(facts.writtenAt);
    for (const item of items) await put(item);
    expect(new Set(items.map((item) => item.v.N))).toEqual(new Set([String(version)]));
  });
  afterAll(() => stack.close());

  it.runIf(version === 2)(
    "lists a session's runs before they are indexed, and says that it is not complete",
    async () => {
      const unindexed = await startReplica(stack);
      onTestFinished(unindexed.close);
      unindexed.services.ring = async () => {};
      expect(await unindexed.api.ok("GET", "/v1/runs?session_id=calls")).toMatchObject({
        runs: [{ runId: "second" }, { runId: "first" }],
        asOf: null,
        complete: false,
      });
    },
  );

  it("reads as it did then, and its key still works", async () => {
    // As if that release had stopped just short of the end of an indexing job.
    const cursor = { S: Buffer.from("1970-01-01T00:00:00.000Z#i#s").toString("base64url") };
    const job = { cursor, leasedUntil: { N: "0" }, revision: { S: "r" }, v: { N: "2" } };
    await put({ pk: { S: "indexing#default" }, sk: { S: "sessions" }, ...job });
    await until(async () => (await stack.api.ok("GET", "/v1/runs")).complete);
    for (const { path, body } of facts.replies) {
      const { asOf: _then, ...lasting } = body;
      expect((await stack.api.send("GET", path)).body, path).toMatchObject(lasting);
    }
    expect((await apiAt(stack.url, facts.keyParts.join("_")).send("GET", "/v1/sessions")).status).toBe(200);
  });

  it("remembers its ids, runs, calls and matches", async () => {
    const session = stack.api.session("i", "calls");
    const told = result("told", { tool: "Read", args: "a", source: "transcript" });
    expect(
      await session.append(note("n", { id: "n0" }), runStart({ runId: "first" }), result("live"), told),
    ).toMatchObject({ duplicates: 4 });
    await session.append(engineError("overloaded"), result("unseen"), result("open"));
    expect((await session.rows("tool_call")).slice(-2)).toMatchObject([
      { runId: "first", settled: "recovered", supersedes: 3 },
      { runId: "second", settled: "observed", undeclared: true },
    ]);
    await stack.settle();
    expect(await session.notifications("engine.error")).toHaveLength(1);
  });

  it.each(["pane", "withheld"])("goes on reading the session %s where its last snapshot stopped", async (id) => {
    const session = stack.api.session("i", id);
    await session.append(pane(...PANE_LINES, "⚙ Read a", "  ↳✓ b"), runEnd());
    expect(await session.rows("tool_call")).toMatchObject([
      { tool: "Bash", ok: false },
      { tool: "Read", ok: true },
    ]);
  });

  it("makes its pending delivery, signed with its secret", async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.close);
    await stack.api.ok("PATCH", `/v1/subscriptions/${facts.subscriptionId}`, { url: receiver.url });
    stack.advance(2 * 3_600);
    await until(() => receiver.requests.length);
    expect(receiver.verified(facts.secretParts.join("_"))).toMatchObject([{ type: "engine.error" }]);
  });

  it("is not misread once a later release has written to it", async () => {
    await put({ ...items.find((item) => item.sk.S === "settings"), v: { N: String(FORMAT_VERSION + 1) } });
    expect((await stack.api.send("GET", "/v1/settings")).status).toBe(500);
    expect(stack.logs.findLast(({ level }) => level === "error").error.message).toContain("Upgrade");
  });
});
