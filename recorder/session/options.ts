import type { Checks, ControlAction } from "../../lib/contract/checks.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { Labels } from "../../lib/contract/terms.ts";
import type { ByResult } from "../../lib/contract/verify.ts";

/** What the user asked of a recording. It outranks what the agent's own records say. */
export interface RecordOptions {
  instance?: string;
  session?: string;
  objective?: string;
  labels?: Labels;
  checks?: Checks;
  /** They go with `checks.verify`. */
  verifyHashes?: ByResult;
  /** runfeed typed the prompt, so no person did, whatever the agent says. */
  isInstructed?: boolean;
  allowControl?: boolean;
  stopOnBreak?: boolean;
  strict?: boolean;
}

export const canStop = ({ allowControl, stopOnBreak }: RecordOptions): boolean => Boolean(allowControl || stopOnBreak);

/** Puts the options on a `run_start`. `actions` are the controls that the route can act on. */
export function withOptions(event: InputEvent, options: RecordOptions, actions: ControlAction[]): InputEvent {
  if (event.type !== "run_start") return event;
  return {
    ...event,
    objective: options.objective ?? event.objective,
    labels: { ...event.labels, ...options.labels },
    ...(options.isInstructed && { interactive: undefined }),
    checks: options.checks,
    verifyHashes: options.verifyHashes,
    controls: options.allowControl ? actions : undefined,
  };
}
