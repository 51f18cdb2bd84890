import { describe, expect, it, onTestFinished } from "vitest";
import { create } from "../../../functions/deliver.ts";
import { invocationContext } from "../../../infra/local/context.ts";
import { ATTEMPTS_WHILE_HUNG } from "../../../lib/notifications/pacing.ts";
import { ATTEMPT_TIMEOUT_MS } from "../../../lib/platform/config.ts";
import { createServices } from "../../../lib/platform/services.ts";
import { deliveryKey } from "../../../lib/store/items/deliveries.ts";
import { tempFolder } from "../../support/folders.ts";
import { startStack } from "../../support/stack.ts";
import { answer, finishRuns, inTurn, startSubscriber } from "../../support/subscriber.ts";
import { until } from "../../support/wait.ts";

async function ownStack(options = {}) {
  const stack = await startStack({ env: { RUNFEED_RETRY_SCHEDULE: "600,600" }, ...options });
  onTestFinished(() => stack.close());
  return stack;
}

/** Hands one message to a `deliver` that shares nothing with any other, and whose clock is `aheadMs` fast. */
function invokeDeliver(stack, key, aheadMs = 0) {
  const now = () => stack.services.now() + aheadMs;
  const handler = create(createServices({ ...stack.services, dynamodb: stack.engines.dynamodb(), now }));
  const Records = [{ messageId: "m", body: JSON.stringify(key) }];
  return handler({ Records }, invocationContext({ name: "deliver", timeoutSeconds: 60 }));
}

describe("beside a subscriber that hangs", () => {
  it("its backlog holds only a few workers once an attempt has timed out, and drains when it answers", async () => {
    const stack = await ownStack();
    const held = [];
    let hangs = true;
    const subscriber = await startSubscriber(stack.api, (_, response) =>
      hangs ? held.push(response) : response.end(),
    );
    stack.services.config.attemptTimeoutMs = 300;
    await finishRuns(stack.api);
    await subscriber.attempted(1);
    stack.services.config.attemptTimeoutMs = ATTEMPT_TIMEOUT_MS;

    const started = Date.now();
    await finishRuns(stack.api, 60);
    await subscriber.received(ATTEMPTS_WHILE_HUNG);
    const allWereSeen = async () =>
      (await stack.scan()).filter(({ lease, isInLine }) => lease || isInLine).length >= 60;
    await until(allWereSeen);
    expect(held.length - 1).toBeLessThanOrEqual(Math.ceil(ATTEMPTS_WHILE_HUNG * (1 + (Date.now() - started) / 15_000)));

    hangs = false;
    for (const response of held) response.end();
    await until(async () => (await subscriber.read()).failingSince === null);
    stack.advance(900);
    await until(async () => (await subscriber.deliveries("status=delivered&limit=200")).length === 61);
  });

  it("a shutdown does not wait, and the attempt that it cut short is made again, uncounted", async () => {
    const folder = tempFolder();
    onTestFinished(folder.remove);
    const first = await ownStack({ dataPath: folder.path });
    const subscriber = await startSubscriber(
      first.api,
      inTurn(() => {}, answer(200)),
    );
    await finishRuns(first.api);
    await subscriber.received(1);
    await first.close();

    const second = await ownStack({ dataPath: folder.path });
    const delivered = () => second.api.ok("GET", `${subscriber.path}/deliveries?status=delivered`);
    const { attempts } = await until(async () => (await delivered()).deliveries[0]);
    expect(attempts).toMatchObject([{ status: 200 }]);
    expect(subscriber.requests).toHaveLength(2);
  });
});

describe("a queue message", () => {
  it("handled by several workers at once makes one attempt, and none when it is early or late", async () => {
    const stack = await ownStack();
    const subscriber = await startSubscriber(stack.api, inTurn(answer(500), answer(200)));
    await finishRuns(stack.api);
    const { seq } = await subscriber.attempted(1);
    const key = deliveryKey({ tenant: "default", id: subscriber.id }, seq);

    await invokeDeliver(stack, key);
    expect(subscriber.requests).toHaveLength(1);
    const results = await Promise.all(Array.from({ length: 8 }, () => invokeDeliver(stack, key, 800_000)));
    expect(results).toEqual(Array(8).fill({ batchItemFailures: [] }));
    await invokeDeliver(stack, key, 8_000_000);
    expect(subscriber.requests).toHaveLength(2);
    expect(await subscriber.finished()).toMatchObject({
      status: "delivered",
      attempts: [{ status: 500 }, { status: 200 }],
    });
  });
});
