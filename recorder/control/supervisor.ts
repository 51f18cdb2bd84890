import { setTimeout as sleep } from "node:timers/promises";
import type { Session } from "../../lib/client/client.ts";
import { ApiError } from "../../lib/client/errors.ts";
import type { ControlAction } from "../../lib/contract/checks.ts";
import type { Inbox } from "../../lib/contract/controls.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { RunTally } from "../report/tally.ts";
import type { RecordOptions } from "../session/options.ts";
import { type Request, type Result, RUN_ENDED, readInbox, resultOf, stopIn, TAKEN } from "./inbox.ts";

const STEP_MS = 100;
const LEAST_GAP_MS = 500;
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 15_000;
const POLL_TIMEOUT_MS = 10_000;
const SHORT_WAIT_MS = 2_000;

const isRefusal = (error: Error): boolean => error instanceof ApiError && error.status < 500;

/** How a route acts on a run. */
export interface Controls {
  actions: ControlAction[];
  /** Begins to stop the run. False if there is nothing left to stop, or it is another route's to stop. */
  stop(why: string): boolean;
  /** For `allow` and `deny`. Without it they are left to another route. */
  answer?(request: Request): Promise<Result>;
}

interface Supervised {
  session: Session;
  run: { id: string; status?: string };
  tallies: ReadonlyMap<string, RunTally>;
  written: number;
  write(events: InputEvent[]): void;
  flush(timeoutMs: number): Promise<boolean>;
}

/** Asks the service what is wanted of a writer's open run, and does it. The agent never waits for any of this. */
export class Supervisor {
  readonly #closed = new AbortController();
  readonly #handled = new Set<string>();
  readonly #polling: Promise<void>;
  readonly #limits: NodeJS.Timeout;
  /** The run that has yet to be polled after its end, for requests that came too late. */
  #watched: string | undefined;
  #stopped: string | undefined;

  constructor(
    private readonly writer: Supervised,
    private readonly options: RecordOptions,
    private readonly controls: Controls,
  ) {
    this.#polling = this.#keepPolling();
    this.#limits = setInterval(() => this.#enforceLimits(), STEP_MS);
  }

  /** Call it after the last `run_end`, and before the writer finishes. */
  async close(): Promise<void> {
    this.#closed.abort();
    clearInterval(this.#limits);
    if (!this.options.allowControl) return;
    const [isSent] = await Promise.all([this.writer.flush(SHORT_WAIT_MS), this.#polling]);
    if (isSent) await this.#poll(this.writer.run.id, SHORT_WAIT_MS);
  }

  /** Cost and time are known here, so their limits hold while the service is down. */
  #enforceLimits(): void {
    const { id, status } = this.writer.run;
    if (status || this.#stopped === id) return;
    const checks = this.writer.tallies.get(id)?.breaches(this.options.checks) ?? [];
    const stop = stopIn({ controls: [], checks }, this.options);
    if (stop && this.controls.stop(stop.why)) this.#stopped = id;
  }

  async #keepPolling(): Promise<void> {
    const { writer, options } = this;
    const { signal } = this.#closed;
    let dueAt = 0;
    let polledAt = 0;
    let judged = 0;
    let retryMs = FIRST_RETRY_MS;
    while (!signal.aborted) {
      await sleep(STEP_MS);
      if (!writer.run.status) this.#watched ??= writer.run.id;
      const runId = this.#watched;
      if (!runId) continue;
      const isOver = runId !== writer.run.id || writer.run.status !== undefined;
      // Only a new event can break most checks, so the inbox is read soon after one.
      const hasNews = options.stopOnBreak && judged < writer.written && Date.now() - polledAt >= LEAST_GAP_MS;
      if (Date.now() < dueAt && !hasNews && !(isOver && Date.now() - polledAt >= LEAST_GAP_MS)) continue;
      judged = writer.written;
      polledAt = Date.now();
      const isSent = await writer.flush(SHORT_WAIT_MS);
      const inbox = await this.#poll(runId, POLL_TIMEOUT_MS, signal);
      if (inbox instanceof Error) await sleep(retryMs, undefined, { signal }).catch(() => {});
      else dueAt = Date.now() + inbox.pollAfterMs;
      retryMs = inbox instanceof Error ? Math.min(2 * retryMs, LAST_RETRY_MS) : FIRST_RETRY_MS;
      // Until the service has heard of the end, it takes requests.
      if (isOver && isSent && (!(inbox instanceof Error) || isRefusal(inbox))) this.#watched = undefined;
    }
  }

  async #poll(runId: string, timeoutMs: number, signal?: AbortSignal): Promise<Inbox | Error> {
    const { writer, options } = this;
    const inbox = await readInbox(writer.session, runId, timeoutMs, signal).catch((error: Error) => error);
    if (inbox instanceof Error) return inbox;
    const controls = inbox.controls.filter(({ id }) => options.allowControl && !this.#handled.has(id));
    const report = (request: Request, result: Result): void => {
      this.#handled.add(request.id);
      writer.write([resultOf(request, runId, result)]);
    };

    const stop = stopIn({ ...inbox, controls }, options);
    const isOpen = writer.run.id === runId && !writer.run.status;
    if (stop && isOpen && this.#stopped !== runId && this.controls.stop(stop.why)) this.#stopped = runId;
    if (stop?.request && this.#stopped === runId) report(stop.request, TAKEN);
    else if (stop?.request && !isOpen) report(stop.request, RUN_ENDED);
    for (const request of controls) {
      if (request.action !== "stop" && this.controls.answer) report(request, await this.controls.answer(request));
    }
    return inbox;
  }
}
