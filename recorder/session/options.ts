import type { Checks, ControlAction } from "../../lib/contract/checks.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { Labels } from "../../lib/contract/terms.ts";

/** What the user asked of a recording. It outranks what the agent's own records say. */
export interface RecordOptions {
  instance?: string;
  session?: string;
  objective?: string;
  labels?: Labels;
  checks?: Checks;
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
    checks: options.checks,
    controls: options.allowControl ? actions : undefined,
  };
}
