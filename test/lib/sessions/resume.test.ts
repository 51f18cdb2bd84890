import { afterEach, beforeEach, expect, it } from "vitest";
import { createClient } from "../../../lib/client/client.ts";
import { sweep } from "../../../lib/platform/sweep.ts";
import { indexSession } from "../../../lib/sessions/jobs/indexing.ts";
import { handleSessionWork } from "../../../lib/sessions/jobs/owed.ts";
import { sessionKey } from "../../../lib/store/log/session-log.ts";
import { startClockwork } from "../../support/clockwork.ts";
import { heartbeat, note, range, result, runEnd, runStart, seqsOf, start, usage } from "../../support/events.ts";

const DAY_SECONDS = 86_400;
let service = {};
let session = {};
let ref = {};
let old = [];

/** A turn as a session's file gives it: all is dated but its usage and its end. */
const turn = (runId: string, at = service.now()) =>
  [
    runStart({ at, objective: `Do ${runId}` }),
    ...range(40).map((n) => note(runId, { at, id: `${runId}-${n}` })),
    start(`${runId}-call`, { at }),
    result(`${runId}-call`, { endedAt: at }),
    usage({ model: { input: 1 } }),
    runEnd(),
  ].map((event) => ({ ...event, runId }));

const read = async (path = "/timeline") => (await service.api.send("GET", session.path + path)).body;
const listed = async () => (await service.api.ok("GET", "/v1/runs")).runs.map(({ runId }) => runId);

async function expire() {
  service.putClockBack(-31 * DAY_SECONDS);
  await sweep(service.services());
  await service.run();
}

beforeEach(async () => {
  service = await startClockwork({ RUNFEED_RETENTION_DAYS: "30" });
  session = service.api.session();
  ref = { tenant: "default", instanceId: session.instanceId, sessionId: session.sessionId };
  old = turn("old");
  await session.append(...old);
  // A commit with no rows, whose key has the seq of the seal.
  await session.append(runStart({ runId: "old", labels: { late: "label" } }));
  await service.run();
});

afterEach(async () => {
  expect(service.errors).toEqual([]);
  await service.close();
});

it("takes what retention erased for duplicates, and stays erased", async () => {
  await expire();
  expect(await session.append(...old, heartbeat())).toMatchObject({ accepted: 0, duplicates: old.length + 1 });
  await service.run();
  expect([await read(), await listed()]).toMatchObject([{ status: 410, code: "session_erased", expired: true }, []]);
});

it("records the new turns of a resumed session, and nothing of the erased ones", async () => {
  await expire();
  const fresh = turn("new");
  expect(await session.append(...old, ...fresh)).toMatchObject({ accepted: fresh.length, duplicates: old.length });
  expect(await session.append(...old, ...fresh)).toMatchObject({
    duplicates: expect.toSatisfy((n) => n >= 2 * old.length - 1),
  });
  await service.run();
  await indexSession(service.services(), ref);

  const rows = await session.rows();
  expect(rows[0]).toMatchObject({ seq: 46, type: "system", content: expect.stringContaining("retention") });
  expect(new Set(rows.slice(1).map(({ runId }) => runId))).toEqual(new Set(["new"]));
  for (const query of ["limit=200", "since_seq=3&limit=200", "since_seq=0&limit=5000&full=true"]) {
    const page = await session.page(query);
    expect([seqsOf(page.events), page.hasOlder], query).toEqual([seqsOf(rows), false]);
  }
  expect(await session.page("before=46")).toMatchObject({ events: [], hasOlder: false });
  expect([await read("/timeline/1"), await read("/runs/old")]).toMatchObject([{ status: 410 }, { status: 404 }]);
  expect([await listed(), (await service.api.ok("GET", "/v1/stats")).total.runs]).toEqual([["new"], 1]);
  expect((await createClient(service.api).sessions()).sessions).toMatchObject([{ objective: "Do new" }]);
  expect((await session.notifications("run.finished")).map(({ data }) => data.objective)).toEqual([null, "Do new"]);

  await expire();
  await session.append(...old, ...fresh, ...turn("newer"));
  await service.run();
  expect(await listed()).toEqual(["newer"]);
});

it("keeps a new turn that comes before the erasure has finished", async () => {
  service.putClockBack(-31 * DAY_SECONDS);
  const owed = [];
  const held = { ...service.services(), ring: async (keys) => void owed.push(...keys) };
  await handleSessionWork(held, { pk: sessionKey(ref), sk: "summary" });
  const fresh = turn("new");
  await session.append(...fresh);
  await session.append(note("turns an id page", { id: "last" }));
  await service.run();
  expect(await listed()).toEqual(["new", "old"]);

  await handleSessionWork(service.services(), owed[0]);
  expect([await listed(), (await session.rows()).length]).toEqual([["new"], 46]);
  const page = (n) => service.services().table.get({ pk: sessionKey(ref), sk: `ids#000000000${n}` });
  expect([await page(0), await page(2)]).toEqual([undefined, expect.anything()]);
});

it.each([
  ["before retention", async () => {}],
  ["after retention", expire],
  ["after it was resumed", () => expire().then(() => session.append(...turn("new")))],
])("keeps a session erased that a person erased %s", async (_when, prepare) => {
  await prepare();
  expect((await service.api.send("DELETE", session.path)).status).toBe(204);
  await expire();
  const { body } = await service.api.send("POST", `${session.path}/timeline`, turn("later"));
  expect([body.status, body.expired, await listed()]).toEqual([410, undefined, []]);
});
