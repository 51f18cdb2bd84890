import { isDeepStrictEqual } from "node:util";
import type { AgentEvent } from "../../lib/capture/adapter.ts";
import type { SessionSign } from "../../lib/capture/agent-process.ts";
import type { Asked } from "../../lib/capture/hooks/input.ts";
import type { Turn } from "./session-recorder.ts";

/** A call reaches the file a little after its question is asked, and would then read as the answer. */
const CALL_LAG_MS = 1_000;
/** A question that is not on the screen by now was settled by a rule or a hook, or there is no screen. */
const SHOW_MS = 3_000;
/** A background subagent's question is shown only once its hook has exited, so the hook is kept no longer than this. */
const HOLD_MS = 1_000;
/** Work beside a question reads as its answer, so the question is reported again once that work is quiet. */
const AGAIN_MS = 2_000;

export interface Question extends Asked {
  id: string;
  at: number;
  /** What the agent calls it. */
  key?: string;
  callId?: string;
  reportedAt?: number;
  /** When its hook was released, with the question not yet on the screen. */
  releasedAt?: number;
}

/** The questions that a session has put to a person. The screen shows the oldest. */
export class Questions {
  #open: Question[] = [];
  /** The run has been reported as waiting. */
  #isReported = false;

  /** `release` lets a hook that waits for the answer to its question exit. */
  constructor(private readonly release: (question: Question) => void = () => {}) {}

  get current(): Question | undefined {
    return this.#open[0];
  }

  add(question: Question): void {
    if (!question.isReminder || this.#open.length === 0) this.#open.push(question);
  }

  /** The open question that a `waiting` event reported. */
  reportedAs(waitId: string | undefined): Question | undefined {
    return this.#open.find(({ id, reportedAt }) => reportedAt && waitId?.split(".")[0] === id);
  }

  drop(question: Question): void {
    this.#keep((other) => other !== question);
  }

  /** For when no turn is open, and so no question can be reported. */
  dropUnshown(now: number): void {
    this.#keep(({ at }) => now - at < SHOW_MS);
  }

  clear(): void {
    this.#keep(() => false);
    this.#isReported = false;
  }

  /** The events that bring the run's state up to date. `status` is undefined for an agent that shows none. */
  update(turn: Turn | undefined, status: SessionSign["status"], now: number): AgentEvent[] {
    const { openCalls = new Map(), heardAt = 0 } = turn ?? {};
    for (const question of this.#open) {
      question.callId ??= this.#callOf(question, openCalls);
      if (!status || status === "waiting" || question.releasedAt || now - question.at < HOLD_MS) continue;
      question.releasedAt = now;
      this.release(question);
    }
    this.#keep(({ releasedAt = now, callId, reportedAt }) => {
      if (callId && !openCalls.has(callId)) return false;
      if (status) return status === "waiting" || (!reportedAt && now - releasedAt < SHOW_MS);
      return callId !== undefined || heardAt <= (reportedAt ?? Infinity);
    });

    const question = this.current;
    if (!question) {
      const wasReported = this.#isReported;
      this.#isReported = false;
      return wasReported ? [{ type: "system", content: "The question was answered", endsWait: true }] : [];
    }
    const { id, at, detail, callId, reportedAt } = question;
    const isDue = reportedAt
      ? heardAt > reportedAt && now - heardAt >= AGAIN_MS
      : callId !== undefined || now - at >= CALL_LAG_MS;
    if (!isDue || (status && status !== "waiting")) return [];
    question.reportedAt = now;
    this.#isReported = true;
    return [{ type: "waiting", id: reportedAt ? `${id}.${now}` : id, reason: "human", detail }];
  }

  #keep(isAsked: (question: Question) => boolean): void {
    const before = this.#open;
    this.#open = before.filter(isAsked);
    for (const question of before) if (!this.#open.includes(question)) this.release(question);
  }

  /** A permission request has the call's tool and arguments, and not its id. */
  #callOf(question: Question, openCalls: Turn["openCalls"]): string | undefined {
    return [...openCalls.values()].find(
      ({ callId, tool, args }) =>
        tool === question.tool &&
        isDeepStrictEqual(args, question.args) &&
        !this.#open.some((other) => other.callId === callId),
    )?.callId;
  }
}
