import type { EngineMood } from "../../contract/terms.ts";
import { noteLiveSources } from "../calls/transcript.ts";
import { checkTimeLimit } from "../lifecycle/deadlines.ts";
import { recordVersion } from "../lifecycle/outline.ts";
import { isExpired, reopen } from "../lifecycle/retention.ts";
import { isProtected } from "../lifecycle/run-slots.ts";
import { minePane } from "../pane/snapshots.ts";
import { apply, protectedRun } from "./apply.ts";
import { type BatchIndex, type Disposition, type Input, indexBatch } from "./input.ts";
import { CommitFull, type History, keepAsNote, NotLoaded, PendingCommit, type StepContext } from "./pending-commit.ts";
import { openRunOf, type Run } from "./state.ts";

const PROTECTED = "A backfill does not change a live run";

/** One commit's worth of a batch. */
export interface Step {
  pending: PendingCommit;
  /** One for each input that was fully applied, in order. */
  dispositions: Disposition[];
  /** The batch needs another commit. */
  isFull: boolean;
  changesLog: boolean;
  /** The runs outside the session's state that the commit must store. */
  earlier: Run[];
  /** The ids of the runs whose records it changes. */
  recorded: string[];
  /** The last heartbeat that was for the open run. */
  heartbeat?: { runId: string; engine?: EngineMood };
  /** If there are any, discard this step, load these and run it again. */
  missing: NotLoaded[];
}

/** (history, inputs, now) → (rows, state, notices). It reads no clock and does no I/O. */
export function step(history: History, inputs: readonly Input[], context: StepContext): Step {
  const pending = new PendingCommit(history, context);
  const result: Step = {
    pending,
    dispositions: [],
    earlier: [],
    recorded: [],
    isFull: false,
    changesLog: false,
    missing: [],
  };
  const batch = indexBatch(inputs);

  // Carrying on after a missing row finds the other missing rows in the same pass.
  const attempt = (work: () => void): void => {
    const firstNew = pending.rows.length;
    try {
      if (!result.isFull) work();
    } catch (signal) {
      if (signal instanceof NotLoaded) result.missing.push(signal);
      else if (signal instanceof CommitFull) result.isFull = true;
      else throw signal;
    }
    noteLiveSources(pending, pending.rows.slice(firstNew));
  };

  attempt(() => minePane(pending));
  for (const input of inputs) {
    if (result.isFull) break;
    attempt(() => result.dispositions.push(take(result, input, batch)));
    attempt(() => minePane(pending));
  }

  noteRuns(result, history.lastSeq + 1);
  const added = pending.rows.length + pending.ids.size + pending.pointers.size;
  result.changesLog = added > 0 || pending.changesState;
  pending.state.updatedAt = Math.max(pending.state.updatedAt, context.now);
  return result;
}

/** `position` is the seq that the commit is filed under, which is how a later step finds an earlier run. */
function noteRuns({ pending, earlier, recorded }: Step, position: number): void {
  const lastSeqs = new Map(pending.rows.map(({ runId, seq }) => [runId, seq]));
  for (const { run, before, isRetired } of pending.touchedRuns()) {
    if (run.end && (lastSeqs.get(run.id) ?? 0) > run.end.seq) run.lateSeq = lastSeqs.get(run.id);
    if (!before || recordVersion(before) !== recordVersion(run)) recorded.push(run.id);
    if (pending.runInState(run.id) || !(isRetired || JSON.stringify(before) !== JSON.stringify(run))) continue;
    earlier.push(run);
    pending.setPointer(["state", run.id], position);
  }
}

function take(result: Step, input: Input, batch: BatchIndex): Disposition {
  const { pending } = result;
  const { body, identity } = input;
  if (isExpired(pending, input) || (identity && pending.hasId(identity))) return "duplicate";
  if (pending.state.erased) reopen(pending);
  pending.checkpoint("content" in body ? Buffer.byteLength(body.hidden?.mask ?? body.content) : 0);

  // The event's id is not remembered, so that the live producer's own copy will not be taken for a duplicate.
  const live = protectedRun(pending, input);
  if (live)
    return keepAsNote(pending, { ...input, body: { ...body, id: undefined } as Input["body"] }, live.id, PROTECTED);

  const disposition = apply(pending, input, batch);
  if (body.type === "heartbeat") {
    const run = openRunOf(pending.state);
    if (run && run.id === (input.runId ?? run.id) && !isProtected(pending, run))
      result.heartbeat = { runId: run.id, engine: body.engine };
    return disposition;
  }
  if (body.type !== "deadline" && disposition === "accepted") checkTimeLimit(pending, input);
  if (identity && body.type !== "usage") pending.addId(identity);
  return disposition;
}
