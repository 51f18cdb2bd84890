import { describe, expect, it } from "vitest";
import { FAILURES, type Fault } from "./fault-layer.ts";
import { deliveryViolations, logViolations } from "./invariants.ts";
import { useMainJob } from "./job.ts";

const runJob = useMainJob();
const kinds = (violations) => [...new Set(violations.map((violation) => violation.split(":")[0]))];

const COMMIT = "api: PutItem session log";
const pretend = async () => ({ status: 200, json: {} });
const without = ({ input }, ...names) => ({
  ...input,
  Item: Object.fromEntries(Object.entries(input.Item).filter(([name]) => !names.includes(name))),
});

/** Applies `fault` to each call of this name, with a count of them from 1. */
function sabotage(name: string, fault): Fault {
  const ids = [];
  return (call, send) => {
    if (call.name !== name) return send();
    if (!ids.includes(call.id)) ids.push(call.id);
    return fault(call, send, ids.indexOf(call.id) + 1);
  };
}

describe("the checker fails a service that", () => {
  it("acknowledges a commit that it did not store", async () => {
    const fault = sabotage(COMMIT, (_call, send, nth) => (nth === 2 ? pretend() : send()));
    expect(kinds(await runJob(fault))).toContain("lost");
  });

  it("forgets ids, and so stores a retry again", async () => {
    const fault = sabotage(COMMIT, (call, send, nth) =>
      nth === 1 ? FAILURES["every reply lost"](call, () => send(without(call, "ids"))) : send(),
    );
    expect(kinds(await runJob(fault))).toContain("repeat");
  });

  it("stores an event without its debt to notify", async () => {
    const fault = sabotage(COMMIT, (call, send) => send(without(call, "dueAt", "dueShard")));
    expect(kinds(await runJob(fault))).toContain("unannounced");
  });

  it("trusts the queue with a delivery", async () => {
    const fault = sabotage("dispatch: PutItem delivery", pretend);
    expect(kinds(await runJob(fault))).toEqual(["undelivered"]);
  });

  it("leaves a run's record as it was before its ending was corrected", async () => {
    const ended = new Set();
    const fault = sabotage("dispatch: PutItem runs", ({ input: { Item } }, send) => {
      if (ended.has(Item.sk.S)) return pretend();
      if (Item.lastSeq) ended.add(Item.sk.S);
      return send();
    });
    expect(kinds(await runJob(fault))).toEqual(["records", "totals"]);
  });

  it("skips a seq, announces one end under two ids, or announces what never happened", () => {
    const rows = [
      { seq: 1, type: "run_start", runId: "r" },
      { seq: 3, type: "run_end", runId: "r" },
    ];
    expect(kinds(logViolations(rows, []))).toEqual(["gap"]);

    const session = { instanceId: "i", sessionId: "s" };
    const sent = (type, webhookId) => ({ id: "a", webhookId, type, data: { ...session, timelineSeq: 1 } });
    const arrivals = [sent("run.finished", "a"), sent("run.finished", "b")];
    const feed = [sent("run.finished"), sent("run.stalled")];
    expect(kinds(deliveryViolations(session, [{ seq: 1, type: "run_end" }], feed, [{ arrivals }]))).toEqual([
      "ids",
      "unobserved",
    ]);
  });
});
