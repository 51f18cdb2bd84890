import { hash } from "node:crypto";
import { expect, it } from "vitest";
import { idOf } from "../../../lib/sessions/jobs/announce.ts";
import { withoutText } from "../../../lib/sessions/jobs/erased-notification.ts";
import { sessionKey } from "../../../lib/store/log/session-log.ts";
import { useClockwork } from "../../support/clockwork.ts";
import { command, pane, result, runEnd, runStart, start, text } from "../../support/events.ts";

const service = useClockwork({ RUNFEED_LOST_AFTER_SECONDS: "600" });
const [r1, r2] = [{ runId: "r1" }, { runId: "r2" }];

async function story(session) {
  await service.run();
  const { runs } = await service.api.ok("GET", `/v1/runs?instance_id=${session.instanceId}`);
  const finished = (await session.notifications("run.finished")).sort(
    (a, b) => a.data.timelineSeq - b.data.timelineSeq,
  );
  return { runs, finished, statuses: runs.map(({ status }) => status), told: finished.map(({ data }) => data.status) };
}

it("corrects a run that was lost while its machine slept, and says which notification that replaces", async () => {
  const session = service.api.session();
  await session.append(runStart(r1), start("c"));
  await service.run(900);
  expect(await story(session)).toMatchObject({ runs: [{ status: "lost", inferred: true }], told: ["lost"] });

  await session.append(result("c"), runEnd("succeeded", r1));
  const { runs, finished } = await story(session);
  const [guess, seen] = await session.rows("run_end");
  expect(seen).toMatchObject({ status: "succeeded", supersedes: guess.seq });
  expect(runs).toMatchObject([{ status: "succeeded", endSeq: seen.seq, toolCalls: { total: 1, unobserved: 0 } }]);
  expect(finished[1].data).toMatchObject({ status: "succeeded", supersedes: finished[0].id });
});

it("keeps the ending of a run that a later one displaced", async () => {
  const session = service.api.session();
  for (const event of [runStart(r1), runStart(r2), runStart({ runId: "r3" }), runEnd("succeeded", r1)]) {
    await session.append(event);
  }
  const { runs } = await story(session);
  expect(Object.fromEntries(runs.map((run) => [run.runId, run.status]))).toEqual({
    r1: "succeeded",
    r2: "lost",
    r3: null,
  });
  expect(await service.api.ok("GET", `${session.path}/runs/r1`)).toEqual(runs.find(({ runId }) => runId === "r1"));
  expect((await service.api.send("GET", `${session.path}/runs/r4`)).body.code).toBe("run_not_found");
});

it("tells of a second run's failure, though its clock is behind the first run's end", async () => {
  const session = service.api.session();
  await session.append(command("first", { at: service.now() - 9_000 }), runEnd());
  await session.append(command("second", { at: service.now() - 2_000 }));
  expect(await session.append(runEnd("failed"))).toMatchObject({ accepted: 1, duplicates: 0 });
  expect(await story(session)).toMatchObject({ statuses: ["failed", "succeeded"], told: ["succeeded", "failed"] });
});

it("lists a backfill beside a live run, which is announced when it ends", async () => {
  const session = service.api.session();
  await session.append(runStart(r1));
  const history = [runStart({ runId: "old", at: service.now() - 86_400_000 }), runEnd("failed", { runId: "old" })];
  await service.api.ok("POST", `${session.path}/timeline?notify=false`, history);
  expect(await story(session)).toMatchObject({ statuses: [null, "failed"], told: [] });
  await session.append(text("outcome", "succeeded"));
  expect(await story(session)).toMatchObject({ statuses: ["succeeded", "failed"], told: ["succeeded"] });
});

it("announces a wait again when its reason changes", async () => {
  const session = service.api.session();
  const waits = ["engine_limit", "engine_limit", "human"].map((reason) => ({ type: "waiting", reason }));
  for (const event of [runStart(), ...waits]) await session.append(event);
  await service.run();
  const told = await session.notifications("run.waiting");
  expect(told.map(({ data }) => data.reason)).toEqual(["engine_limit", "human"]);
});

it("flags a pane's last call as undeclared when the end comes in a later request", async () => {
  const session = service.api.session();
  await service.api.ok("PUT", `/v1/instances/${session.instanceId}`, { tools: ["Read"] });
  await session.append(command(), pane('⚙ Bash {"command":"ls"}', "  ↳✓ a"));
  await session.append(runEnd());
  expect(await session.rows("tool_call")).toMatchObject([{ tool: "Bash", undeclared: true }]);
});

it("tells apart two notifications from one row, and gives the first the id that it always had", () => {
  const notices = [7, 7].map((timelineSeq) => ({ data: { timelineSeq } }));
  const commit = { pk: sessionKey({ tenant: "t", instanceId: "i", sessionId: "s" }), token: "x", content: { notices } };
  const [first, second] = notices.map((notice) => idOf(commit, notice));
  expect(first).toBe(`evt_${hash("sha256", '["t","i","s",7,"x"]').slice(0, 32)}`);
  expect(second).not.toBe(first);
});

it("erases every field of a notification that is not named as safe", () => {
  const data = { runId: "r1", status: "failed", detail: "private", addedLater: "private" };
  expect(withoutText({ id: "evt_1", data }).data).toEqual({
    runId: "r1",
    status: "failed",
    detail: null,
    erased: true,
  });
});
