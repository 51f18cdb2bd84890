import { join } from "node:path";
import { numbers } from "../../lib/capture/json.ts";
import type { Session } from "../../lib/client/client.ts";
import { SET_ASIDE_FOLDER } from "../../lib/client/spool.ts";
import { createWriter, type Writer } from "../../lib/client/writer.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { RunStatus } from "../../lib/contract/terms.ts";
import { budgetCost, describeAssumedRate } from "../../lib/contract/usage.ts";
import { plural } from "../../lib/contract/words.ts";
import { findConnection } from "../connection.ts";
import { type Controls, Supervisor } from "../control/supervisor.ts";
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
  readonly runIds: string[] = [];
  /** How many events it has been given, snapshots aside. */
  written = 0;
  readonly session: Session;
  readonly #writer: Writer;
  readonly #supervisor: Supervisor | undefined;
  #lastError: Error | undefined;
  #hasWarned = false;

  constructor(
    { instanceId, sessionId }: Session,
    private readonly options: RecordOptions,
    private readonly controls: Controls,
    private readonly warn: Warn = () => {},
  ) {
    this.session = { instanceId, sessionId };
    const onError = (error: Error): void => {
      this.#lastError = error;
    };
    this.#writer = createWriter(findConnection, { ...this.session, spoolDir: spoolFolder(), onError });
    this.run = { id: this.#writer.runId };
    if (canStop(options)) this.#supervisor = new Supervisor(this, options, controls);
  }

  /** An event with no `runId` goes to the run that started last. */
  write(events: readonly InputEvent[]): void {
    for (const event of events) {
      const runId = event.runId ?? this.run.id;
      if (event.type === "run_start" && runId !== this.run.id) {
        this.run = { id: runId };
        this.runIds.push(runId);
      }
      if (event.type !== "terminal") this.written++;
      if (event.type === "usage") this.#warnIfUnpriced(event.models);
      if (event.type === "run_end" && runId === this.run.id) this.run.status ??= event.status;
      this.#writer.write(withOptions({ ...event, runId }, this.options, this.controls.actions));
    }
  }

  /** Puts all that was written in the spool before it returns. Resolves to whether the service got it in that time. */
  async flush(timeoutMs = 0): Promise<boolean> {
    return (await this.#writer.flush(timeoutMs)).pending === 0;
  }

  /** Warns of what did not reach the service. */
  async finish(): Promise<void> {
    await this.#supervisor?.close();
    const { pending, refused, dropped } = await this.#writer.close(LAST_FLUSH_MS);
    const problems = [
      pending > 0 && `${plural(pending, "event")} not sent yet; \`runfeed flush\` or the next command sends the spool.`,
      refused > 0 && `${plural(refused, "event")} refused, and set aside in ${join(spoolFolder(), SET_ASIDE_FOLDER)}.`,
      dropped > 0 && `${plural(dropped, "event")} dropped.`,
    ].filter(Boolean);
    if (problems.length > 0) this.warn(`${problems.join(" ")} ${this.#lastError ? whyUnsent(this.#lastError) : ""}`);
  }

  #warnIfUnpriced(models: Extract<InputEvent, { type: "usage" }>["models"]): void {
    const { assumedFor } = budgetCost(Object.entries(models).map(([model, used]) => ({ ...numbers(used), model })));
    if (assumedFor.length === 0 || this.#hasWarned || this.options.checks?.maxCostUsd === undefined) return;
    this.#hasWarned = true;
    this.warn(describeAssumedRate(assumedFor));
  }
}
