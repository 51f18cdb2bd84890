import type { Agent } from "../../../lib/agents/agent.ts";
import type { Imported, Importer, ImportFormat } from "../../../lib/agents/import-formats.ts";
import { toResourceId } from "../../../lib/capture/identity.ts";
import type { Json } from "../../../lib/capture/json.ts";
import { UnknownTypes } from "../../../lib/capture/record-types.ts";
import type { Found } from "../../../lib/capture/sessions/store.ts";
import type { Session } from "../../../lib/client/client.ts";
import { claimOn, type RecordingTarget } from "../../session/claims.ts";
import { type Chosen, Tracer } from "../../sharing/origin.ts";
import { currentLevels } from "../../sharing/rules.ts";
import { readProcesses } from "../../system/processes.ts";
import type { Reading } from "./records.ts";
import { Recogniser, unrecognised } from "./records.ts";
import { type SessionReport, SessionSink, type SinkOptions } from "./session-sink.ts";
import { type Source, sourceOf } from "./sources.ts";
import { readRuns, storedAlone } from "./stored-rows.ts";

/** A table can interleave many sessions. Past this many events, all their part-filled batches are sent. */
const MAX_WAITING_EVENTS = 5_000;
const STILL_LIVE_MS = 3_600_000;

export interface ImportOptions extends Omit<SinkOptions, "format"> {
  chosen: Chosen;
  format?: string;
  instance?: string;
  keepOpen?: boolean;
  /** The files of subagents that are not to be read with their parents. */
  standsAlone?: ReadonlySet<string>;
  /** By session, the sending of earlier files, which a later file of the same session waits for. */
  sending?: Map<string, Promise<unknown>>;
  /** Whether an instance had no session before this import. */
  wasEmpty?(instanceId: string): Promise<boolean>;
  onProgress?(bytes: number): void;
}

export interface FileReport {
  file: string;
  format: string;
  sessions: SessionReport[];
  skippedLines: number;
  firstSkipped?: string;
  /** How many records there were of each type that runfeed does not know. */
  unknownTypes: Record<string, number>;
  /** Records left out as a copy of another session's. */
  copiedRecords: number;
  excludedRuns: number;
  /** The files whose calls and tokens went to this one's runs. */
  subagents: string[];
}

/** A file that has been read to its end. Its last events may still be on their way. */
export interface ReadFile extends Omit<FileReport, "sessions"> {
  sessions: Promise<SessionReport[]>;
}

/** Sends one file's events, each to its session. */
class Sinks {
  readonly #sinks = new Map<string, SessionSink>();
  /** Where another route on this machine has recorded each run. */
  readonly #claims = new Map<unknown, RecordingTarget | undefined>();
  readonly #processes = readProcesses();
  #firstSession: string | undefined;
  #waiting = 0;
  readonly #tracer: Tracer;
  readonly #levelOf = currentLevels();
  /** Runs that were left out, since their folder is excluded. */
  excludedRuns = 0;

  constructor(
    private readonly options: ImportOptions,
    /** No other route can be recording the file's sessions now. */
    private readonly isOld: boolean,
  ) {
    this.#tracer = new Tracer(options.chosen);
  }

  get isEmpty(): boolean {
    return this.#sinks.size === 0;
  }

