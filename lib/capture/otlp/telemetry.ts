import type { Tokens } from "../../contract/usage.ts";
import { text } from "../json.ts";
import type { CallDetails } from "../tools.ts";
import type { LogRecord } from "./logs.ts";
import type { Span, Trace } from "./spans.ts";

export interface CallFact {
  kind: "call";
  /** Undefined if the agent gives none. */
  callId: string | undefined;
  tool: string | undefined;
  args?: unknown;
  details?: CallDetails;
  /** Absent while the call is open. A null `ok` is no verdict. */
  end?: { ok: boolean | null; denied?: boolean; result?: unknown; durationMs?: number };
  /** It only runs other calls, and is one itself if it ran none. */
  isWrapper?: boolean;
  /** The agent's logs say more of this call, so this counts only where they are not sent. */
  isFallback?: boolean;
}

export type StepState = "working" | "answered" | "failed" | "unknown";

/** One thing that an agent's telemetry says of a turn. */
export type Fact =
  /** `isEndless` if nothing that the agent is set to export will mark the turn's end. */
  | { kind: "prompt"; text?: string; interactive?: boolean; isEndless?: boolean }
  | CallFact
  | { kind: "usage"; model: string | undefined; tokens: Tokens; costUsd?: number }
  /** Where the main agent has got to. The last of these says how the turn ended. */
  | { kind: "step"; state: StepState; error?: string }
  /** `inferred` if the turn may yet go on. */
  | { kind: "over"; inferred?: boolean; error?: string }
  /** Another conversation is a subagent's, launched by this one. */
  | { kind: "subagent"; conversation: string };

/** The facts in one log record or span. */
export interface Observation {
  conversation: string | undefined;
  /** Undefined for the turn that was under way at the time. */
  turn?: string;
  at: number | undefined;
  facts: Fact[];
  /**
   * For an agent whose records can come before the one that says whose they are. `gives` is a name under which this
   * record's conversation is kept, and `needs` is the name that this record's facts wait for, having no conversation.
   */
  gives?: string;
  needs?: string;
  /** Subagents work in their launcher's turn, so a conversation that is in another's turn with no prompt is one. */
  sharesTurn?: boolean;
}

/** How to read one agent's OpenTelemetry, which follows no convention closely enough to be read as generic spans. */
export interface AgentTelemetry {
  /** What turns it on: a settings file beside the folder of its sessions, or else a variable. */
  setUp: { file: string; variable?: string };
  /** Undefined for a record that is not this agent's. */
  log(record: LogRecord): Observation | undefined;
  /** Undefined for a trace that is not this agent's. */
  trace(trace: Trace): Observation[] | undefined;
}

/** Agents send numbers and booleans as either themselves or text. */
export function count(value: unknown): number | undefined {
  const number = typeof value === "number" ? value : Number(text(value));
  // A memo holds DynamoDB numbers, whose range is narrower than a double's.
  return number >= 0 && number <= Number.MAX_SAFE_INTEGER ? Number(number.toFixed(9)) : undefined;
}

export const flag = (value: unknown): boolean | null =>
  /^(true|false)$/.test(String(value)) ? String(value) === "true" : null;

/** What an agent sends in place of text that it was told not to export is no text. */
export const unredacted = (value: unknown): string | undefined =>
  /^.REDACTED.$/.test(String(value)) ? undefined : text(value);

export const durationOf = ({ startedAt, endedAt }: Span): number | undefined =>
  count((endedAt ?? Number.NaN) - (startedAt ?? Number.NaN));
