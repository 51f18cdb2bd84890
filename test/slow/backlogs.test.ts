import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "../support/folders.ts";
import { startStack } from "../support/stack.ts";
import { finishRuns, startSubscriber } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

it("gives a healthy subscriber each of 200 notifications without waiting for one that hangs", async () => {
  const stack = await startStack({ env: { RUNFEED_RETRY_SCHEDULE: "600,600" } });
  onTestFinished(() => stack.close());
  // No attempt times out during the test, so a delivery that waited for a hung one's worker would never arrive.
  stack.services.config.attemptTimeoutMs = 86_400_000;
  const hung = await startSubscriber(stack.api, () => {});
  const healthy = await startSubscriber(stack.api);
  for (let batch = 0; batch < 10; batch++) await finishRuns(stack.api, 20);

  expect(new Set((await healthy.received(200)).map(({ id }) => id)).size).toBe(200);
  await hung.received(1);
});

it("carries a long replay on after a restart that empties the queues", async () => {
  const folder = tempFolder();
  const options = { dataPath: folder.path, env: { RUNFEED_RING_AGAIN_AFTER_SECONDS: "1" } };
  let current = await startStack(options);
  onTestFinished(async () => {
    await current.close();
    folder.remove();
  });
  await finishRuns(current.api, 450);
  await current.settle();
  let isRestarted = false;
  const answered = new Set();
  const subscriber = await startSubscriber(current.api, ({ headers }, response) => {
    if (!isRestarted) return;
    answered.add(headers["webhook-id"]);
    response.end();
  });
  await subscriber.replay({ sinceSeq: 0 });
  await subscriber.received(1);
  await current.close();

  isRestarted = true;
  current = await startStack(options);
  await until(() => answered.size === 450, "all 450", 100_000);
  await until(async () => !(await current.scan()).some(({ pk }) => pk.S.startsWith("replay#")));
});
