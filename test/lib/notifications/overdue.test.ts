import { expect, it } from "vitest";
import { sweep } from "../../../lib/platform/sweep.ts";
import { dueMark } from "../../../lib/store/table/due.ts";
import { useStack } from "../../support/stack.ts";
import { until } from "../../support/wait.ts";

const stack = useStack();

it("reports work that nobody does as ever later, though each sweep moves its due time on", async () => {
  // Far ahead, where the stack's own sweep does not look.
  const dueAt = Date.now() + 86_400_000;
  const key = { pk: "session#default#stuck#s1", sk: "log#000000000001" };
  await stack.services.table.put({ ...key, ...dueMark(key, dueAt) });

  const reported = [];
  const metric = (name, value) => name === "OldestOverdueSeconds" && reported.push(value);
  const config = { ...stack.services.config, ringAgainAfterMs: 60_000 };
  for (const minutes of [0, 1, 3, 7, 15]) {
    await sweep({ ...stack.services, config, metric, ring: async () => {}, now: () => dueAt + minutes * 60_000 });
  }
  expect(reported).toEqual([0, 60, 180, 420, 900]);
});

it("says that owed notifications are damaged, and stops owing them", async () => {
  const key = { pk: "feed#damaged", sk: "log#000000000001" };
  await stack.services.table.put({ ...key, ...dueMark(key, 0), body: Buffer.from("not a commit") });
  await until(async () => (await stack.services.table.get(key)).dueAt === undefined);
  expect(stack.logs.find(({ pk }) => pk === key.pk)).toMatchObject({ message: expect.stringContaining("damaged") });
});

it("does not ring again for what a local worker already holds", async () => {
  const dueAt = Date.now() + 2 * 86_400_000;
  const [held, lost] = ["1", "2"].map((sk) => ({ pk: "delivery#backlog#sub_1", sk }));
  for (const key of [held, lost]) await stack.services.table.put({ ...key, ...dueMark(key, dueAt) });
  const rung = [];
  const services = { ...stack.services, ring: async (keys) => rung.push(...keys), now: () => dueAt };
  await sweep(services, ({ sk }) => sk === held.sk);
  expect(rung.filter(({ pk }) => pk === held.pk)).toMatchObject([lost]);
});
