import type { ChangedFile } from "../contract/changes.ts";
import type { InputEvent } from "../contract/events.ts";
import type { RunStatus } from "../contract/terms.ts";
import type { Tokens } from "../contract/usage.ts";
import type { Json } from "./json.ts";
import type { Meter } from "./spend/meter.ts";

export type AgentEvent = InputEvent & {
  /** On a `run_start`: the id that the run has in a copy of the recording that stops within its header. */
  headerRunId?: string;
  /** The folder that the session or a subagent had moved to, if that is not where the run began. */
  folder?: string;
  /** On an edit's `tool_call`: what the agent recorded of each file. Make it with `localFiles`. */
  files?: ChangedFile[];
};

export type ToolEvent = Extract<AgentEvent, { type: "tool_start" | "tool_call" }>;

export const isToolEvent = (event: AgentEvent): event is ToolEvent =>
  event.type === "tool_start" || event.type === "tool_call";

/** How a run ended. `inferred` marks a guess, which an observed ending supersedes. */
export interface RunEnding {
  status: RunStatus;
  detail?: string;
  usage?: Record<string, number>;
  inferred?: boolean;
}

export const CUT_OFF: RunEnding = { status: "lost", detail: "The recording stops before the run ends", inferred: true };
export const INTERRUPTED: RunEnding = { status: "cancelled", detail: "Interrupted" };

/** Reads a recording, one record at a time. Each event belongs to the last `run_start`, which names the run. */
export interface Adapter {
  read(record: Json): AgentEvent[];
  end(): AgentEvent[];
}

/** Reads what one invocation of an agent prints. Its caller starts and ends the run. */
export interface StreamAdapter {
  read(record: Json): AgentEvent[];
  /** An error that was held back in case the next record explains it. Call it when the stream ends or goes quiet. */
  release(): AgentEvent[];
  /** How the last turn ended. Undefined in the middle of one. */
  ending(): RunEnding | undefined;
}

export interface RecordFormat {
  /** As `runfeed import --format` takes it. */
  name: string;
  /** Whether `record` can only have come from this agent. */
  recognises(record: Json): boolean;
  /** The type of a record that is neither read nor known to be of no use. */
  unknownType(record: Json): string | undefined;
}

export interface StreamFormat extends RecordFormat {
  /** The default instance. */
  agent: string;
  sessionOf(record: Json): string | undefined;
  /** Where a run's `usage` is its session's running total, and so includes earlier invocations: that total. */
  runningTotal?(usage: Record<string, unknown>): Tokens;
  /** Only an invocation's last record names its session. */
  namesSessionLast?: boolean;
  /** Whether `record` is the first that a new process prints, given the session so far. */
  begins(record: Json, sessionId: string | undefined): boolean;
  /** `totals` outlasts one invocation, for an agent that counts a session's tokens from its start. */
  create(meter: Meter, totals: Map<unknown, Tokens>): StreamAdapter;
}
