import { digest } from "../contract/digest.ts";
import type { RunStatus } from "../contract/terms.ts";
import type { Tokens } from "../contract/usage.ts";
import type { AgentEvent } from "./adapter.ts";
import { moveToRun } from "./invocations.ts";
import { NO_TOKENS, sizeOf, tokensSince } from "./spend/tokens.ts";

/** What is known of one of a session's invocations. */
export interface KnownRun {
  runId: string;
  status: RunStatus | undefined;
  isGuess: boolean;
  usage?: Record<string, unknown>;
}

type RunEnd = Extract<AgentEvent, { type: "run_end" }>;

/**
 * Fits a session's streams together, whatever files they come in, where each states the session's running total of
 * tokens and has no id or time of its own. Two invocations that begin alike are given the same run id by their reader,
 * and are told apart here by their totals.
 */
export class ResumedStreams {
  readonly #known: KnownRun[];
  #held: AgentEvent[] = [];

  constructor(
    private readonly stored: readonly KnownRun[],
    private readonly runningTotal: (usage: Record<string, unknown>) => Tokens,
  ) {
    this.#known = [...stored];
  }

  /** An invocation's events wait for its end, unless it is the first that is known. */
  push(event: AgentEvent): AgentEvent[] {
    if (event.type !== "run_end" && this.#known.length === 0) return [event];
    this.#held.push(event);
    if (event.type !== "run_end") return [];
    const runId = this.#runIdOf(event);
    const events = this.end().map((each) => moveToRun(this.#lessStored(each, runId, event), runId));
    this.#known.push({ runId, status: event.status, isGuess: !!event.inferred, usage: event.usage ?? undefined });
    return events;
  }

  /** What is still held of an invocation that was left open. */
  end(): AgentEvent[] {
    return this.#held.splice(0);
  }

  #totalOf({ usage }: { usage?: Record<string, unknown> | null }): Tokens {
    return usage ? this.runningTotal(usage) : NO_TOKENS;
  }

  /** A stream that is cut off may be the start of one that is known, so it keeps its id. */
  #runIdOf(end: RunEnd): string {
    const size = sizeOf(this.#totalOf(end));
    const own = end.runId ?? "";
    const other = digest([own, end.status, size]);
    const namesake = this.#known.findLast(({ runId }) => runId === own);
    if (end.inferred || !namesake?.status || namesake.isGuess) return own;
    return namesake.status === end.status && sizeOf(this.#totalOf(namesake)) === size ? own : other;
  }

  /** Leaves out the tokens that the session's other stored runs have counted, whether they came earlier or later. */
  #lessStored(event: AgentEvent, runId: string, end: RunEnd): AgentEvent {
    if (event.type !== "usage") return event;
    const others = this.stored.filter((run) => run.runId !== runId).map((run) => this.#totalOf(run));
    const counted = others.reduce((most, each) => (sizeOf(each) > sizeOf(most) ? each : most), NO_TOKENS);
    const added = tokensSince(this.#totalOf(end), counted);
    const models = Object.entries(event.models).map(([model, used]) => {
      const isMore = (used.input ?? 0) + (used.output ?? 0) > sizeOf(added);
      return [model, isMore ? added : used];
    });
    return { ...event, models: Object.fromEntries(models) };
  }
}
