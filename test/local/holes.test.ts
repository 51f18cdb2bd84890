import { describe, expect, it, onTestFinished } from "vitest";
import { row as rowSchema } from "../../lib/contract/rows.ts";
import { indexSession } from "../../lib/sessions/jobs/indexing.ts";
import { commitKeyAt, compress, readCommit } from "../../lib/store/log/commit.ts";
import { rebuildRuns } from "../../lib/store/log/earlier-runs.ts";
import { sessionKey } from "../../lib/store/log/session-log.ts";
import { dueMark } from "../../lib/store/table/due.ts";
import { runCli } from "../support/cli.ts";
import { engineError, note, pane, range, result, runEnd, runStart, seqsOf, start } from "../support/events.ts";
import { startReplica } from "../support/replica.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";
import { folderWith } from "./support.ts";

const stack = useStack();
const holesIn = (rows) => seqsOf(rows.filter(({ unreadable }) => unreadable));

async function damage(pk: string, seq: number) {
  await stack.settle();
  const item = await stack.services.table.get({ pk, sk: commitKeyAt(seq) });
  item.body[item.body.length >> 1] ^= 4;
  await stack.services.table.put(item);
}

/** A session with one commit for each batch, some of them damaged, as a function with nothing cached sees it. */
async function damaged(batches, ...seqs: number[]) {
  const session = stack.api.session();
  for (const batch of batches) await session.append(...batch);
  const { pk } = (await stack.scan()).find(
    ({ pk }) => pk.S.startsWith("session#") && pk.S.includes(session.instanceId),
  );
  for (const seq of seqs) await damage(pk.S, seq);
  const replica = await startReplica(stack);
  onTestFinished(replica.close);
  return { ...replica.api.session(session.instanceId), api: replica.api };
}

const fives = range(8).map((batch) => range(5, 5 * batch + 1).map((seq) => note(`note ${seq}`)));

it("reads no flipped bit of a commit as other text", () => {
  const content = { rows: [{ seq: 1, content: "The deploy failed: 3 of 12 checks" }] };
  const body = compress(JSON.stringify(content));
  for (const bit of range(body.length * 8)) {
    const flipped = Buffer.from(body);
    flipped[bit >> 3] ^= 1 << (bit & 7);
    expect(readCommit({ pk: "p", sk: commitKeyAt(1), last: 1, body: flipped })?.content ?? content).toEqual(content);
  }
});

