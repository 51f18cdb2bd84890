import type { Agent } from "../../lib/agents/agent.ts";
import { type Position, SessionFollower } from "../../lib/agents/follow.ts";
import { type AgentEvent, CUT_OFF, isToolEvent, type ToolEvent } from "../../lib/capture/adapter.ts";
import { time } from "../../lib/capture/json.ts";
import type { SessionRef } from "../../lib/capture/sessions/store.ts";
import { type Chosen, type Origin, Tracer } from "../sharing/origin.ts";
import { currentLevels } from "../sharing/rules.ts";
import type { RecordingTarget } from "./claims.ts";
import { type Conclusion, decideEnding, type Ending, type EndingFacts } from "./ending.ts";
import { Folding } from "./folding.ts";

export interface Turn {
  runId: string;
  startedAt: number;
  prompts: string[];
  openCalls: Map<string, ToolEvent>;
  /** The agent has said or called something. */
  isAnswered?: boolean;
  /** Who reported an error that no work has followed. */
  errorFrom?: "file" | "elsewhere";
  /** The time of its last event, by the agent's clock. */
  lastAt: number;
  /** When its last event was read. */
  heardAt: number;
  /** The `run_end` that the file gave. It is held back, since the process or a stop may say otherwise. */
  fileEnding?: Ending;
  /** The ending that was given out. */
  ended?: Ending;
  stop?: EndingFacts["stop"];
}

/** Which part of a session to record. By default, all of it. */
export interface TurnWindow {
  /** Default: automatic, so that only what is shared is recorded. */
  chosen?: Chosen;
  /** Only the turns that began from this time on. */
  since?: number;
  /** A turn that began between this and `since` is recorded too, if it is still going. */
  joinFrom?: number;
  /** Only what an earlier recorder had not read. */
  from?: Position;
  /** Told of each event before `from`. */
  onEarlier?(event: AgentEvent): void;
}

export interface Outgoing {
  event: AgentEvent;
  target: RecordingTarget;
  /** Of its turn. An event that is folded into a script's run has that run's id instead. */
  runId: AgentEvent["runId"];
}

/**
 * Follows one session of one agent, on every live route. The route calls `read`, passes what else it sees to
 * `conclude`, and sends what `take` gives. Ids come from the file alone, so the service stores an event once however
 * many routes send it.
 */
export class SessionRecorder {
  readonly file: SessionFollower;
  turn: Turn | undefined;
  /** The file had turns before the window. */
  isResumed = false;
  /** The turn that an earlier recorder had begun, at the window's position. */
  continuedRunId: string | undefined;
  /** The last `read` stopped at its limit. */
  hasMore = false;
  /** Some events were left out, since they are not shared. */
  hasUnshared = false;
  #reading: Iterator<AgentEvent> | undefined;
  readonly #queue: (AgentEvent & { origin: Origin })[] = [];
  readonly #tracer: Tracer;
  /** The turns inside the window, by run id. */
  readonly #runs = new Map<unknown, { startedAt: number; target?: RecordingTarget }>();
  /** The events of the last turn, while that is one from before `since` which could be joined. */
  #earlier: AgentEvent[] | undefined;

  constructor(
    readonly agent: Agent,
    ref: SessionRef,
    private readonly window: TurnWindow = {},
    private readonly folding = new Folding(),
  ) {
    this.#tracer = new Tracer(window.chosen);
    this.file = new SessionFollower(agent, ref, window.from, (event) => {
      window.onEarlier?.(event);
      this.#accept(event);
      this.#queue.length = 0;
      this.continuedRunId = this.turn?.runId;
      if (this.turn) this.turn.ended = this.turn.fileEnding;
    });
  }

  get id(): string {
    return this.file.sessionId ?? this.turn?.runId ?? "";
  }

  /** The newest turn, unless its ending has been given out. */
  get openTurn(): Turn | undefined {
    return this.turn?.ended ? undefined : this.turn;
  }

  get hasQueued(): boolean {
    return this.#queue.length > 0;
  }

