import fc from "fast-check";
import { beforeAll, expect, it } from "vitest";
import { createServices } from "../../../lib/platform/services.ts";
import { eraseSession } from "../../../lib/sessions/jobs/erase.ts";
import { handleSessionWork } from "../../../lib/sessions/jobs/owed.ts";
import { listInstances, listSessions } from "../../../lib/sessions/read/lists.ts";
import { appendEvents } from "../../../lib/sessions/write/append.ts";
import { checkEvents } from "../../../lib/sessions/write/validate.ts";
import { sessionKey } from "../../../lib/store/log/session-log.ts";
import { engineError, heartbeat, note, range, result, runEnd, runStart, start } from "../../support/events.ts";
import { intercept } from "../../support/intercept.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack({ sweepEveryMs: 3_600_000, syncsWrites: false });
let clock = Date.now();
let calls = 0;
let tenants = 0;

/** Another function, with caches of its own. Nothing is dispatched, so a list has only the append to go by. */
function anotherFunction(dynamodb = stack.services.dynamodb) {
  return { ...createServices({ ...stack.services, dynamodb, now: () => clock }), ring: async () => {} };
}

let writer: ReturnType<typeof anotherFunction>;
let reader: typeof writer;
beforeAll(() => {
  writer = anotherFunction();
  reader = anotherFunction(stack.engines.dynamodb());
  intercept(reader.dynamodb, (_input, send) => ++calls && send());
});

const refOf = (tenant: string, n: number) => ({ tenant, instanceId: `i${n % 3}`, sessionId: `s${n}` });
const append = (ref, ...events) => appendEvents(writer, ref, checkEvents(events));

async function callsOf(read) {
  const before = calls;
  const reply = await read();
  return [calls - before, reply];
}

it("lists what has not changed in a few calls, and then sees each change", async () => {
  const tenant = `t${tenants++}`;
  await Promise.all(range(150).map((n) => append(refOf(tenant, n), runStart(), ...(n < 30 ? [runEnd()] : []))));
  const list = (query) => () => listSessions(reader, { tenant, limit: 40, ...query });
  const [newest, ended, troubled] = [{}, { states: ["ended"] }, { states: ["errored", "stalled"] }].map(list);
  const instances = () => listInstances(reader, { tenant, limit: 40 });

  clock += 120_000;
  const first = [await newest(), await ended(), await troubled()];
  expect(await callsOf(newest)).toEqual([3, first[0]]);
  expect(await callsOf(ended)).toEqual([3, first[1]]);
  expect(await callsOf(troubled)).toEqual([3, first[2]]);
  expect((await callsOf(instances))[0]).toBe(2);

  await append(refOf(tenant, 77), engineError("down"));
  expect(await callsOf(troubled)).toMatchObject([6, { sessions: [{ sessionId: "s77", runState: "errored" }] }]);

  clock += 800_000;
  await append(refOf(tenant, 78), start("a"));
  const { sessions } = await list({ states: ["stalled"], limit: 200 })();
  expect(sessions.map(({ sessionId }) => sessionId).sort()).toEqual(
    range(120, 30)
      .filter((n) => n !== 77 && n !== 78)
      .map((n) => `s${n}`)
      .sort(),
  );
});

const EVENTS = [
  runStart(),
  runStart({ stallAfterSeconds: 40 }),
  runEnd(),
  note(),
  start("a"),
  result("a"),
  engineError("down"),
  { type: "waiting", reason: "human" },
  heartbeat(),
  heartbeat(),
  heartbeat("idle"),
];
const FILTERS = [
  undefined,
  ...["working", "stalled", "offline", "idle", "ended", "errored", "waiting"].map((state) => [state]),
];

it("gives from memory what a cold function reads, whatever is appended and however the clock moves", async () => {
  const step = fc.record({
    session: fc.nat(1),
    act: fc.constantFrom(...EVENTS, "check", "check", "check", "nothing", "nothing", "erase"),
    seconds: fc.constantFrom(0, 0, 25, 50, 100, 290, 800),
  });
  const property = fc.asyncProperty(
    fc.constantFrom(...FILTERS),
    fc.array(step, { minLength: 12, maxLength: 12 }),
    async (states, steps) => {
      const query = { tenant: `t${tenants++}`, states, limit: 40 };
      const erased = new Set();
      for (const n of [0, 1]) await append(refOf(query.tenant, n), runStart(), heartbeat());
      for (const { session, act, seconds } of steps) {
        const ref = refOf(query.tenant, session);
        if (act === "erase" && session) await eraseSession(writer, ref).then(() => erased.add(session));
        if (act === "check") await handleSessionWork(writer, { pk: sessionKey(ref), sk: "summary" });
        if (act.type && !erased.has(session)) await append(ref, act);
        clock += seconds * 1000;
        expect(await listSessions(reader, query)).toEqual(await listSessions(anotherFunction(), query));
      }
    },
  );
  await fc.assert(property, { seed: 13, numRuns: Number(process.env.LIST_RUNS ?? 16) });
});
