import { countValues, isTooDeep, TOO_DEEP, TOO_WIDE } from "../../contract/depth.ts";
import { inputEvent, type ParsedEvent, type Rejection } from "../../contract/events.ts";
import { MAX_CONTENT_CHARS, MAX_REQUEST_EVENTS, MAX_REQUEST_VALUES, MAX_VALUES } from "../../contract/limits.ts";
import { describeIssues, Problem } from "../../contract/problem.ts";
import { contentType } from "../../contract/terms.ts";
import { firstChars, lastChars } from "../../contract/text.ts";
import { MAX_REQUEST_FINDINGS, showsTooMuch } from "../../rules/pane/index.ts";
import { scrub } from "../../scrub/scrub.ts";

const INPUT_TYPES: readonly unknown[] = inputEvent.options.flatMap(({ shape }) =>
  "value" in shape.type ? [shape.type.value] : contentType.options,
);

/** The fields whose members are validated one by one. In those that hold only texts, a string is never at fault. */
const TEXT_COLLECTIONS = ["labels", "links", "paths"];
const OTHER_COLLECTIONS = ["checks", "controls", "models", "changes"];

export interface Checked {
  /** `index` is the event's place in the request. One without it was added by the route, and is not counted. */
  events: { event: ParsedEvent; index?: number }[];
  rejected: Rejection[];
}

/** Judges each event alone, so that a bad one never costs its neighbours. */
export function checkEvents(submitted: readonly unknown[]): Checked {
  if (submitted.length > MAX_REQUEST_EVENTS) {
    const detail = `A request may hold ${MAX_REQUEST_EVENTS} events, and this one has ${submitted.length}. Split it.`;
    throw new Problem(413, "too_many_events", detail);
  }
  const checked: Checked = { events: [], rejected: [] };
  const budget = { values: MAX_REQUEST_VALUES };
  submitted.forEach((candidate, index) => {
    const outcome = checkEvent(candidate, budget);
    if ("code" in outcome) checked.rejected.push({ index, ...outcome });
    else checked.events.push({ event: outcome, index });
  });
  checkPanes(checked);
  return checked;
}

function checkPanes({ events }: Checked): void {
  const texts = events.flatMap(({ event }) =>
    event.type === "terminal" ? lastChars(event.content, MAX_CONTENT_CHARS) : [],
  );
  if (!showsTooMuch(texts)) return;
  const detail = `A request's snapshots may show ${MAX_REQUEST_FINDINGS} new calls, results and errors, and these show more. Split it.`;
  throw new Problem(413, "too_many_events", detail);
}

function checkEvent(candidate: unknown, budget: { values: number }): ParsedEvent | Omit<Rejection, "index"> {
  if (isTooDeep(candidate)) return { code: "too_deep", message: TOO_DEEP };
  if (typeof candidate !== "object" || candidate === null || Array.isArray(candidate)) {
    return { code: "invalid_event", message: "An event is a JSON object with a type." };
  }
  const fields = candidate as Record<string, unknown>;
  if (!INPUT_TYPES.includes(fields.type)) {
    const given = firstChars(scrub(JSON.stringify(fields.type) ?? "nothing"), 60);
    return { code: "unknown_type", message: `type: got ${given}; expected one of ${INPUT_TYPES.join(", ")}` };
  }
  const tooWide = checkWidth(fields, budget);
  if (tooWide) return tooWide;
  const { data, error } = inputEvent.safeParse(withExportedColumns(fields));
  return data ?? { code: "invalid_event", message: describeIssues(error) };
}

function checkWidth(fields: Record<string, unknown>, budget: { values: number }): Omit<Rejection, "index"> | undefined {
  for (const field of [...TEXT_COLLECTIONS, ...OTHER_COLLECTIONS]) {
    const isText = TEXT_COLLECTIONS.includes(field);
    const count = countValues(fields[field], (member) => isText && typeof member === "string");
    if (count > MAX_VALUES) {
      return {
        code: "invalid_event",
        message: `${field}: ${isText ? `expected strings, and ${count} values are not` : TOO_WIDE}`,
      };
    }
    budget.values -= count;
  }
  if (budget.values >= 0) return undefined;
  const detail = `A request's events may have ${MAX_REQUEST_VALUES} JSON values to validate, and these have more. Split it.`;
  throw new Problem(413, "too_many_events", detail);
}

/** A row exported from a `coding_timeline` table is identified by its seq, and dated by its creation. */
function withExportedColumns(fields: Record<string, unknown>): Record<string, unknown> {
  const id = fields.id ?? fields.seq;
  const at = fields.at ?? fields.created_at ?? fields.createdAt;
  return { ...fields, id: typeof id === "number" ? String(id) : id, at };
}
