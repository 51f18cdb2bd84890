import { digest } from "../../contract/digest.ts";
import { MAX_LABELS_BYTES, MAX_NOTE_CHARS, RECORD_TEXT_CHARS } from "../../contract/limits.ts";
import { firstChars, itemsWithin } from "../../contract/text.ts";
import { addChecks, beginChecks } from "../checks/evidence.ts";
import { acceptVerifier } from "../checks/verify.ts";
import type { Disposition, Input } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Body, Run, Stored } from "../commit/state.ts";
import { optIn } from "./control-replies.ts";
import { announce, brief } from "./notices.ts";
import { labelsOf } from "./outline.ts";
import { adopt, currentRun, isBarred, noteStart, seat } from "./run-slots.ts";

type StartBody = Body<Stored<"run_start">>;

/** An event dated this much before a run's end is a straggler of that run. Less may be only a clock that is off. */
const CLOCK_TOLERANCE_MS = 60_000;

/** The run that an event belongs to. */
export interface Place {
  runId: string | null;
  run?: Run;
  /** The same, if it is still open. */
  open?: Run;
}

export function placeOf(pending: PendingCommit, runId: string | null): Place {
  const run = runId === null ? undefined : pending.run(runId);
  if (!run) return { runId };
  if (!pending.context.backfill) adopt(pending, run);
  return { runId, run, open: run.end ? undefined : run };
}

export function runStartSeq(pending: PendingCommit, runId: string): number | undefined {
  return pending.seated(runId)?.startSeq ?? pending.pointer(["run", runId]);
}

/** Whether the event starts a run even while another is open. */
export function startsRun(pending: PendingCommit, { runId, body }: Input): boolean {
  return runId === undefined ? body.type === "run_start" : !runStartSeq(pending, runId);
}

/** When the run that this event opens began. */
export const startOf = (pending: PendingCommit, { body, at }: Input): number =>
  (body.type === "tool_call" ? body.startedAt : undefined) ?? at ?? pending.now;

/** Finds the event's run, opening one if it names a new run, or if it `opens` and is no straggler. */
export function place(pending: PendingCommit, input: Input, opens = false): Place {
  const last = currentRun(pending);
  const isAfterLast = !last || (last.end && (input.at ?? pending.now) >= last.end.at - CLOCK_TOLERANCE_MS);
  if (startsRun(pending, input) || (input.runId === undefined && opens && isAfterLast)) {
    return placeOf(pending, openRun(pending, derivedStart(input), input.runId, startOf(pending, input)).id);
  }
  return placeOf(pending, input.runId ?? last?.id ?? null);
}

export function recordRunStart(pending: PendingCommit, input: Input<StartBody>): Disposition {
  if (startsRun(pending, input)) {
    openRun(pending, input.body, input.runId, startOf(pending, input));
    return "accepted";
  }
  const run = pending.run(input.runId as string) as Run;
  if (!isBarred(pending, run)) supplement(pending, run, input);
  return "duplicate";
}

/** Another route, or an event that overtook this start, opened the run. Its row stands, and it gains what it lacks. */
function supplement(pending: PendingCommit, run: Run, { body, at = run.startedAt }: Input<StartBody>): void {
  const start = pending.row<Stored<"run_start">>(run.startSeq);
  const known = labelsOf(run, start);
  const added = Object.entries(body.labels).filter(([name]) => !Object.hasOwn(known, name));
  const fitting = itemsWithin([...Object.entries(known), ...added], MAX_LABELS_BYTES);
  const late = fitting.filter(([name]) => !Object.hasOwn(start.labels, name));
  if (late.length) run.labels = Object.fromEntries(late);
  if (start.objective === null && body.objective) {
    run.objective ??= { text: firstChars(body.objective, RECORD_TEXT_CHARS), chars: body.objective.length };
  }
  if (start.cwd === undefined && !body.cwdDropped) run.cwd ??= body.cwd;
  run.interactive ??= body.interactive;
  run.stallAfterMs ??= stallAfterMs(body);
  if (body.callsVisible) delete run.blind;
  else if (body.callsVisible === false && start.derived) run.blind = true;

  // A record is filed by its start, so that moves once at most: from the row's time to this one.
  if (start.derived && !run.end && run.startedAt === Date.parse(start.at) && at < run.startedAt) {
    run.startedAt = at;
    noteStart(pending, at);
  }
  optIn(pending, run, body.controls);
  acceptVerifier(pending, run, body);
  addChecks(pending, run, body.checks, at);
}

const stallAfterMs = (body: StartBody): number | undefined => body.stallAfterSeconds && body.stallAfterSeconds * 1000;

function derivedStart({ body }: Input): StartBody {
  const start: StartBody = { type: "run_start", derived: true, objective: null, labels: {} };
  if (body.type !== "brain" && body.type !== "command") return start;
  const objective = firstChars(body.content, MAX_NOTE_CHARS);
  const dropped = body.content.length - objective.length + (body.contentDropped ?? 0);
  return { ...start, objective, objectiveDropped: dropped || undefined };
}

/** A run as its start row leaves it. */
export function startedRun(start: Stored<"run_start">): Run {
  const now = Date.parse(start.createdAt);
  return {
    id: start.runId as string,
    startSeq: start.seq,
    startedAt: Date.parse(start.at),
    lastEventAt: now,
    lastProgressAt: now,
    toolCalls: { total: 0, failed: 0, unobserved: 0 },
    open: [],
    interactive: start.interactive,
    stallAfterMs: stallAfterMs(start),
    blind: start.callsVisible === false || undefined,
  };
}

function openRun(pending: PendingCommit, body: StartBody, runId: string | undefined, at: number): Run {
  const { keyId, backfill, instanceChecks } = pending.context;
  // History is not judged by what its instance asks today.
  const start = {
    ...body,
    instanceChecks: backfill ? undefined : instanceChecks,
    hidden: keyId ? { keyId } : undefined,
  };
  const row = pending.add(start, runId ?? `run_${digest([pending.now, pending.lastSeq], 12)}`, at);
  const run = { ...startedRun(row), silent: backfill || undefined };
  pending.setPointer(["run", run.id], row.seq);
  seat(pending, run);
  beginChecks(pending, run);
  acceptVerifier(pending, run, body);
  optIn(pending, run, body.controls);
  const [objective, objectiveChars] = brief(body.objective);
  announce(pending, "run.started", row, { objective, objectiveChars });
  return run;
}
