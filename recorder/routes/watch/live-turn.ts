import { randomUUID } from "node:crypto";
import type { AgentEvent } from "../../../lib/capture/adapter.ts";
import type { Session } from "../../../lib/client/client.ts";
import { ALREADY_ANSWERED, NEEDS_KEYBOARD, type Request, type Result, TAKEN } from "../../control/inbox.ts";
import { Supervisor } from "../../control/supervisor.ts";
import { Questions } from "../../session/questions.ts";
import type { SessionRecorder, Turn } from "../../session/session-recorder.ts";
import { waitFor } from "../../system/signals.ts";
import type { Shown } from "./prompt-sources.ts";

/** Reports the questions of a turn that `watch` records, and passes controls on to its agent. */
export class LiveTurn {
  readonly #questions = new Questions();
  #shown: Shown = { questions: [] };
  #offered: Shown["actions"];
  #supervisor: Supervisor | undefined;

  constructor(
    private readonly session: SessionRecorder,
    readonly turn: Turn,
    private readonly allowControl: boolean,
  ) {}

  update(shown: Shown): void {
    const { turn } = this;
    const questions = this.#questions;
    this.#shown = shown;
    if (this.allowControl && shown.actions?.length && !this.#offered) {
      this.#offered = shown.actions;
      this.session.amendStart({ controls: shown.actions });
    }
    if (turn.stop) return;
    const [first] = shown.questions;
    if (questions.current && questions.current.key !== first?.key) questions.drop(questions.current);
    if (first && !questions.current) questions.add({ ...first, id: randomUUID(), at: Date.now() });
    // The call that it is about can reach the file after the question is seen.
    if (first && questions.current) questions.current.detail = first.detail;
    this.#add(questions.update(turn, first ? "waiting" : "busy", Date.now()));
  }

  /** Call it when the run's opt-in has been sent. The service hears nothing of a run that is not shared. */
  supervise({ instanceId, sessionId }: Session): void {
    const { session, turn } = this;
    const actions = this.#offered;
    if (!actions || this.#supervisor) return;
    const run = {
      id: turn.runId,
      get status() {
        return turn.ended?.status;
      },
    };
    const write = (events: AgentEvent[]): void => this.#add(events);
    this.#supervisor = new Supervisor(
      {
        session: { instanceId, sessionId },
        run,
        tallies: new Map(),
        written: 0,
        write,
        flush: (ms) => waitFor(() => !session.hasQueued, ms),
      },
      { allowControl: true },
      { actions, stop: (why) => this.#stop(why), answer: (request) => this.#answer(request) },
    );
  }

  /** Call it once the turn is over. It answers the requests that came too late. */
  async close(): Promise<void> {
    this.#shown = { questions: [] };
    await this.#supervisor?.close();
  }

  #add(events: readonly AgentEvent[]): void {
    this.session.add(events, this.turn);
  }

  #stop(why: string): boolean {
    const { turn } = this;
    if (!this.#shown.stop || turn.fileEnding) return false;
    const stop = { why, wasDone: false, isOver: false };
    turn.stop = stop;
    void this.#shown.stop().then(async (isTaken) => {
      stop.isOver = isTaken;
      if (isTaken) return;
      // `watch` has no process of its own to end, so a turn that goes on is recorded as going on.
      turn.stop = undefined;
      this.#add([{ type: "system", content: `${this.session.agent.title} did not take the request to stop` }]);
    });
    return true;
  }

  async #answer({ action, waitId }: Request): Promise<Result> {
    const { key } = this.#questions.reportedAs(waitId) ?? {};
    const question = this.#shown.questions.find((each) => each.key === key);
    if (!question || action === "stop") return ALREADY_ANSWERED;
    if (!question.isAnswerable || !this.#shown.answer) return NEEDS_KEYBOARD;
    return this.#shown.answer(question.key, action).then(
      (isTaken) => (isTaken ? TAKEN : ALREADY_ANSWERED),
      () => NEEDS_KEYBOARD,
    );
  }
}
