import { crc32 } from "node:zlib";
import { MAX_REASON_CHARS, MAX_VERIFY_DETAIL_BYTES } from "../../contract/check-limits.ts";
import { classifyError } from "../../contract/error-class.ts";
import type { ParsedEvent } from "../../contract/events.ts";
import { fitChanges, mapChangesText } from "../../contract/fit-changes.ts";
import {
  MAX_BODY_CHARS,
  MAX_CONTENT_CHARS,
  MAX_CWD_CHARS,
  MAX_NOTE_CHARS,
  MAX_PATHS_BYTES,
} from "../../contract/limits.ts";
import { resetTimeIn } from "../../contract/reset-time.ts";
import { firstBytes, firstChars, itemsWithin, lastChars } from "../../contract/text.ts";
import { iso } from "../../contract/time.ts";
import { hashOfToken } from "../../contract/verify.ts";
import type { Sanitiser } from "../../scrub/sanitise.ts";
import { argsDigest } from "../calls/live-calls.ts";
import { scrubbedChecks } from "../checks/results.ts";
import type { ModelUsage } from "../lifecycle/spend.ts";
import { maskPane } from "../pane/index.ts";
import type { Input, InputBody } from "./input.ts";
import type { CallDetails } from "./state.ts";

export interface PrepareOptions {
  now: number;
  storeBodies: boolean;
  clean: Sanitiser;
}

type CallEvent = Extract<ParsedEvent, { type: "tool_start" | "tool_call" }>;

const isoOrNull = (time: number | null | undefined): string | null => (time == null ? null : iso(time));
const notAfter = (time: number | null | undefined, now: number): number | undefined =>
  time == null ? undefined : Math.min(time, now);

/** Scrubs and bounds an event. `fallbackIdentity` deduplicates an event that has neither an id nor a call id. */
export function prepare(event: ParsedEvent, options: PrepareOptions, fallbackIdentity?: readonly unknown[]): Input {
  const { clean } = options;
  const body = Object.assign(bodyOf(event, options), {
    id: clean.name(event.id),
    source: clean.name(event.source),
  });
  return {
    body,
    identity: identityOf(event, fallbackIdentity),
    runId: clean.name(event.runId),
    at: notAfter(event.at ?? (event.type === "tool_call" ? event.endedAt : undefined), options.now),
  };
}

/** A tool event with no id needs no identity: it is deduplicated by its call id. */
function identityOf(event: ParsedEvent, fallback: readonly unknown[] | undefined): readonly unknown[] | undefined {
  // Its token says whether it is new. An id could be used up in advance, to make the real result a duplicate.
  if (event.type === "verify_result") return undefined;
  if (event.id) return ["id", event.id];
  return "callId" in event ? undefined : fallback;
}

function bodyOf(event: ParsedEvent, { now, storeBodies, clean }: PrepareOptions): InputBody {
  switch (event.type) {
    case "heartbeat":
      return { type: event.type, engine: event.engine ?? undefined };
    case "usage":
      return { type: event.type, models: modelsOf(event, clean) };
    case "run_start": {
      const [objective, objectiveDropped] = clean.text(event.objective, MAX_NOTE_CHARS, event.objectiveDropped);
      const [labels, labelsDropped] = clean.labels(event.labels ?? {});
      const stallAfterSeconds = event.stallAfterSeconds ?? undefined;
      const callsVisible = event.callsVisible ?? undefined;
      const terms = {
        checks: event.checks ? scrubbedChecks(event.checks, clean) : undefined,
        controls: event.controls ?? undefined,
        hidden: event.verifyHashes ? { verifyHashes: event.verifyHashes } : undefined,
      };
      return {
        type: event.type,
        objective,
        objectiveDropped,
        labels,
        labelsDropped,
        ...cwdOf(event, clean),
        interactive: event.interactive || undefined,
        stallAfterSeconds,
        callsVisible,
        ...terms,
      };
    }
    case "run_end": {
      const [detail, detailDropped] = clean.text(event.detail, MAX_NOTE_CHARS, event.detailDropped);
      const [links, linksDropped] = event.links ? clean.links(event.links) : [];
      const [usage, usageDropped] = event.usage ? clean.usage(event.usage) : [];
      const { type, status } = event;
      const inferred = event.inferred || status === "lost" || undefined;
      const scrub = (text: string): string => clean.text(text, Infinity)[0];
      const changes = event.changes ? fitChanges(mapChangesText(event.changes, scrub)) : undefined;
      return { type, status, inferred, detail, detailDropped, links, linksDropped, usage, usageDropped, changes };
    }
    case "engine_error": {
      const [message, messageDropped] = clean.text(event.message, MAX_NOTE_CHARS, event.messageDropped);
      const errorClass = event.class ?? classifyError(message);
      const resetsAt = isoOrNull(event.resetsAt ?? resetTimeIn(message, event.at ?? now));
      return { type: event.type, class: errorClass, message, messageDropped, resetsAt };
    }
    case "waiting": {
      // A permission prompt quotes a call's arguments or the pane, so it is withheld with them.
      const isWithheld = !storeBodies && event.reason === "human";
      const [detail, detailDropped] = isWithheld
        ? [null]
        : clean.text(event.detail, MAX_NOTE_CHARS, event.detailDropped);
      return { type: event.type, reason: event.reason, detail, detailDropped, until: isoOrNull(event.until) };
    }
    case "control_result": {
      const [detail, dropped] = clean.text(event.detail, MAX_REASON_CHARS, event.detailDropped);
      const { type, controlId, state } = event;
      return { type, controlId, state, detail: detail ? detail + (dropped ? "…" : "") : undefined };
    }
    case "verify_result": {
      const [whole, dropped] = clean.text(event.detail, Infinity, event.detailDropped);
      const kept = firstBytes(whole, MAX_VERIFY_DETAIL_BYTES);
      const detail = kept + (dropped || kept !== whole ? "…" : "");
      const { type, result, token, callId } = event;
      return { type, result, detail, tokenHash: hashOfToken(token), callId: clean.name(callId) };
    }
    case "tool_start":
      return { type: event.type, ...callFields(event, clean, storeBodies), tool: clean.name(event.tool) };
    case "tool_call": {
      const call = callFields(event, clean, storeBodies);
      const [result, resultDropped] =
        call.bodies === "withheld" ? [null] : clean.body(event.result, MAX_BODY_CHARS, event.resultDropped);
      return {
        type: event.type,
        ...call,
        tool: clean.name(event.tool),
        ok: event.ok ?? null,
        denied: event.denied || undefined,
        result,
        resultDropped,
        hidden: resultDropped && !event.resultDropped ? { resultTail: tailOf(event.result) } : call.hidden,
        startedAt: notAfter(event.startedAt, now),
        endedAt: notAfter(event.endedAt, now),
        durationMs: event.durationMs,
      };
    }
    default: {
      const keep = event.type === "terminal" ? lastChars : firstChars;
      const [content, contentDropped] = clean.text(event.content, MAX_CONTENT_CHARS, event.contentDropped, keep);
      const endsWait = event.endsWait || undefined;
      const text = { type: event.type, content, contentDropped, endsWait };
      if (event.type === "system") {
        return { ...text, droppedEvents: event.droppedEvents || undefined, paused: event.paused || undefined };
      }
      if (event.type !== "terminal" || storeBodies) return text;
      return { type: event.type, content: "", bodies: "withheld", hidden: { mask: maskPane(content) } };
    }
  }
}

