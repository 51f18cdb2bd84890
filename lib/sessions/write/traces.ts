import { isDeepStrictEqual } from "node:util";
import { planTrace, type TraceMemo, type TracePlan } from "../../capture/otlp/plan.ts";
import type { Trace } from "../../capture/otlp/spans.ts";
import type { InputEvent } from "../../contract/events.ts";
import type { SessionRef } from "../../contract/ids.ts";
import { MAX_REQUEST_EVENTS } from "../../contract/limits.ts";
import { Problem } from "../../contract/problem.ts";
import type { Services, Uses } from "../../platform/services.ts";
import { loadTraceMemo, saveTraceMemo, type TraceRef } from "../../store/items/traces.ts";
import { findSession } from "../read/session.ts";
import { wholeRow } from "../read/show.ts";
import { type AppendOptions, appendEvents } from "./append.ts";
import { checkEvents } from "./validate.ts";

const MAX_PLAN_ATTEMPTS = 20;

export interface PlannedTrace extends TracePlan {
  ref: TraceRef;
}

/** Plans from a memo and saves the plan's own, again if another request has changed it meanwhile. */
export async function planWithMemo<Memo, Plan extends { memo: object }>(
  { table, now }: Uses<"table" | "now">,
  ref: TraceRef,
  planFrom: (memo: Partial<Memo>) => Plan,
): Promise<Plan> {
  for (let attempt = 0; attempt < MAX_PLAN_ATTEMPTS; attempt++) {
    const { memo, revision } = await loadTraceMemo<Memo>(table, ref);
    const plan = planFrom(structuredClone(memo));
    const isNews = !isDeepStrictEqual(JSON.parse(JSON.stringify(plan.memo)), memo);
    if (!isNews || (await saveTraceMemo(table, ref, { memo: plan.memo, revision }, now()))) return plan;
  }
  throw new Problem(503, "contended", "Many requests are writing to one trace. Send this one again.");
}

/** Decides where a request's spans of one trace go, and saves what later requests need to decide alike. */
export async function placeTrace(services: Uses<"table" | "now">, tenant: string, trace: Trace): Promise<PlannedTrace> {
  const ref = { tenant, instanceId: trace.instanceId, traceId: trace.traceId };
  return { ...(await planWithMemo(services, ref, (memo: TraceMemo) => planTrace(trace, memo))), ref };
}

/** Appends any number of events, and returns why any were refused. */
export async function appendAll(
  services: Services,
  ref: SessionRef,
  events: readonly unknown[],
  options: AppendOptions,
): Promise<string[]> {
  const refusals: string[] = [];
  for (let from = 0; from < events.length; from += MAX_REQUEST_EVENTS) {
    const checked = checkEvents(events.slice(from, from + MAX_REQUEST_EVENTS));
    refusals.push(...checked.rejected.map(({ message }) => message));
    if (checked.events.length > 0) await appendEvents(services, ref, checked, options);
  }
  return refusals;
}

/** Stores a trace's events, and returns why any were refused. Doing it again stores nothing. */
export async function storeTrace(
  services: Services,
  { ref, memo, appends }: PlannedTrace,
  options: AppendOptions,
): Promise<string[]> {
  const { tenant, instanceId, traceId } = ref;
  const refusals: string[] = [];

  async function append(sessionId: string, events: readonly unknown[], quiet = false): Promise<void> {
    refusals.push(...(await appendAll(services, { tenant, instanceId, sessionId }, events, { ...options, quiet })));
  }

  /** Brings over what was stored before the trace's conversation was known, and closes the first run quietly. */
  async function move(from: string, to: string, events: InputEvent[]): Promise<void> {
    const stranded = await openRunRows(services, { tenant, instanceId, sessionId: from }, traceId);
    await append(to, events.toSpliced(events[0]?.type === "run_start" ? 1 : 0, 0, ...(stranded ?? [])));
    const status = events.find((event) => event.type === "run_end")?.status ?? "cancelled";
    if (stranded)
      await append(from, [{ type: "run_end", runId: traceId, status, detail: `Continued in session ${to}` }], true);
  }

  for (const { sessionId, events } of appends) {
    if (memo.movedFrom && sessionId === memo.sessionId) await move(memo.movedFrom, sessionId, events);
    else await append(sessionId, events);
  }
  // Another request may have moved the run while these spans were being stored.
  if (memo.sessionId && !memo.runSpanId && appends.length > 0) {
    const { sessionId } = (await loadTraceMemo<TraceMemo>(services.table, ref)).memo;
    if (sessionId && sessionId !== memo.sessionId) await move(memo.sessionId, sessionId, appends[0]?.events ?? []);
  }
  return refusals;
}

/** The calls and lines of run `runId`, as events. Undefined unless it is the session's open run. */
async function openRunRows(
  services: Uses<"sessions" | "config" | "now">,
  ref: SessionRef,
  runId: string,
): Promise<InputEvent[] | undefined> {
  const head = (await findSession(services, ref))?.head;
  const run = head?.content.state.run;
  if (!head || run?.id !== runId || run.end) return undefined;
  const events: InputEvent[] = [];
  for await (const row of services.sessions.forward(head, run.startSeq, MAX_REQUEST_EVENTS)) {
    if (row.runId === runId && (row.type === "tool_call" || row.type === "system"))
      events.push(wholeRow(row) as InputEvent);
  }
  return events;
}