  /** The time of the last event of the turn that `joinEarlier` would take up. */
  get earlierAt(): number | undefined {
    return time(this.#earlier?.at(-1)?.at);
  }

  /** Queues what is new in the file, until `limit` events wait. */
  read(limit = Infinity): void {
    this.#reading ??= this.file.read()[Symbol.iterator]();
    for (this.hasMore = true; this.hasMore && this.#queue.length < limit; ) {
      const next = this.#reading.next();
      if (next.done) this.hasMore = false;
      else this.#sort(next.value);
    }
    if (this.hasMore) return;
    this.#reading = undefined;
    if (this.file.openRun?.ending.status === "lost") this.joinEarlier();
  }

  /** Call it when the file will not grow: it also reads what waited for another record. */
  readToEnd(): void {
    this.read();
    for (const event of this.file.end()) this.#sort(event);
  }

  /** Lets go of the file. */
  close(): void {
    this.#reading?.return?.();
  }

  joinEarlier(): void {
    const events = this.#earlier ?? [];
    this.#earlier = undefined;
    for (const event of events) this.#accept(event);
  }

  /** What the file, and a stop of its newest turn, say of how that turn ends. */
  facts(): Pick<EndingFacts, "turn" | "stop"> {
    const { turn } = this;
    if (!turn) return {};
    const open = this.file.openRun?.runId === turn.runId ? this.file.openRun : undefined;
    const ending = turn.fileEnding ?? { ...(open?.ending ?? CUT_OFF), at: turn.lastAt };
    const quietMs = Date.now() - turn.heardAt;
    return { turn: { ...open, ending, quietMs, isAnswered: turn.isAnswered }, stop: turn.stop };
  }

  /** Queues the newest turn's ending if the file and `facts` together show one. Returns whether they did. */
  conclude(facts: EndingFacts): boolean {
    const conclusion = this.turn && !this.hasMore && decideEnding({ ...facts, ...this.facts() });
    return conclusion ? this.#end(conclusion) : false;
  }

  /** Queues a route's own events, such as a wait, as part of a turn. They are shared only if that turn is. */
  add(events: readonly AgentEvent[], turn = this.turn): void {
    if (turn) this.#queue.push(...events.map((event) => this.#tracer.trace({ ...event, runId: turn.runId })));
  }

  /** Adds to the newest turn's start. If that has been taken, a second start supplements it. */
  amendStart(fields: Pick<Extract<AgentEvent, { type: "run_start" }>, "controls" | "interactive">): void {
    const runId = this.turn?.runId;
    const queued = this.#queue.find((event) => event.type === "run_start" && event.runId === runId);
    if (queued) Object.assign(queued, fields);
    else this.add([{ type: "run_start", ...fields }]);
  }

  /** Whether an error that was seen elsewhere is news. If the file comes to have it too, the file's is left out. */
  noteError(): boolean {
    if (this.turn?.errorFrom) return false;
    if (this.turn) this.turn.errorFrom = "elsewhere";
    return true;
  }

  /**
   * The queued events, with where each goes. `place` is asked once for each turn, with its start time. If it cannot
   * say yet, that turn and all after it stay queued.
   */
  take(place: (startedAt: number) => RecordingTarget | undefined): Outgoing[] {
    const outgoing: Outgoing[] = [];
    let count = 0;
    const levelOf = this.hasQueued && this.window.chosen?.choice !== "named" ? currentLevels() : undefined;
    for (const queued of this.#queue) {
      const run = this.#runs.get(queued.runId) ?? { startedAt: Date.now() };
      run.target ??= place(run.startedAt);
      const { target } = run;
      if (!target) break;
      count++;
      const event = target.isChosen ? { ...queued, origin: { ...queued.origin, choice: "named" as const } } : queued;
      const isShared = levelOf?.(event.origin) !== "none";
      this.hasUnshared ||= !isShared;
      if (!isShared) continue;
      const kept = target.foldedInto ? this.folding.fold(event, this.id, target) : event;
      if (kept) outgoing.push({ event: Object.assign(kept, { origin: event.origin }), target, runId: event.runId });
    }
    this.#queue.splice(0, count);
    return outgoing;
  }

  /** Only an observed ending replaces one that was given out, and only if that was inferred. */
  #end({ ending, error }: Conclusion): boolean {
    const turn = this.turn as Turn;
    if (turn.ended && (!turn.ended.inferred || ending.inferred)) return false;
    if (error && this.noteError()) this.add([error]);
    this.add([{ ...ending, type: "run_end" }]);
    turn.ended = ending;
    return true;
  }

  #sort(event: AgentEvent): void {
    if (event.type === "run_start" && !this.#runs.has(event.runId)) {
      const at = time(event.at) ?? 0;
      const { since = -Infinity, joinFrom = since } = this.window;
      this.#earlier = at >= joinFrom && at < since ? [] : undefined;
      if (at >= since) this.#runs.set(event.runId, { startedAt: at });
      else this.isResumed = true;
    }
    if (this.#runs.has(event.runId)) this.#accept(event);
    else if (event.runId === (this.#earlier?.[0] ?? event).runId) this.#earlier?.push(event);
  }

  #accept(event: AgentEvent): void {
    if (event.type === "run_start") this.#begin(event.runId ?? "", time(event.at) ?? Date.now());
    const turn = event.runId === this.turn?.runId ? this.turn : undefined;
    if (event.type === "engine_error" && turn?.errorFrom === "elsewhere") return;
    if (turn) note(turn, event);
    if (!turn || event.type !== "run_end") this.#queue.push(this.#tracer.trace(event));
  }

  /** A new turn is the last that will be learned of the one before. */
  #begin(runId: string, startedAt: number): void {
    const last = this.turn;
    if (last?.stop) last.stop.isOver = true;
    if (last?.fileEnding) this.#end(decideEnding({ ...this.facts(), lastLook: "Another turn began" }) as Conclusion);
    this.#runs.set(runId, { startedAt });
    this.turn = { runId, startedAt, prompts: [], openCalls: new Map(), lastAt: startedAt, heardAt: 0 };
  }
}

function note(turn: Turn, event: AgentEvent): void {
  turn.heardAt = Date.now();
  turn.lastAt = time(event.at) ?? turn.lastAt;
  if (event.type === "command") turn.prompts.push(event.content);
  if (event.type === "engine_error") turn.errorFrom = "file";
  if (event.type === "tool_start") turn.openCalls.set(event.callId, event);
  if (event.type === "tool_call") turn.openCalls.delete(event.callId);
  if (event.type === "run_end") turn.fileEnding = event as Ending;
  if (event.type === "chat_assistant" || (isToolEvent(event) && !event.parentCallId)) {
    turn.isAnswered = true;
    turn.errorFrom = undefined;
  }
}
