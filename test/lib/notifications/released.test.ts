import { readFileSync } from "node:fs";
import { PutItemCommand } from "@aws-sdk/client-dynamodb";
import { Webhook } from "standardwebhooks";
import { expect, it, vi } from "vitest";
import { useClockwork } from "../../support/clockwork.ts";
import { engineError, runEnd, runStart } from "../../support/events.ts";
import { github, slack } from "../../support/stand-ins/chat.ts";
import { LABELS } from "../../support/stand-ins/index.ts";
import { sqs, webhook } from "../../support/stand-ins/programs.ts";

/** The stored addresses are sealed, and name no port, so each host is led to its stand-in. */
const standInAt = vi.hoisted(() => new Map<string, string>());
vi.mock("../../../lib/destinations/http.ts", async (original) => {
  const { createHttpSender } = await original();
  const led = (url: URL) => standInAt.get(url.host) + url.pathname + url.search;
  return {
    createHttpSender(...settings) {
      const send = createHttpSender(...settings);
      return (request) => send({ ...request, url: led(new URL(request.url)) });
    },
  };
});

const clockwork = useClockwork();

/** What release 0.1.0 listed, and then the items that it had stored: one of each kind, and one that is disabled. */
const [facts, ...items] = readFileSync(new URL("released-0.1.0.jsonl", import.meta.url), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

it("lists and delivers the subscriptions of release 0.1.0 as it did, and replays what one missed", async () => {
  const { api, config, dynamodb, now, useSqs } = clockwork;
  const standIns = {};
  for (const [name, start] of Object.entries({ webhook, slack, github, sqs, disabled: webhook })) {
    standIns[name] = await start({ now, config, useSqs, tenant: "default" });
    standInAt.set(`${name}.invalid`, standIns[name].url);
  }
  config.allowedQueues.set("default", ["https://sqs.invalid/000000000000/runs"]);
  for (const Item of items) await dynamodb.send(new PutItemCommand({ TableName: config.tableName, Item }));
  const listed = async () => (await api.ok("GET", "/v1/subscriptions")).subscriptions;
  expect(await listed()).toMatchObject(facts.listed);

  // Their types were stored, so they are not sent the breach that a new subscription would be.
  const checks = { mustPass: "npm test" };
  await api.session("laptop").append(runStart({ labels: LABELS, checks }), engineError("overloaded"), runEnd("failed"));
  await api.session("nightly").append(runStart(), runEnd());
  await clockwork.run(10);
  const counts = () => Object.fromEntries(Object.entries(standIns).map(([name, { taken }]) => [name, taken.length]));
  expect(counts()).toEqual({ webhook: 2, slack: 2, github: 1, sqs: 1, disabled: 0 });
  const [{ body, headers }] = standIns.webhook.requests;
  expect(new Webhook(facts.secretParts.join("_")).verify(body, headers).data.instanceId).toBe("laptop");
  expect(headers["x-key"]).toBe("headersecretword");
  expect(standIns.slack.requests[0].url).toBe("/services/T1/B2/slacksecretword");

  const path = `/v1/subscriptions/${(await listed()).find(({ enabled }) => !enabled).id}`;
  expect((await api.ok("PATCH", path, { enabled: true })).missed).toBe(2);
  await api.ok("POST", `${path}/replay`, { onlyMissed: true });
  await clockwork.run();
  expect([counts().disabled, clockwork.errors]).toEqual([2, []]);
});
