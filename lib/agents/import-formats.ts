import type { AgentEvent, RecordFormat, StreamFormat } from "../capture/adapter.ts";
import { invocations } from "../capture/invocations.ts";
import { isObject, type Json, objects, serialise, text } from "../capture/json.ts";
import { withRecordedTimes } from "../capture/recorded-times.ts";
import { feedRowEvent, isFeedRow, isTableRow, tableRowEvent } from "../capture/rows.ts";
import { SessionReading } from "../capture/sessions/session-reading.ts";
import type { SessionRef } from "../capture/sessions/store.ts";
import { digest } from "../contract/digest.ts";
import type { Agent } from "./agent.ts";
import { AGENTS } from "./registry.ts";

/** Events, with the instance and session that the file itself names. */
export interface Imported {
  instance: string;
  session: string;
  events: AgentEvent[];
}

export interface Importer {
  read(record: Json): Imported[];
  end(): Imported[];
  /** For an agent's session. */
  reading?: SessionReading;
}

export interface ImportFormat extends RecordFormat, Pick<StreamFormat, "runningTotal"> {
  kind: "stream" | "session" | "rows";
  /**
   * `fallbackAt` dates a recording that has no times. With `ref`, a session's subagents are read too, but for the files
   * that are in `standsAlone`.
   */
  create(fallbackAt: number, ref?: SessionRef, standsAlone?: ReadonlySet<string>): Importer;
}

/** How much of a table is put in `seq` order at a time, since a query may export it in any. */
const MAX_SORTED_CHARS = 64_000_000;
const ROW_OVERHEAD_CHARS = 200;

/** Puts each event in the session that its run names. */
function filer(agent: string): (events: AgentEvent[]) => Imported[] {
  let session = agent;
  return (events) => {
    const parts: Imported[] = [];
    for (const event of events) {
      if (event.type === "run_start") session = event.labels?.agentSession ?? text(event.runId) ?? agent;
      const last = parts.at(-1);
      if (last?.session === session) last.events.push(event);
      else parts.push({ instance: agent, session, events: [event] });
    }
    return parts;
  };
}

const streamOf = ({ name, stream }: Agent): ImportFormat => ({
  ...stream,
  kind: "stream",
  create(fallbackAt) {
    const adapter = withRecordedTimes(invocations(name, stream), fallbackAt);
    const file = filer(name);
    return { read: (record) => file(adapter.read(record)), end: () => file(adapter.end()) };
  },
});

const sessionsOf = ({ name, sessions }: Agent): ImportFormat => ({
  ...sessions,
  kind: "session",
  create(fallbackAt, ref, standsAlone) {
    const reading = new SessionReading(name, sessions, ref, standsAlone);
    const file = filer(name);
    const own = (events: AgentEvent[]): Imported[] =>
      file(events.map((event) => ({ ...event, at: event.at ?? fallbackAt, source: "transcript" })));
    return { read: (record) => own(reading.read(record)), end: () => own(reading.end()), reading };
  },
});

/** An export that names no session is named after its first row, which a longer or renamed copy shares. */
const nameAfter = (row: Json): string =>
  `import-${digest([serialise([row.seq, row.type, row.content, row.created_at, row.createdAt])], 12)}`;

function feedRows(): Importer {
  let session: string | undefined;
  return {
    read(row) {
      session ??= nameAfter(row);
      const event = feedRowEvent(row);
      return event ? [{ instance: "imported", session, events: [event] }] : [];
    },
    end: () => [],
  };
}

const column = (value: unknown): string | undefined => (typeof value === "number" ? String(value) : text(value));

function tableRows(): Importer {
  const rows: Json[] = [];
  let chars = 0;
  let firstSession: string | undefined;

  function end(): Imported[] {
    const position = (row: Json): number => Number(column(row.seq)) || 0;
    chars = 0;
    return rows
      .splice(0)
      .sort((a, b) => position(a) - position(b))
      .map((row) => {
        const stated = column(row.session_id ?? row.sessionId);
        firstSession ??= stated ?? nameAfter(row);
        const session = stated ?? firstSession;
        const instance = column(row.instance_id ?? row.instanceId) ?? "imported";
        return { instance, session, events: [tableRowEvent(row)] };
      });
  }

  return {
    read(row) {
      rows.push(row);
      chars += (text(row.content)?.length ?? 0) + ROW_OVERHEAD_CHARS;
      return chars > MAX_SORTED_CHARS ? end() : [];
    },
    end,
  };
}

const rowsNamed = (name: string, recognises: ImportFormat["recognises"], create: () => Importer): ImportFormat => ({
  name,
  kind: "rows",
  recognises,
  unknownType: () => undefined,
  create,
});

const FORMATS = [
  ...AGENTS.flatMap((agent) => [streamOf(agent), sessionsOf(agent)]),
  rowsNamed("runfeed", isFeedRow, feedRows),
  rowsNamed("coding-timeline", (record) => isTableRow(record) && !isFeedRow(record), tableRows),
];

export const IMPORT_FORMATS: Record<string, ImportFormat> = Object.fromEntries(
  FORMATS.map((each) => [each.name, each]),
);

/** There is more than one where an agent begins its stream and its session file alike. */
export const formatsOf = (record: Json): ImportFormat[] => FORMATS.filter((format) => format.recognises(record));

/** The records in one JSON value. A query tool or the feed puts its rows in a list, under a name of its own. */
export function recordsIn(value: unknown): Json[] {
  if (!isObject(value)) return objects(value);
  if ("type" in value || formatsOf(value).length > 0) return [value];
  const rows = Object.values(value)
    .map(objects)
    .find(([first]) => first && formatsOf(first).length > 0);
  const session_id = value.session_id ?? value.sessionId;
  return rows?.map((row) => ({ session_id, ...row })) ?? [value];
}