  async write({ instance, session, events }: Imported, format: ImportFormat): Promise<void> {
    const { options } = this;
    const named = {
      instanceId: options.instance ?? toResourceId(instance),
      sessionId: options.session ?? toResourceId(session),
    };
    // Sessions that --session puts together may each count their rows from 1.
    this.#firstSession ??= session;
    const merged = format.kind === "rows" && options.session && session !== this.#firstSession;
    for (const read of events) {
      const event = this.#tracer.trace({ ...read, origin: undefined });
      const isExcluded = this.#levelOf(event.origin) === "none";
      if (isExcluded && event.type === "run_start") this.excludedRuns++;
      if (isExcluded) continue;
      if (event.type === "run_start" && format.kind === "session" && !options.instance && !options.session) {
        this.#claims.set(event.runId, claimOn(instance, named.sessionId, Number(event.at), this.#processes)?.place);
      }
      const { foldedInto, instanceId, sessionId }: RecordingTarget = this.#claims.get(event.runId) ?? named;
      if (foldedInto) continue;
      const target = { instanceId, sessionId };
      const key = `${target.instanceId}/${target.sessionId}`;
      const sink = this.#sinks.get(key) ?? (await this.#open(key, target, format));
      await sink.write(merged ? { ...event, id: `${session}:${event.id}` } : event);
    }
    this.#waiting += events.length;
    if (this.#waiting < MAX_WAITING_EVENTS) return;
    this.#waiting = 0;
    for (const each of this.#sinks.values()) await each.flush();
  }

  close(): Promise<SessionReport[]> {
    const reports = this.#closeEach();
    const over = reports.catch(() => {});
    for (const key of this.#sinks.keys()) this.options.sending?.set(key, over);
    return reports;
  }

  async #open(key: string, session: Session, format: ImportFormat): Promise<SessionSink> {
    const { sending, wasEmpty } = this.options;
    await sending?.get(key);
    const isNew = (await wasEmpty?.(session.instanceId)) === true && this.isOld && !sending?.has(key);
    const sink = await SessionSink.open(session, { ...this.options, format }, isNew);
    this.#sinks.set(key, sink);
    return sink;
  }

  async #closeEach(): Promise<SessionReport[]> {
    const reports: SessionReport[] = [];
    for (const sink of this.#sinks.values()) reports.push(await sink.close());
    return reports;
  }
}

function faultOf({ bytes, records, firstUnreadable }: Reading): string {
  if (bytes === 0) return "It is empty";
  if (records > 0 || !firstUnreadable) return "Its format is not recognised";
  return `Its format is not recognised, as it has no valid JSON record. It begins: ${firstUnreadable}`;
}

export async function importFile(source: Source, options: ImportOptions): Promise<ReadFile> {
  const reading: Reading = { bytes: 0, records: 0, unreadable: 0 };
  const recogniser = new Recogniser(options.format);
  const sinks = new Sinks(options, Date.now() - source.modifiedAt > STILL_LIVE_MS);
  const unknown = new UnknownTypes();
  let importer: Importer | undefined;

  async function read(records: Json[]): Promise<void> {
    const { format } = recogniser;
    if (!format) return;
    importer ??= format.create(source.modifiedAt, source.ref, options.standsAlone);
    for (const record of records) {
      if (!importer.reading) unknown.count(format.unknownType(record));
      for (const part of importer.read(record)) await sinks.write(part, format);
    }
  }

  for await (const records of source.records(reading, options.secrets)) {
    await read(records.flatMap((record) => recogniser.take(record)));
    options.onProgress?.(reading.bytes);
  }
  await read(recogniser.end());
  const { format } = recogniser;
  if (!format || (!recogniser.hasRecognised && sinks.isEmpty)) {
    throw unrecognised(faultOf(reading));
  }
  const last = importer?.end() ?? [];
  const ending = last.at(-1)?.events.at(-1);
  if (options.keepOpen && ending?.type === "run_end" && ending.inferred) last.at(-1)?.events.pop();
  for (const part of last) await sinks.write(part, format);
  return {
    file: source.name,
    format: format.name,
    sessions: sinks.close(),
    skippedLines: reading.unreadable + recogniser.skipped,
    firstSkipped: reading.firstUnreadable,
    unknownTypes: Object.fromEntries(importer?.reading?.unknown ?? unknown),
    excludedRuns: sinks.excludedRuns,
    copiedRecords: importer?.reading?.log.copied ?? 0,
    subagents: [...(importer?.reading?.subagents?.followed.keys() ?? [])],
  };
}

/**
 * A session may have runs whose ids are not those of its file: the runs of HTTP hooks, and those stored in format 1. An
 * import matches the file's turns to them, so `watch` brings such a session up to date by one. Returns whether it did.
 */
export async function importIfNeeded(
  found: Found & { agent: Agent },
  session: RecordingTarget,
  options: Pick<ImportOptions, "client" | "instance" | "secrets" | "chosen">,
): Promise<boolean> {
  if (session.foldedInto) return false;
  const runs = await readRuns(options.client, session, ["run_start"]);
  if (![...(runs?.values() ?? [])].some((run) => run.hasOwnId)) return false;
  const source = sourceOf(found.agent, found);
  const standsAlone = await storedAlone(options, [source]);
  const { sessions } = await importFile(source, { ...options, standsAlone, notify: false, keepOpen: true });
  await sessions;
  return true;
}
