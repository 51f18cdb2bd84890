import type { CheckResult } from "../../contract/checks.ts";
import type { Control, ControlRequest } from "../../contract/controls.ts";
import type { EngineMood } from "../../contract/terms.ts";
import type { ModelUsage } from "../lifecycle/spend.ts";
import type { Body, Heartbeat, Stored } from "./state.ts";

/** A result as its producer reported it. The receipt is this, completed from the call's start. */
export type ResultBody = Omit<
  Body<Stored<"tool_call">>,
  "tool" | "settled" | "startedAt" | "endedAt" | "durationMs"
> & { tool?: string; startedAt?: number; endedAt?: number; durationMs?: number | null };

export interface UsageBody {
  type: "usage";
  models: ModelUsage[];
  source?: string;
}

export interface RequestBody extends Omit<ControlRequest, "runId"> {
  type: "control_request";
  keyId: string;
  source?: undefined;
}

export interface ResultReport {
  type: "control_result";
  controlId: string;
  state: Exclude<Control["state"], "sent">;
  detail?: string;
  id?: string;
  source?: string;
}

export interface VerifyReport extends Pick<CheckResult, "result" | "detail"> {
  type: "verify_result";
  tokenHash: string;
  callId?: string;
  source?: string;
}

export type InputBody =
  | Body<Stored<"brain" | "run_start" | "run_end" | "engine_error" | "waiting" | "tool_start">>
  | ResultBody
  | UsageBody
  | RequestBody
  | ResultReport
  | VerifyReport
  | { type: "heartbeat"; engine?: EngineMood; source?: string }
  /** The service's periodic check for stalls, losses and time limits. */
  | { type: "deadline"; heartbeat?: Heartbeat; source?: undefined };

/** An event that is ready to store: scrubbed, capped, and with no time in the future. */
export interface Input<B extends InputBody = InputBody> {
  body: B;
  /** What makes a second delivery a duplicate. */
  identity?: readonly unknown[];
  runId?: string;
  /** Only when the producer stated it. */
  at?: number;
}

export type Disposition = "accepted" | "duplicate";

export type StartInput = Input<Body<Stored<"tool_start">>>;
export type CallInput = StartInput | Input<ResultBody>;

/** What a step knows of the rest of its batch. */
export interface BatchIndex {
  /** The call ids that a transcript reports in the batch. */
  reportedIds: ReadonlySet<string>;
  /** The start of a result's call, if it is in the batch. */
  startOf(result: Input<ResultBody>): StartInput | undefined;
}

export function indexBatch(inputs: readonly Input[]): BatchIndex {
  const calls = inputs.filter(
    (input): input is CallInput => input.body.type === "tool_start" || input.body.type === "tool_call",
  );
  const callKey = ({ runId, body }: CallInput): string => JSON.stringify([runId, body.callId]);
  const starts = calls.filter((call): call is StartInput => call.body.type === "tool_start");
  const firstStarts = new Map(starts.reverse().map((start) => [callKey(start), start]));
  return {
    reportedIds: new Set(calls.filter(({ body }) => body.source === "transcript").map(({ body }) => body.callId)),
    startOf: (result) => firstStarts.get(callKey(result)),
  };
}
