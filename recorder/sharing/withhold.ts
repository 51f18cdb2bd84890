import { time } from "../../lib/capture/json.ts";
import { classifyError } from "../../lib/contract/error-class.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import { fitChanges } from "../../lib/contract/fit-changes.ts";
import { resetTimeIn } from "../../lib/contract/reset-time.ts";
import { readOutcome } from "../../lib/rules/lifecycle/outcome.ts";

type FieldOf<Event> = Event extends unknown ? keyof Event : never;

/** A `fact` is always sent. `text` is left out of metadata. A `body` is also left out where the service withholds bodies. */
type Kind = "fact" | "text" | "body";

const WITHHELD = "[withheld]";

/** Every field of the contract, so that a new one does not compile until it is classed. Any other is never sent. */
// biome-ignore format: one line for each group
const KINDS: Record<FieldOf<InputEvent>, Kind> = {
  type: "fact", id: "fact", at: "fact", runId: "fact", source: "fact",
  content: "text", contentDropped: "fact", endsWait: "fact", droppedEvents: "fact", paused: "fact",
  objective: "text", objectiveDropped: "fact", labels: "fact", cwd: "text", cwdDropped: "text", interactive: "fact",
  stallAfterSeconds: "fact", callsVisible: "fact", checks: "text", verifyHashes: "fact", controls: "fact",
  status: "fact", inferred: "fact", detail: "text", detailDropped: "fact", links: "text", usage: "fact", changes: "text",
  message: "text", messageDropped: "fact", class: "text", resetsAt: "text", reason: "fact", until: "fact",
  callId: "fact", parentCallId: "fact", tool: "fact", kind: "fact", ok: "fact", denied: "fact", bodies: "body",
  startedAt: "fact", endedAt: "fact", durationMs: "fact",
  args: "body", argsDropped: "body", result: "body", resultDropped: "body",
  command: "body", commandDropped: "body", paths: "body", pathsDropped: "body",
  models: "fact", costSource: "fact", priceSource: "fact", controlId: "fact", state: "fact", token: "fact", engine: "fact",
};

/** Fields that mean something else on some events. */
const KINDS_BY_TYPE: Partial<Record<InputEvent["type"], Partial<typeof KINDS>>> = {
  tool_start: { cwd: "body", cwdDropped: "body" },
  tool_call: { cwd: "body", cwdDropped: "body" },
  terminal: { content: "body" },
  waiting: { detail: "body", detailDropped: "body" },
  verify_result: { result: "fact" },
};

/** What goes in the place of the fields that are left out. It has what the service would have read from them. */
function standIns(event: InputEvent): object {
  switch (event.type) {
    case "tool_start":
    case "tool_call":
      return { bodies: "withheld" };
    case "terminal":
      // A snapshot that differs from the one before is what shows that a program is still at work.
      return { content: `${WITHHELD} ${new Date(time(event.at) ?? Date.now()).toISOString()}` };
    case "outcome":
      return { content: readOutcome(event.content).status };
    case "engine_error": {
      const resetsAt = event.resetsAt ?? resetTimeIn(event.message, time(event.at));
      return { message: WITHHELD, class: event.class ?? classifyError(event.message), resetsAt };
    }
    case "verify_result":
      return { detail: WITHHELD };
    case "run_start": {
      const hidden = (_name: string, value: unknown): unknown => (typeof value === "string" ? WITHHELD : value);
      return { checks: event.checks && JSON.parse(JSON.stringify(event.checks, hidden)) };
    }
    case "run_end": {
      if (!event.changes) return {};
      const { source, base, overlaps, totals, commits } = fitChanges(event.changes);
      const shas = commits.map(({ sha }) => ({ sha, subject: null }));
      return { changes: { source, base, overlaps, totals, commits: shas, filesDropped: totals.files || undefined } };
    }
    default:
      return "content" in event ? { content: WITHHELD } : {};
  }
}

/** The event without its bodies, or without any of its text. */
export function withhold(event: InputEvent, what: "bodies" | "text"): InputEvent {
  const kinds: Record<string, Kind | undefined> = { ...KINDS, ...KINDS_BY_TYPE[event.type] };
  const isSent = ([field]: [string, unknown]): boolean =>
    kinds[field] === "fact" || (kinds[field] === "text" && what === "bodies");
  return { ...standIns(event), ...Object.fromEntries(Object.entries(event).filter(isSent)) } as InputEvent;
}
