import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, expect, it } from "vitest";
import { createClient } from "../../lib/client/client.ts";
import { runCli } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { claude, START, transcript } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const home = tempFolder();
afterAll(home.remove);

const listed = (attributes) =>
  Object.entries(attributes).map(([key, value]) => ({ key, value: { stringValue: value } }));
const nanos = (ms: number) => `${START + ms}000000`;

/** Sends one turn's telemetry, and returns the path of its session file. */
async function exportTurn(api) {
  const id = randomUUID();
  const path = join(home.path, `${id}.jsonl`);
  const records = transcript([claude.prompt("List"), claude.call("c1"), claude.output("c1"), claude.say("Done")], id);
  writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  const span = (name, from, to, attributes = {}) => ({
    ...{ name, traceId: "a".repeat(32), spanId: `${to}`.padStart(16, "0") },
    ...{
      startTimeUnixNano: nanos(from),
      endTimeUnixNano: nanos(to),
      attributes: listed({ "session.id": id, ...attributes }),
    },
  });
  const spans = [
    span("claude_code.llm_request", 2_100, 2_900, { model: "m", input_tokens: "8", stop_reason: "end_turn" }),
    span("claude_code.interaction", -40, 3_050),
  ];
  const resource = { attributes: listed({ "service.name": "claude-code" }) };
  await api.ok("POST", "/v1/traces", { resourceSpans: [{ resource, scopeSpans: [{ spans }] }] });
  return path;
}

it("counts one turn once from telemetry and from its file under two instances, and an explicit import as a copy", async () => {
  const path = await exportTurn(stack.api);
  const client = createClient(stack.api);
  async function countedAfter(args: string[], instance = "") {
    const env = { RUNFEED_URL: stack.api.url, RUNFEED_KEY: stack.api.key, RUNFEED_INSTANCE: instance };
    expect(await runCli(["import", path, ...args], { home: home.path, env })).toMatchObject({ code: 0 });
    await client.untilListed();
    return (await client.stats({ groupBy: "instance" })).groups.map(({ key, runs }) => `${key} ${runs}`).sort();
  }
  expect(await countedAfter([], "laptop")).toEqual(["laptop 1"]);
  expect(await countedAfter([], "desk")).toEqual(["laptop 1"]);
  expect((await client.notifications({ sinceSeq: 0, types: ["run.finished"] })).events).toHaveLength(1);
  expect(await countedAfter(["--instance", "laptop"])).toEqual(["laptop 1"]);
  expect(await countedAfter(["--instance", "archive"])).toEqual(["archive 1", "laptop 1"]);
});

it("keeps telemetry and the file in sessions of their own under a pinned key, and counts the turn once", async () => {
  const api = await stack.api.withKey({ scopes: ["ingest"], instanceId: "claude-code" });
  const path = await exportTurn(api);
  const env = { RUNFEED_URL: api.url, RUNFEED_KEY: api.key };
  expect(await runCli(["import", path], { home: home.path, env })).toMatchObject({ code: 0 });

  const client = createClient(stack.api);
  await client.untilListed();
  const { runs } = await client.runs({ instanceId: "claude-code", since: new Date(0).toISOString() });
  expect(runs.map(({ sessionId, status }) => [sessionId, status])).toEqual([[basename(path, ".jsonl"), "succeeded"]]);
});
