import { type AgentEvent, isToolEvent } from "../adapter.ts";
import { sessionLabels } from "../identity.ts";
import { type Json, time } from "../json.ts";
import { UnknownTypes } from "../record-types.ts";
import { repoLabels } from "../repo.ts";
import { RunMeters } from "./run-meters.ts";
import type { SessionReader, SessionRef, SessionStore } from "./store.ts";
import { type Parent, Subagents } from "./subagents.ts";
import { type Finding, TurnLog } from "./turn-log.ts";

/** Turns one session's records into events, with its subagents' calls and tokens in the runs that launched them. */
export class SessionReading {
  readonly log = new TurnLog((finding) => this.#found(finding));
  readonly unknown = new UnknownTypes();
  readonly subagents: Subagents | undefined;
  readonly #reader: SessionReader;
  readonly #meters = new RunMeters();
  readonly #events: AgentEvent[] = [];
  /** What subagents with no launching call did, until it is known which run was the latest at that time. */
  #unplaced: { finding: Finding; at: number }[] = [];
  #lastRunId: string | undefined;
  #startFolder: string | undefined;

  constructor(
    private readonly agent: string,
    private readonly store: SessionStore,
    ref: SessionRef | undefined,
    standsAlone: ReadonlySet<string> = new Set(),
  ) {
    this.#reader = store.create(this.log, ref);
    this.subagents =
      ref &&
      new Subagents(store, ref, {
        wants: (subagent) => !standsAlone.has(subagent.path),
        record: (record) => this.unknown.count(store.unknownType(record)),
        finding: (found, parent, { at = 0, about }) => {
          const finding = this.#withFolder(found, about.cwd);
          if (parent) this.#foundInSubagent(finding, parent);
          else this.#unplaced.push({ finding, at });
        },
      });
  }

  read(record: Json): AgentEvent[] {
    this.unknown.count(this.store.unknownType(record));
    this.#reader.read(record);
    return this.#events.splice(0);
  }

  /** There are no more records for now. Gives what waited for one, and the ending if the records state it. */
  caughtUp(): AgentEvent[] {
    this.#reader.caughtUp?.();
    if (!this.log.isOpen) this.log.close();
    this.#settle();
    return this.#events.splice(0);
  }

  /** There will be no more. */
  end(): AgentEvent[] {
    this.#reader.caughtUp?.();
    this.#reader.end?.();
    this.log.close();
    this.#settle();
    return this.#events.splice(0);
  }

  #readSubagents(endedAt?: number): void {
    this.subagents?.read(this.log.about.sessionId ?? "", endedAt ?? this.log.at, endedAt);
  }

  #settle(endedAt?: number): void {
    this.#readSubagents(endedAt);
    this.#place(endedAt);
    this.#events.push(...this.#meters.take());
  }

  /** Gives the latest run what subagents with no launching call did up to a time. */
  #place(until = Number.POSITIVE_INFINITY): void {
    const runId = this.#lastRunId;
    if (runId === undefined) return;
    const due = this.#unplaced.filter(({ at }) => at <= until);
    this.#unplaced = this.#unplaced.filter(({ at }) => at > until);
    for (const { finding } of due) this.#foundInSubagent(finding, { runId });
  }

  #found(finding: Finding): void {
    const { runId, about } = this.log;
    if (finding.type === "request") this.#meters.note(runId, finding.request);
    else if (runId === undefined) return;
    else if (finding.type === "launch") this.subagents?.launched(finding.launch, runId);
    else if (finding.type === "cost") {
      this.#readSubagents();
      this.#meters.cost(runId, finding.model, finding.total);
    } else if (finding.type === "run_start") {
      const at = time(finding.at);
      this.#place(at);
      this.#lastRunId = runId;
      this.#startFolder = about.cwd;
      const repo = repoLabels(about.cwd, { ...about, at });
      this.#events.push({ ...finding, labels: { ...sessionLabels(this.agent, about.sessionId), ...repo } });
    } else {
      if (finding.type === "run_end") this.#settle(time(finding.at));
      if (finding.type === "tool_call" && this.subagents?.hasLaunched(finding.callId)) this.#readSubagents();
      // A turn's ending is given once the next turn's first record, with its folder, has been read.
      this.#events.push(finding.type === "run_end" ? finding : this.#withFolder(finding, about.cwd));
    }
  }

  #withFolder<T extends Finding>(finding: T, folder: string | undefined): T {
    return folder && folder !== this.#startFolder ? { ...finding, folder } : finding;
  }

  /** A subagent's prose and errors reach the session as the result of the call that launched it. */
  #foundInSubagent(finding: Finding, { runId, callId }: Parent): void {
    if (finding.type === "request") this.#meters.note(runId, finding.request);
    else if (finding.type === "launch") this.subagents?.launched(finding.launch, runId);
    else if (finding.type !== "cost" && isToolEvent(finding)) {
      this.#events.push({ ...finding, runId, parentCallId: finding.parentCallId ?? callId });
    }
  }
}
