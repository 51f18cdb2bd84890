import { join } from "node:path";
import type { Session } from "../../lib/client/client.ts";
import { ApiError, isTransient } from "../../lib/client/errors.ts";
import { SET_ASIDE_FOLDER } from "../../lib/client/spool.ts";
import { createWriter, type Writer } from "../../lib/client/writer.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { RunStatus } from "../../lib/contract/terms.ts";
import { plural } from "../../lib/contract/words.ts";
import { type Controls, Supervisor } from "../control/supervisor.ts";
import type { ChangeTracker } from "../git/tracker.ts";
import { RunTally } from "../report/tally.ts";
import { Tracer } from "../sharing/origin.ts";
import { recorderService } from "../sharing/send.ts";
import { refreshTenantPrices } from "../tenant-prices.ts";
import { canStop, type RecordOptions, withOptions } from "./options.ts";
import { spoolFolder, whyUnsent } from "./spool.ts";

/** How long a finished command may wait for a service that is slow to answer. */
const LAST_FLUSH_MS = 5_000;

/** Tells the user something, on standard error. */
export type Warn = (text: string) => void;

/** Writes the runs of one session through the spool, with the user's options, and takes their controls. */
export class RunWriter {
  /** The run that started last. It has a `status` once it has ended. */
  run: { id: string; status?: RunStatus };
  /** Every run that it has started, oldest first. */
  readonly tallies = new Map<string, RunTally>();
  /** How many events it has been given, snapshots aside. */
  written = 0;
  readonly session: Session;
  readonly #writer: Writer;
  readonly #supervisor: Supervisor | undefined;
  /** Set while a `run_end` waits for its changes. Later events wait behind it. */
  #held: Promise<void> | undefined;
  readonly #closing = new AbortController();
  #lastError: Error | undefined;
  #hasWarned = false;

  constructor(
    { instanceId, sessionId }: Session,
    private readonly options: RecordOptions,
    private readonly controls: Controls,
    private readonly warn: Warn = () => {},
    private readonly tracker?: ChangeTracker,
    private readonly tracer = new Tracer(),
  ) {
    this.session = { instanceId, sessionId };
    const onError = (error: Error): void => {
      this.#lastError = error;
    };
    this.#writer = createWriter(recorderService, { ...this.session, spoolDir: spoolFolder(), onError });
    this.run = { id: this.#writer.runId };
    void refreshTenantPrices(this.#closing.signal);
    if (canStop(options)) this.#supervisor = new Supervisor(this, options, controls);
  }

  /** An event with no `runId` goes to the run that started last. */
  write(events: readonly InputEvent[]): void {
    for (const event of events) {
      const runId = event.runId ?? this.run.id;
      if (event.type === "run_start" && runId !== this.run.id) {
        this.run = { id: runId };
        this.tallies.set(runId, new RunTally());
      }
      if (event.type !== "terminal") this.written++;
      // Each total is priced afresh, so the next one takes up any change.
      if (event.type === "usage") void refreshTenantPrices(this.#closing.signal);
      if (event.type === "run_end" && runId === this.run.id) this.run.status ??= event.status;
      this.#enqueue(withOptions(this.tracer.trace({ ...event, runId }), this.options, this.controls.actions));
    }
  }

  /** The service answered, and would not take the events. */
  get isRefused(): boolean {
    return this.#lastError instanceof ApiError && !isTransient(this.#lastError);
  }

  /** Resolves once no event is waiting for a look at the working tree. */
  async settled(): Promise<void> {
    while (this.#held) await this.#held;
  }

  /** Spools all that is settled before it returns, and then the rest. Resolves to whether the service got it in time. */
  async flush(timeoutMs = 0): Promise<boolean> {
    if (this.#held) await Promise.all([this.#writer.flush(0), this.settled()]);
    return (await this.#writer.flush(timeoutMs)).pending === 0;
  }

  /** Warns of what did not reach the service. */
  async finish(): Promise<void> {
    this.#closing.abort();
    await this.settled();
    await this.#supervisor?.close();
    const { pending, refused, dropped } = await this.#writer.close(LAST_FLUSH_MS);
    const problems = [
      pending > 0 && `${plural(pending, "event")} not sent yet; \`runfeed flush\` or the next command sends the spool.`,
      refused > 0 && `${plural(refused, "event")} refused, and set aside in ${join(spoolFolder(), SET_ASIDE_FOLDER)}.`,
      dropped > 0 && `${plural(dropped, "event")} dropped.`,
    ].filter(Boolean);
    if (problems.length > 0) this.warn(`${problems.join(" ")} ${this.#lastError ? whyUnsent(this.#lastError) : ""}`);
  }

  #enqueue(event: InputEvent): void {
    const { tracker } = this;
    if (!tracker || !(this.#held || event.type === "run_end")) {
      tracker?.see(event, true);
      this.#send(event);
      return;
    }
    const held = Promise.resolve(this.#held).then(async () => {
      this.#send(await tracker.pass(event, true));
      if (this.#held === held) this.#held = undefined;
    });
    this.#held = held;
  }

  #send(event: InputEvent): void {
    const tally = this.tallies.get(event.runId ?? "");
    tally?.see(event);
    this.#writer.write(event);
    if (event.type !== "usage" || this.#hasWarned || this.options.checks?.maxCostUsd === undefined) return;
    if (!tally?.assumed) return;
    this.#hasWarned = true;
    this.warn(tally.assumed.explanation);
  }
}
