import { expect, it, onTestFinished } from "vitest";
import { appendEvents } from "../../../lib/sessions/write/append.ts";
import { checkEvents } from "../../../lib/sessions/write/validate.ts";
import { range, result, runEnd, runStart } from "../../support/events.ts";
import { intercept } from "../../support/intercept.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack({ sweepEveryMs: 3_600_000 });

/** How many items the appends of `count` late calls read, one call a request, after as many calls in the run itself. */
async function itemsRead(count, source, after) {
  const ref = { tenant: "default", instanceId: "late", sessionId: crypto.randomUUID() };
  // With no doorbell, dispatch does not run, and so every read is an append's.
  const append = (...events) => appendEvents({ ...stack.services, ring: async () => {} }, ref, checkEvents(events));
  const call = (id, more) => result(id, { runId: "r", tool: "Bash", args: id, ...more });
  await append(runStart({ runId: "r" }));
  for (const n of range(count)) await append(call(`live-${n}`));
  await append(runEnd(), ...after);

  let items = 0;
  const stop = intercept(stack.services.dynamodb, async (_, send) => {
    const reply = await send();
    items += reply.output.Items?.length ?? 1;
    return reply;
  });
  onTestFinished(stop);
  for (const n of range(count)) expect((await append(call(`late-${n}`, { source }))).accepted).toBe(1);
  return items;
}

it.each([
  ["the last run", undefined, []],
  ["the last run, from a transcript", "transcript", []],
  ["an earlier run", undefined, [runStart()]],
  ["an earlier run, from a transcript", "transcript", [runStart()]],
])("reads in proportion to the late rows of %s", async (_, source, after) => {
  const [few, many] = [await itemsRead(10, source, after), await itemsRead(40, source, after)];
  expect(many / few).toBeLessThan(5);
});
