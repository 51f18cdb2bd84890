import * as z from "zod";
import { statedChanges } from "./changes.ts";
import { checkResult, checks, controlAction } from "./checks.ts";
import { controlResult } from "./controls.ts";
import { instant } from "./instant.ts";
import { MAX_EVENT_ID_CHARS, MAX_NAME_CHARS } from "./limits.ts";
import { contentType, engineMood, errorClass, labels, links, runStatus, toolKind, usage, waitReason } from "./terms.ts";
import { costSource, priceSource, usageByModel } from "./usage.ts";

const name = z.string().min(1).max(MAX_NAME_CHARS);
const count = z.int().nonnegative();

const sha256 = z.string().regex(/^[0-9a-f]{64}$/, "expected a SHA-256 hash, as 64 hex digits in lower case");

const common = {
  id: z
    .string()
    .min(1)
    .max(MAX_EVENT_ID_CHARS)
    .nullish()
    .describe("An id that the session has seen is not stored again"),
  at: instant.nullish().describe("When it happened. Default: now"),
  runId: name.nullish().describe("The run it belongs to. Default: the open run"),
  source: z.string().min(1).max(32).nullish().describe("Who saw it. `transcript` is secondary to every other source"),
};

const call = {
  ...common,
  callId: name,
  parentCallId: name.nullish(),
  args: z.unknown().optional(),
  argsDropped: count.nullish(),
  bodies: z.enum(["stored", "withheld"]).nullish(),
  kind: toolKind.nullish().describe("What the tool does. Default: a guess from its name"),
  command: z.string().nullish().describe("The script that a shell was given"),
  commandDropped: count.nullish(),
  cwd: z.string().nullish().describe("The folder that the call started in. Default: the run's"),
  cwdDropped: count.nullish(),
  paths: z.array(z.string()).nullish().describe("The files that an edit changes"),
  pathsDropped: count.nullish(),
};

/** What a producer may append. */
export const inputEvent = z.discriminatedUnion("type", [
  z.object({
    type: contentType,
    ...common,
    content: z.string(),
    contentDropped: count.nullish(),
    endsWait: z.boolean().nullish().describe("It shows that the wait is over, as a command does"),
    droppedEvents: count.nullish().describe("On `system`: this many of the run's events were never sent"),
    paused: z.boolean().nullish().describe("On `system`: the agent has stopped for now, and its run goes on"),
  }),
  z.object({
    type: z.literal("run_start"),
    ...common,
    objective: z.string().nullish(),
    objectiveDropped: count.nullish(),
    labels: labels.nullish(),
    cwd: z.string().nullish().describe("The folder that the run works in, as an absolute path"),
    cwdDropped: count.nullish(),
    interactive: z.boolean().nullish().describe("A person typed this prompt in the agent's own interface"),
    stallAfterSeconds: z
      .number()
      .positive()
      .max(30 * 86_400)
      .nullish(),
    callsVisible: z.boolean().nullish().describe("False if this producer cannot see the run's calls"),
    checks: checks.nullish(),
    verifyHashes: z
      .object({ met: sha256, broken: sha256, unobserved: sha256 })
      .nullish()
      .describe("With `checks.verify`: the hash of the token that a `verify_result` needs, for each result"),
    controls: z.array(controlAction).max(3).nullish().describe("What this producer will act on, if it is asked"),
  }),
  z.object({
    type: z.literal("run_end"),
    ...common,
    status: runStatus,
    inferred: z.boolean().nullish().describe("True for a guess, which an observed ending supersedes"),
    detail: z.string().nullish(),
    detailDropped: count.nullish(),
    links: links.nullish(),
    usage: usage.nullish(),
    changes: statedChanges.nullish().describe("What the run changed"),
  }),
  z.object({
    type: z.literal("engine_error"),
    ...common,
    message: z.string(),
    messageDropped: count.nullish(),
    class: errorClass.nullish(),
    resetsAt: instant.nullish(),
  }),
  z.object({
    type: z.literal("waiting"),
    ...common,
    reason: waitReason,
    detail: z.string().nullish(),
    detailDropped: count.nullish(),
    until: instant.nullish(),
  }),
  z.object({ type: z.literal("tool_start"), ...call, tool: name }),
  z.object({
    type: z.literal("tool_call"),
    ...call,
    tool: name.nullish(),
    result: z.unknown().optional(),
    resultDropped: count.nullish(),
    ok: z.boolean().nullish().describe("Null or absent when the producer saw no verdict"),
    denied: z.boolean().nullish().describe("It was refused permission, and never ran"),
    startedAt: instant.nullish(),
    endedAt: instant.nullish(),
    durationMs: z.number().nonnegative().nullish().describe("Overrides the two times. Null says it was not measured"),
  }),
  z.object({
    type: z.literal("usage"),
    ...common,
    models: usageByModel.describe("The run's totals so far, by model"),
    costSource: costSource.nullish().describe("Of the costs that it gives. Default: reported"),
    priceSource: priceSource.nullish().describe("Whose prices an estimate is at"),
  }),
  z.object({
    type: z.literal("control_result"),
    ...common,
    controlId: name,
    state: controlResult,
    detail: z.string().nullish(),
    detailDropped: count.nullish(),
  }),
  z.object({
    type: z.literal("verify_result"),
    ...common,
    result: checkResult.shape.result,
    token: name.describe("The secret whose hash the run's start gave for this result"),
    detail: z.string(),
    detailDropped: count.nullish(),
    callId: name.nullish().describe("The call in which the command ran"),
  }),
  z.object({ type: z.literal("heartbeat"), ...common, engine: engineMood.nullish() }),
]);

/** An event as a producer writes it. */
export type InputEvent = z.input<typeof inputEvent>;
/** The same, checked, with its times in epoch milliseconds. */
export type ParsedEvent = z.output<typeof inputEvent>;

export const rejection = z.object({ index: z.int(), code: z.string(), message: z.string() });
export const appendReply = z.object({
  accepted: z.int(),
  duplicates: z.int(),
  rejected: z.array(rejection),
  lastSeq: z.int(),
});
export type Rejection = z.infer<typeof rejection>;
export type AppendReply = z.infer<typeof appendReply>;