/** Lets the loop check tell apart two results that differ only past the cut. Their starts are compared as stored. */
function tailOf(result: unknown): number {
  const whole = typeof result === "string" ? result : JSON.stringify(result);
  return crc32(whole.slice(MAX_BODY_CHARS / 2));
}

/** Leaves out models with no usage, since one with no price would make the whole run unpriced. */
function modelsOf(event: Extract<ParsedEvent, { type: "usage" }>, clean: Sanitiser): ModelUsage[] {
  const { models, costSource, priceSource } = event;
  return Object.entries(models)
    .filter(([, { input, output, costUsd }]) => input || output || costUsd)
    .map(([model, { costUsd, ...tokens }]) => ({
      model: clean.name(model),
      ...tokens,
      costUsd: costUsd ?? undefined,
      estimated: (costUsd != null && costSource === "estimated") || undefined,
      priceSource: (costUsd != null && costSource === "estimated" && priceSource) || undefined,
    }));
}

type CallFields = Pick<
  Extract<InputBody, { type: "tool_start" }>,
  "callId" | "parentCallId" | "bodies" | "args" | "argsDropped" | "hidden"
> &
  CallDetails;

function cwdOf(
  event: { cwd?: string | null; cwdDropped?: number | null },
  clean: Sanitiser,
): Pick<CallDetails, "cwd" | "cwdDropped"> {
  const [cwd, cwdDropped] = clean.text(event.cwd, MAX_CWD_CHARS, event.cwdDropped);
  return { cwd: cwd || undefined, cwdDropped };
}

/** These repeat parts of the arguments, so they are withheld with them. */
function detailsOf(event: CallEvent, clean: Sanitiser): CallDetails {
  const [command, commandDropped] = clean.text(event.command, MAX_BODY_CHARS, event.commandDropped);
  const given = event.paths ?? [];
  const scrubbed = itemsWithin(given, MAX_PATHS_BYTES).map((path) => clean.text(path, Infinity)[0]);
  const paths = itemsWithin(scrubbed, MAX_PATHS_BYTES);
  return {
    command: command ?? undefined,
    commandDropped,
    ...cwdOf(event, clean),
    paths: event.paths ? paths : undefined,
    pathsDropped: given.length - paths.length + (event.pathsDropped ?? 0) || undefined,
  };
}

function callFields(event: CallEvent, clean: Sanitiser, storeBodies: boolean): CallFields {
  const callId = clean.name(event.callId);
  const parentCallId = clean.name(event.parentCallId);
  const kind = event.kind ?? undefined;
  const [args, argsDropped] = clean.body(event.args, MAX_BODY_CHARS, event.argsDropped);
  if (storeBodies && event.bodies !== "withheld") {
    return { callId, parentCallId, kind, bodies: "stored", args, argsDropped, ...detailsOf(event, clean) };
  }
  const hidden = args ? { argsDigest: argsDigest(args) } : undefined;
  return { callId, parentCallId, kind, bodies: "withheld", args: null, hidden };
}
