import fc from "fast-check";
import { expect, it } from "vitest";
import { RunRebuilder } from "../../../lib/rules/commit/rebuild.ts";
import { recordViolations } from "../../faults/invariants.ts";
import {
  command,
  currentReceipts,
  engineError,
  heartbeat,
  range,
  result,
  runEnd,
  runStart,
  start,
  text,
} from "../../support/events.ts";
import { pureSession } from "../../support/pure.ts";

const ENDINGS = [
  runEnd("succeeded"),
  runEnd("failed"),
  runEnd("lost"),
  runEnd("cancelled", { inferred: true }),
  runEnd("succeeded", { inferred: true }),
];

/** Three runs that use the same call ids. Each text is in one event alone. */
const EVENTS = ["a", "b", "c"].flatMap((runId) =>
  [
    runStart(),
    command(`${runId} command`, { id: `${runId} command` }),
    ...range(3).flatMap((call) => [
      start(`c${call}`),
      result(`c${call}`, { ok: call !== 1, result: `${runId} ${call}` }),
    ]),
    result("t", { source: "transcript", tool: "Read", args: runId, result: `${runId} t` }),
    engineError(`${runId} error`, { id: `${runId} error` }),
    { type: "waiting", reason: "human", detail: `${runId} waiting`, id: `${runId} waiting` },
    text("chat_assistant", `${runId} chat`, { id: `${runId} chat` }),
    ...ENDINGS,
  ].map((event) => ({ ...event, runId })),
);

const batchOf = (events) => fc.array(fc.constantFrom(...events), { minLength: 1, maxLength: 6 });
const deliveriesOf = (delivery) => fc.array(delivery, { minLength: 1, maxLength: 16, size: "max" });
const mixed = (events) =>
  deliveriesOf(fc.record({ batch: batchOf(events), how: fc.constantFrom("append", "append", "backfill", "sleep") }));
const check = (property) => fc.assert(property, { seed: 20_261_225, numRuns: 150 });

const isObserved = (event) => event.type === "run_end" && !event.inferred && event.status !== "lost";
const liveRun = (session) => [session.lastRunState()].find((run) => run && !run.end && !run.silent);

/** `sleep` is a live batch that comes after a day of silence. */
function deliver(session, how: string, events) {
  if (how === "sleep") session.advance(86_400);
  session[how === "backfill" ? how : "append"](...events);
}

it("keeps runs and receipts true under any order, duplication and loss of events", () => {
  const property = fc.property(deliveriesOf(batchOf(EVENTS)), (batches) => {
    const session = pureSession();
    const seenRuns = new Set();
    for (const batch of batches) {
      const before = session.page();
      session.append(...batch);
      const after = session.page();
      // Only the start of a new run may touch another, by ending it as lost.
      if (batch.every(({ runId }) => seenRuns.has(runId))) {
        const named = new Set(batch.map((event) => event.runId));
        expect(after.events.slice(before.nextSeq).filter((row) => !named.has(row.runId))).toEqual([]);
        if (!named.has(before.run.runId)) expect([after.run, after.runState]).toEqual([before.run, before.runState]);
      }
      for (const { runId } of batch) seenRuns.add(runId);
    }
    session.advance(86_400);

    const sent = batches.flat();
    const rows = session.rows();
    for (const { runId, status } of session.records()) {
      const own = rows.filter((row) => row.runId === runId);
      const first = sent.find((event) => event.runId === runId && isObserved(event));
      if (first) expect(status).toBe(first.status);
      const [opened, ended, ...corrections] = own.filter((row) => row.type.startsWith("run_"));
      expect([opened.type, ended.type]).toEqual(["run_start", "run_end"]);
      expect(corrections).toMatchObject(first && ended.inferred ? [{ supersedes: ended.seq }] : []);

      const calls = sent.filter((event) => event.runId === runId && event.callId);
      const receipts = currentReceipts(own);
      expect(receipts.map((row) => row.callId).sort()).toEqual([...new Set(calls.map((call) => call.callId))].sort());
      for (const receipt of receipts) {
        const reported = calls.find((call) => call.type === "tool_call" && call.callId === receipt.callId);
        expect([receipt.ok, receipt.result]).toEqual([reported?.ok ?? null, reported?.result ?? null]);
        expect(receipt.settled === "synthetic").toBe(!reported);
      }
    }
    expect(rows.filter((row) => row.settled === "synthetic" && row.ok !== null)).toEqual([]);
    expect(recordViolations(rows, session.records())).toEqual([]);
  });
  check(property);
});

it("has every acknowledged event on record, and ends each run by its first observed ending", () => {
  const property = fc.property(mixed(EVENTS), (deliveries) => {
    const session = pureSession();
    const firstEndings = new Map();
    for (const { batch, how } of deliveries) {
      // A backfill opens no live run, so the one that it may not end stays the same through its batch.
      const barred = how === "backfill" && liveRun(session)?.id;
      for (const { runId, status } of batch.filter(isObserved)) {
        if (runId !== barred && !firstEndings.has(runId)) firstEndings.set(runId, status);
      }
      deliver(session, how, batch);
    }
    session.advance(86_400);

    const rows = session.rows();
    for (const event of deliveries.flatMap(({ batch }) => batch)) {
      const own = rows.filter((row) => row.runId === event.runId);
      const mark = event.status ?? event.content ?? event.message ?? event.detail ?? event.result ?? event.callId;
      expect(JSON.stringify(own).replaceAll("\\", ""), JSON.stringify(event)).toContain(`"${mark ?? "run_start"}"`);
    }
    for (const { runId, status, inferred } of session.records()) {
      expect(inferred ? undefined : status).toBe(firstEndings.get(runId));
    }
    expect(recordViolations(rows, session.records())).toEqual([]);

    // The rows alone give the same counts, as they must for a session from format 1.
    const rebuilder = new RunRebuilder();
    for (const commit of session.log.commits) rebuilder.add({ rows: commit.rows, state: {} });
    const facts = ({ status, end = { status }, toolCalls }) => [end.status, toolCalls];
    expect(rebuilder.runs().map(facts)).toEqual(session.records().map(facts));
  });
  check(property);
});

it("lets no backfill change a live run, or tell anyone", () => {
  const unnamed = [command(), runStart(), start("u"), result("u"), heartbeat("idle"), engineError("e"), ...ENDINGS];
  const property = fc.property(mixed([...EVENTS, ...unnamed]), (deliveries) => {
    const session = pureSession();
    for (const { batch, how } of deliveries) {
      const [before, state, told] = [liveRun(session), session.state(), session.told()];
      deliver(session, how, batch);
      if (how !== "backfill") continue;
      expect(session.told()).toEqual(told);
      if (!before) continue;
      // A call of the live run that only a backfill saw is still its call.
      const hasItsCalls = batch.some(({ callId, runId = before.id }) => callId && runId === before.id);
      const { toolCalls, open, seen, ...standing } = before;
      expect(liveRun(session)).toEqual(hasItsCalls ? expect.objectContaining(standing) : before);
      expect(session.state()).toBe(state);
    }
  });
  check(property);
});
