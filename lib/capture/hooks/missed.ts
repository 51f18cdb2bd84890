import { type AgentEvent, isToolEvent, type ToolEvent } from "../adapter.ts";
import { identifier } from "../identity.ts";
import { identityOf, sameTurn, type TurnIdentity } from "../same-turn.ts";

/** A run's turn is among the last of its transcript. */
const KEPT_TURNS = 50;

export interface HookedRun extends TurnIdentity {
  /** Whether a hook has reported this start or result. */
  reported(event: ToolEvent): boolean;
  /** The transcript's id for the turn of an earlier run. This run's turn comes after it. */
  afterTurn: string | undefined;
}

export interface Missed {
  /** Calls, results, prose and tokens that no hook reported. */
  events: AgentEvent[];
  /** The `run_end`, after any errors, if the transcript states one. */
  ending: AgentEvent[];
  turnId?: string;
}

/** What the events of a transcript add to what the hooks saw of `run`. */
export function missedByHooks(transcript: Iterable<AgentEvent>, run: HookedRun): Missed {
  const grouped: AgentEvent[][] = [];
  for (const event of transcript) {
    if (event.type !== "run_start") grouped.findLast(([start]) => start?.runId === event.runId)?.push(event);
    else if (grouped.push([event]) > KEPT_TURNS) grouped.shift();
  }

  const turns = grouped.map((events, index) => ({ ...identityOf(events), events, index }));
  const earlier = turns.findLastIndex(({ runId }) => runId === run.afterTurn);
  const first = sameTurn(run, turns, ({ index }) => index <= earlier);
  if (!first) return { events: [], ending: [] };
  // Hooks keep a run open while background work wakes the agent for further turns, which have no prompt.
  const next = turns.findIndex(({ index, prompt }) => index > first.index && prompt !== undefined);
  const own = turns.slice(first.index, next < 0 ? undefined : next);

  const identify = identifier();
  const all = own.flatMap((turn) => turn.events);
  // Another Stop hook can send the agent back to work. That is a second run in a turn whose first part is stored.
  const isSecondRun = first.index === earlier;
  const from = isSecondRun ? all.findIndex((event) => isToolEvent(event) && run.callIds.has(event.callId)) : 0;
  const ours = from < 0 ? [] : all.slice(from);
  const file = (event: AgentEvent): AgentEvent =>
    event.type === "usage"
      ? { ...event, runId: run.runId }
      : identify({ ...event, id: undefined, runId: run.runId, source: "transcript" });
  const isNews = (event: AgentEvent): boolean =>
    isToolEvent(event)
      ? !run.reported(event)
      : event.type === "chat_assistant" || (event.type === "usage" && !isSecondRun);
  const end = ours.findLast((event) => event.type === "run_end");
  return {
    events: ours.filter(isNews).map(file),
    ending: end && !end.inferred ? [...ours.filter(({ type }) => type === "engine_error"), end].map(file) : [],
    turnId: own.at(-1)?.runId,
  };
}
