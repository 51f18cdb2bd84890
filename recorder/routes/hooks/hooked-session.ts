import type { HookedAgent } from "../../../lib/agents/agent.ts";
import type { SessionSign } from "../../../lib/capture/agent-process.ts";
import { endingIn } from "../../../lib/capture/hooks/events.ts";
import { sessionRefKey } from "../../../lib/capture/sessions/subagents.ts";
import type { ControlAction } from "../../../lib/contract/checks.ts";
import { ALREADY_ANSWERED, NEEDS_KEYBOARD, type Request, type Result, TAKEN } from "../../control/inbox.ts";
import { stopTurn } from "../../control/stop.ts";
import { ChangeTracker } from "../../git/tracker.ts";
import { isClaimedBy, type RecordingTarget, TurnPlacer } from "../../session/claims.ts";
import type { EndingFacts } from "../../session/ending.ts";
import { Questions } from "../../session/questions.ts";
import { RunWriter } from "../../session/run-writer.ts";
import { SessionRecorder } from "../../session/session-recorder.ts";
import { signOf } from "../../system/agents.ts";
import { type Processes, readProcesses, START_SLACK_MS } from "../../system/processes.ts";
import { waitFor } from "../../system/signals.ts";
import type { HookMessage, HookReplies } from "./mailbox.ts";
import type { Following } from "./receive.ts";

/** A prompt is dated a little before its hook runs. */
const PROMPT_LEAD_MS = 30_000;
/** No hook runs while the model is answering. Meanwhile the agent can do nothing, since each call is refused. */
const NEXT_HOOK_MS = 15_000;
/** The agent is idle a little before its last results are in the file. */
const RECEIPT_LAG_MS = 1_500;

/** Gives a session's recorder what only hooks tell, a question or an ending, and controls the agent through them. */
export class HookedSession {
  readonly #session: SessionRecorder;
  readonly #questions: Questions;
  readonly #placer: TurnPlacer;
  readonly #changes: ChangeTracker;
  #writer: RunWriter | undefined;
  /** The last hook that said that a turn was over. */
  #ended: HookMessage | undefined;

  constructor(
    private readonly agent: HookedAgent,
    private readonly following: Following,
    private readonly path: string,
    firstHookAt: number,
    private readonly replies: HookReplies,
  ) {
    const joinFrom = following.caller.startedAt - START_SLACK_MS;
    const since = Math.max(joinFrom, firstHookAt - PROMPT_LEAD_MS);
    this.#session = new SessionRecorder(agent, { path }, { since, joinFrom });
    this.#questions = new Questions(({ id }) => replies.release(id));
    this.#placer = new TurnPlacer(this.#session, following.options.instance);
    this.#changes = new ChangeTracker(sessionRefKey({ path }));
  }

  get isOpen(): boolean {
    return this.#session.openTurn !== undefined;
  }

  /** With `lastLook`, the reason why nothing more is expected, it returns whether the recording is complete. */
  async update(messages: HookMessage[], table: Processes, lastLook: string | undefined): Promise<boolean> {
    const session = this.#session;
    for (const message of messages) this.#note(message);
    session.read();
    await this.#send(table);
    const status = this.#status(table);
    // A wrapper sees the exit, so the ending is the wrapper's to give. It may yet be killed, so this process stays.
    const decides = !session.hasQueued && !isClaimedBy("wrapper", this.agent.name, session.id, table);
    if (decides) {
      if (lastLook) session.readToEnd();
      if (session.conclude({ hook: this.#hookEnding(), process: "running", status, lastLook })) this.#questions.clear();
    }
    const turn = session.hasQueued ? undefined : session.openTurn;
    if (turn && !turn.stop && !turn.fileEnding) session.add(this.#questions.update(turn, status, Date.now()));
    else this.#questions.dropUnshown(Date.now());
    await this.#send(table);
    if (!lastLook || !decides || session.hasQueued || session.openTurn) return false;
    this.#questions.clear();
    await Promise.all([this.#writer?.finish(), this.#changes.close()]);
    return true;
  }

  #note(message: HookMessage): void {
    const { id, at, input } = message;
    if (input.type === "question") this.#questions.add({ ...input.asked, id, at });
    if (input.type === "prompt") this.#ended = undefined;
    if (endingIn(input) && !(this.#ended && input.type === "sessionEnd")) this.#ended = message;
  }

  /** A late hook can be of an earlier turn. */
  #hookEnding(): EndingFacts["hook"] {
    const { input, at = 0 } = this.#ended ?? {};
    const isOwn = input?.type === "sessionEnd" || !input?.turnId || input.turnId === this.#session.turn?.runId;
    const conclusion = input && isOwn ? endingIn(input) : undefined;
    return conclusion && { ...conclusion, ageMs: Date.now() - at };
  }

  #status(table = readProcesses()): SessionSign["status"] {
    const env = this.agent.hooks.environmentFor?.(this.path) ?? process.env;
    return signOf(this.agent, table, this.following.caller, env)?.status;
  }

  async #send(table: Processes): Promise<void> {
    for (const { event, target } of this.#session.take((startedAt) => this.#placer.place(startedAt, table))) {
      const { instanceId, sessionId } = this.#writer?.session ?? {};
      if (instanceId !== target.instanceId || sessionId !== target.sessionId) await this.#startWriter(target);
      // A wrapper observes the tree for its own runs.
      const isOwn =
        event.type === "run_start" &&
        !target.foldedInto &&
        !isClaimedBy("wrapper", this.agent.name, this.#session.id, table);
      this.#writer?.write([await this.#changes.pass(event, isOwn)]);
    }
  }

  async #startWriter(target: RecordingTarget): Promise<void> {
    await this.#writer?.finish();
    const { hooks } = this.agent;
    // A script's run is not stopped by stopping one of its agents.
    const stops: ControlAction[] = hooks.stopReply && !target.foldedInto ? ["stop"] : [];
    this.#writer = new RunWriter(target, this.following.options, {
      actions: hooks.answers ? [...stops, "allow", "deny"] : stops,
      stop: (why) => stops.length > 0 && this.#stop(why),
      answer: (request) => this.#answer(request),
    });
  }

  #stop(why: string): boolean {
    const session = this.#session;
    const turn = session.openTurn;
    if (!turn || turn.fileEnding) return false;
    this.replies.stop = why;
    const stop = { why, wasDone: false, isOver: false };
    turn.stop = stop;
    void stopTurn({
      agent: this.agent,
      processes: [this.following.caller],
      sessionId: session.id,
      startedAt: turn.startedAt,
      // No hook runs until the command is over.
      ask: (commands) => commands.terminate(),
      patienceMs: NEXT_HOOK_MS,
      isOver: () => turn.fileEnding !== undefined || session.turn !== turn || this.#status() === "idle",
    })
      .then(() => waitFor(() => turn.openCalls.size === 0, RECEIPT_LAG_MS))
      .finally(() => (stop.isOver = true));
    return true;
  }

  async #answer({ action, reason, waitId }: Request): Promise<Result> {
    const question = this.#questions.reportedAs(waitId);
    if (!question || action === "stop" || (this.#status() ?? "waiting") !== "waiting") return ALREADY_ANSWERED;
    if (!this.replies.isExpected(question.id)) return NEEDS_KEYBOARD;
    if (!(await this.replies.give(question.id, { action, reason }))) return ALREADY_ANSWERED;
    this.#questions.drop(question);
    return TAKEN;
  }
}
