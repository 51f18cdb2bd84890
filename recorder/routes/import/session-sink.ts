import type { ImportFormat } from "../../../lib/agents/import-formats.ts";
import { type Reconciler, reconcileWithHeaders, reconcileWithLiveRuns } from "../../../lib/agents/reconcile.ts";
import type { StoredRun } from "../../../lib/agents/stored-runs.ts";
import type { AgentEvent } from "../../../lib/capture/adapter.ts";
import { identifier } from "../../../lib/capture/identity.ts";
import { ResumedStreams } from "../../../lib/capture/resumed-streams.ts";
import { StoredIds } from "../../../lib/capture/stored-ids.ts";
import { addSent, Batch, type Sent, sendBatch } from "../../../lib/client/batches.ts";
import { capture } from "../../../lib/client/capture.ts";
import type { Client, Session } from "../../../lib/client/client.ts";
import { ChangeTracker } from "../../git/tracker.ts";
import { readRows, readRuns } from "./stored-rows.ts";

export interface SinkOptions {
  client: Client;
  format: ImportFormat;
  /** The session that the user named, if any. */
  session?: string;
  /** The user chose where the runs go, so they count even if another session reports the same turns. */
  isCopy?: boolean;
  notify: boolean;
  secrets: readonly string[];
}

export interface SessionReport extends Session {
  runs: number;
  toolResults: number;
  stored: number;
  duplicates: number;
  refused: number;
  firstRefusal?: string;
  deferredTurns: number;
  /** The key cannot read, so a transcript could not be compared with what hooks have recorded. */
  unchecked?: true;
  /** A stream was passed over, since the session has been read from the agent's own file. */
  outranked?: true;
}

/** Takes one file's events for one session, fits them to what the session already holds, and sends them in order. */
export class SessionSink {
  readonly #batch = new Batch();
  readonly #identify = identifier();
  readonly #reconciler: Reconciler;
  readonly #changes = new ChangeTracker("import");
  readonly #resumed: ResumedStreams | undefined;
  #sent: Sent = { accepted: 0, duplicates: 0, refused: [] };
  /** A stream has ids of its own and less in it, so it adds nothing to what was read from the session's file. */
  readonly #isOutranked: boolean;
  /** One batch is on its way while the next is filled. */
  #sending: Promise<void> = Promise.resolve();
  #refused = 0;
  #runs = 0;
  #toolResults = 0;

  /** With `isNew`, the session is known to hold nothing. */
  static async open(session: Session, options: SinkOptions, isNew: boolean): Promise<SessionSink> {
    const { client, format } = options;
    if (isNew && format.kind !== "rows") return new SessionSink(session, options, new Map());
    if (format.kind === "rows") {
      const ids = new StoredIds();
      await readRows(client, session, (row) => ids.note(row));
      return new SessionSink(session, options, new Map(), ids);
    }
    let stored = await readRuns(client, session, ["run_start", "run_end"]);
    if (format.kind === "session" && [...(stored?.values() ?? [])].some((run) => run.live && run.hasOwnId)) {
      stored = await readRuns(client, session, [
        "run_start",
        "run_end",
        "tool_start",
        "tool_call",
        "engine_error",
        "system",
      ]);
    }
    return new SessionSink(session, options, stored);
  }

  private constructor(
    private readonly session: Session,
    private readonly options: SinkOptions,
    private readonly stored: ReadonlyMap<string, StoredRun> | undefined,
    private readonly ids?: StoredIds,
  ) {
    const reconcile = options.format.kind === "session" ? reconcileWithLiveRuns : reconcileWithHeaders;
    const fromFile = [...(stored?.values() ?? [])].some((run) => !run.hasOwnId);
    this.#isOutranked = options.format.kind === "stream" && fromFile && !options.session;
    this.#reconciler = reconcile(stored ?? new Map());
    const { runningTotal } = options.format;
    this.#resumed = runningTotal && new ResumedStreams([...(stored?.values() ?? [])], runningTotal);
  }

  async write(event: AgentEvent): Promise<void> {
    if (event.type === "run_start") this.#runs++;
    if (event.type === "tool_call") this.#toolResults++;
    // Exported rows already have whatever changes were seen.
    const fitted = this.ids ? this.ids.fit(event) : await this.#changes.pass(event);
    if (fitted && !this.#isOutranked) await this.#file(this.#resumed?.push(fitted) ?? [fitted]);
    else this.#sent.duplicates++;
  }

  async close(): Promise<SessionReport> {
    await this.#file(this.#resumed?.end() ?? []);
    await this.#add(this.#reconciler.end());
    await this.flush();
    await this.#sending;
    return this.#report();
  }

  #file(events: AgentEvent[]): Promise<void> {
    return this.#add(events.flatMap((event) => this.#reconciler.push(event)));
  }

  async #add(filed: AgentEvent[]): Promise<void> {
    for (const each of filed) {
      if (this.#batch.add(capture(this.#identify(this.#labelled(each)), this.options.secrets))) await this.flush();
    }
  }

  #labelled(event: AgentEvent): AgentEvent {
    if (!this.options.isCopy || event.type !== "run_start" || !event.labels?.agentSession) return event;
    return this.stored?.has(event.runId ?? "") ? event : { ...event, labels: { ...event.labels, copy: "true" } };
  }

  /** Starts to send what waits. A failure is thrown by the next call, or by `close`. */
  async flush(): Promise<void> {
    await this.#sending;
    this.#sending = this.#send(this.#batch.take());
    this.#sending.catch(() => {});
  }

  async #send(events: AgentEvent[]): Promise<void> {
    const { client, notify } = this.options;
    const sent = await sendBatch(client, this.session, events, { notify });
    this.#refused += sent.refused.length;
    this.#sent = addSent(this.#sent, sent);
    this.#sent.refused.splice(1);
  }

  #report(): SessionReport {
    return {
      ...this.session,
      runs: this.#runs,
      toolResults: this.#toolResults,
      stored: this.#sent.accepted,
      duplicates: this.#sent.duplicates,
      refused: this.#refused,
      firstRefusal: this.#sent.refused[0]?.reason,
      deferredTurns: this.#reconciler.deferred,
      outranked: this.#isOutranked || undefined,
      unchecked: !this.stored && this.options.format.kind === "session" ? true : undefined,
    };
  }
}
