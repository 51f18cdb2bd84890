import type { SessionRef } from "../../contract/ids.ts";
import type { Uses } from "../../platform/services.ts";
import type { Disposition, Input } from "../../rules/commit/input.ts";
import type { StepContext } from "../../rules/commit/pending-commit.ts";
import { type Step, step } from "../../rules/commit/step.ts";
import { summaryIn } from "../../store/items/summaries.ts";
import type { Change, LogView } from "../../store/log/log.ts";
import { type SessionCommit, type SessionContent, sessionKey } from "../../store/log/session-log.ts";
import { sessionErased } from "../../store/table/errors.ts";
import type { ItemKey } from "../../store/table/schema.ts";
import { type KnownCalls, LoadedHistory } from "./history.ts";

export interface Written {
  /** One for each input. */
  dispositions: Disposition[];
  head?: SessionCommit;
  heartbeat?: Step["heartbeat"];
  /** The commits that were marked due. The caller rings for them. */
  owed: ItemKey[];
}

/** Runs inputs through the pure step and into the log, in as many commits as they need. */
export async function writeInputs(
  services: Uses<"table" | "sessions" | "summaries" | "config" | "metric">,
  ref: SessionRef,
  inputs: readonly Input[],
  context: StepContext,
): Promise<Written> {
  const pk = sessionKey(ref);
  const written: Written = { dispositions: [], owed: [] };
  const known: KnownCalls = new Map();
  for (let isFull = true; isFull; ) {
    const rest = inputs.slice(written.dispositions.length);
    const { result, head, wrote, conflicts, tip } = await services.sessions.append(pk, async (view) => {
      const stepped = await stepOn(new LoadedHistory(services.table, services.sessions, view, known), rest, context);
      const change = stepped.changesLog ? changeOf(services, view, stepped) : undefined;
      return { change, result: { stepped, isDue: change?.dueAt !== undefined } };
    });
    if (tip) services.summaries.remember(ref, summaryIn(tip));
    if (conflicts) services.metric("AppendConflicts", conflicts);
    if (wrote && head) {
      const { rows, state } = head.content;
      const held = new Set([state.run?.startSeq, state.run?.error?.seq, state.pane?.seq, ...(state.run?.open ?? [])]);
      services.sessions.keepRows(
        pk,
        rows.filter((row) => held.has(row.seq)),
      );
      if (result.isDue) written.owed.push({ pk, sk: head.sk });
    }
    written.dispositions.push(...result.stepped.dispositions);
    written.heartbeat = result.stepped.heartbeat ?? written.heartbeat;
    written.head = head;
    isFull = result.stepped.isFull;
  }
  return written;
}

async function stepOn(history: LoadedHistory, inputs: readonly Input[], context: StepContext): Promise<Step> {
  if (history.state?.erased && !history.state.expired) throw sessionErased();
  for (;;) {
    const stepped = step(history, inputs, context);
    if (!stepped.missing.length) return stepped;
    await history.load(stepped.missing);
  }
}

function changeOf(
  { config }: Uses<"config">,
  view: LogView<SessionContent>,
  { pending, earlier, recorded }: Step,
): Change<SessionContent> {
  const { rows, state, notices } = pending;
  const some = <T>(list: T[]): T[] | undefined => (list.length ? list : undefined);
  // Dispatch must see a session's first or reopening commit, to list it, and any that notifies or changes a run's record.
  const isDue = !view.head || view.head.content.state.erased || notices.length > 0 || recorded.length > 0;
  return {
    content: { rows, state, notices: some(notices), earlier: some(earlier), recorded: some(recorded) },
    added: pending,
    dueAt: isDue ? pending.now + config.ringAgainAfterMs : undefined,
  };
}