describe("a session with a damaged commit", () => {
  it.each([[[1]], [[16]], [[36]], [[11, 16, 31, 36]], [[1, 6, 11, 16, 21, 26, 31, 36]]])(
    "at %j serves the rest, and states the hole, from any cursor",
    async (firsts) => {
      const session = await damaged(fives, ...firsts);
      const rows = await session.rows();
      const lost = firsts.flatMap((first) => range(5, first));
      expect(seqsOf(rows)).toEqual(range(40, 1));
      expect(holesIn(rows)).toEqual(lost);
      for (const row of rows) {
        expect(rowSchema.parse(row)).toMatchObject({
          type: "system",
          content: lost.includes(row.seq) ? expect.stringContaining("cannot be read") : `note ${row.seq}`,
        });
      }
      for (const from of [1, 9, 17, 33]) {
        for (const query of [`since_seq=${from}`, `before=${from + 8}`]) {
          const { events } = await session.page(`${query}&limit=7`);
          expect(seqsOf(events), query).toEqual(range(7, from + 1));
          expect(holesIn(events), query).toEqual(range(7, from + 1).filter((seq) => lost.includes(seq)));
        }
      }
      expect(holesIn(await session.rows("tool_call"))).toEqual(lost);
      expect(await session.append(note())).toMatchObject({ lastSeq: 41 });
    },
  );

  it("is still listed, read, ended and erased when the run's state points into the hole", async () => {
    const first = [runStart({ objective: "Fix it" }), pane("$ ls"), start("a"), start("b"), engineError("overloaded")];
    const session = await damaged([first, [note()]], 1);
    expect((await session.page()).run).toMatchObject({ status: null, error: { class: "unknown" } });
    const list = await session.api.ok("GET", `/v1/instances/${session.instanceId}/coding/sessions`);
    expect(list.sessions).toMatchObject([{ objective: null }]);
    await session.append(pane("$ ls", "a.txt"), result("a"), runEnd("failed"));
    expect((await session.page()).run.status).toBe("failed");
    for (const row of await session.rows()) rowSchema.parse(row);
    await until(async () => (await session.notifications("run.finished")).length);
    await session.api.ok("DELETE", session.path);
    await until(async () => (await session.notifications()).every(({ data }) => data.erased));
  });

  it("does not claim an ending that it cannot read", async () => {
    const session = await damaged([[runStart()], [runEnd()]], 2);
    expect(await session.page()).toMatchObject({ run: { status: null }, events: [{}, { unreadable: true }] });
  });

  it("has its runs indexed, with one whose ending cannot be read as lost", async () => {
    const [a, b] = [{ runId: "a" }, { runId: "b" }];
    const { instanceId } = await damaged(
      [[runStart(a)], [runEnd("succeeded", a)], [runStart(b), runEnd("failed", b)]],
      2,
    );
    const ref = { tenant: "default", instanceId, sessionId: "s1" };
    const replica = await startReplica(stack);
    onTestFinished(replica.close);
    const { head } = await replica.services.sessions.tip(sessionKey(ref));
    const statuses = async () => (await rebuildRuns(stack.services.table, head)).map(({ end }) => end.status);
    expect(await statuses()).toEqual(["succeeded", "failed"]);

    // Without the later commit's copy of its state, as in format 1.
    const item = await stack.services.table.get({ pk: head.pk, sk: head.sk });
    await stack.services.table.put({ ...item, body: compress(JSON.stringify({ ...head.content, earlier: [] })) });
    expect(await statuses()).toEqual(["lost", "failed"]);
    await indexSession(replica.services, ref);
    const { runs } = await stack.api.ok("GET", `/v1/runs?instance_id=${instanceId}`);
    expect(runs.find(({ runId }) => runId === "a")).toMatchObject({
      status: "lost",
      inferred: true,
      detail: expect.stringContaining("cannot be read"),
    });
  });

  it("gives up, and says so, on what that commit still owed", async () => {
    const { instanceId } = await damaged([[runStart()], [note()]], 1);
    const key = { pk: sessionKey({ tenant: "default", instanceId, sessionId: "s1" }), sk: commitKeyAt(1) };
    await stack.services.table.put({ ...(await stack.services.table.get(key)), ...dueMark(key, 1) });
    await stack.settle();
    expect(stack.logs).toContainEqual(expect.objectContaining({ level: "error", ...key }));
  });

  it("is exported, with a word on standard error", async () => {
    const { api, instanceId } = await damaged(fives, 16);
    const env = { RUNFEED_URL: api.url, RUNFEED_KEY: api.key };
    const exported = await runCli(["export", "--instance", instanceId, "--session", "s1"], { home: folderWith(), env });
    const rows = exported.stdout.trim().split("\n").map(JSON.parse);
    expect([rows.length, holesIn(rows)]).toEqual([40, range(5, 16)]);
    expect(exported).toMatchObject({ code: 0, stderr: expect.stringContaining("5 events could not be read") });
  });
});

it("lists the seqs of damaged notifications, serves the rest, and goes on announcing", async () => {
  const api = await newTenant(stack, "holed");
  const session = api.session();
  const announce = async () => {
    await session.append(runStart());
    await stack.settle();
  };
  await announce();
  await announce();
  await damage("feed#holed", 1);
  await announce();
  const page = await api.ok("GET", "/v1/events?since_seq=0");
  expect(page.unreadableSeqs).toEqual([1]);
  expect(seqsOf(page.events)).toEqual(range(page.nextSeq - 1, 2));
  expect(page.events.filter(({ type }) => type === "run.started")).toHaveLength(2);
});
