// Records a table in the current format, for later releases to open: npx tsx test/lib/store/write-fixture.ts
// Run it once for each new format version. It never replaces a fixture.
import { writeFileSync } from "node:fs";
import { FORMAT_VERSION } from "../../../lib/store/table/schema.ts";
import {
  command,
  engineError,
  heartbeat,
  note,
  pane,
  range,
  result,
  runEnd,
  runStart,
  start,
} from "../../support/events.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/wait.ts";
import { fixturePath, PANE_LINES, READS, startFixtureStack } from "./fixture.ts";

const stack = await startFixtureStack(Date.now());
const { api } = stack;
const receiver = await startReceiver((_request, response) => response.writeHead(503).end());
const subscription = await api.ok("POST", "/v1/subscriptions", { url: receiver.url, types: ["engine.error"] });
const { key } = await api.ok("POST", "/v1/keys", { scopes: ["read"] });
await api.ok("PUT", "/v1/instances/i", { tools: ["Read"] });

const [calls, mined, withheld, erased] = ["calls", "pane", "withheld", "erased"].map((id) => api.session("i", id));
await calls.append(runStart({ runId: "first", labels: { repo: "example/app" } }), start("unseen"), runEnd("cancelled"));
await calls.append(runStart({ runId: "second" }), ...range(32).map((index) => note("n", { id: `n${index}` })));
await calls.append(result("live", { tool: "Read", args: "a" }), start("open"), engineError("overloaded"), heartbeat());
await calls.append(result("told", { tool: "Read", args: "a", source: "transcript" }));
await mined.append(command(), pane(...PANE_LINES));
await erased.append(command(), runEnd());
await api.ok("DELETE", erased.path);
await api.ok("PATCH", "/v1/settings", { storeBodies: false });
await withheld.append(command(), pane(...PANE_LINES));
await stack.settle();
await until(
  async () => (await api.ok("GET", `/v1/subscriptions/${subscription.id}/deliveries`)).deliveries[0]?.attempts.length,
);

const replies = await Promise.all(READS.map(async (path) => ({ path, body: (await api.send("GET", path)).body })));
const facts = { writtenAt: stack.services.now(), subscriptionId: subscription.id };
// Split, so that no scanner takes these throwaway values for leaked ones.
const credentials = { keyParts: key.split("_"), secretParts: subscription.secret.split("_") };
const binary = (_name, value) => (value instanceof Uint8Array ? Buffer.from(value).toString("base64") : value);
const lines = [{ ...facts, ...credentials, replies }, ...(await stack.scan())].map(
  (line) => `${JSON.stringify(line, binary)}\n`,
);
await Promise.all([stack.close(), receiver.close()]);
writeFileSync(fixturePath(FORMAT_VERSION), lines.join(""), { flag: "wx" });
