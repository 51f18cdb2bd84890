import { createClient, type Session } from "../../lib/client/client.ts";
import type { Inbox } from "../../lib/contract/controls.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import { CHECK_NAMES } from "../../lib/view/checks.ts";
import { findConnection } from "../connection.ts";
import type { RecordOptions } from "../session/options.ts";

export type Request = Inbox["controls"][number];
export type Result = Pick<Extract<InputEvent, { type: "control_result" }>, "state" | "detail">;

export const TAKEN: Result = { state: "taken" };
export const RUN_ENDED: Result = { state: "too_late", detail: "The run had ended" };
export const ALREADY_ANSWERED: Result = { state: "too_late", detail: "The prompt had been answered" };
export const NEEDS_KEYBOARD: Result = { state: "refused", detail: "This prompt can be answered only at the keyboard" };

/** One try. It throws if the service does not answer in time. */
export const readInbox = async (
  session: Session,
  runId: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<Inbox> =>
  createClient(findConnection()).controls.inbox({ ...session, runId }, { retry: { attempts: 1 }, timeoutMs, signal });

/** Two routes can act on one request, and the first to report stands. */
export const resultOf = ({ id }: Request, runId: string, result: Result): InputEvent => ({
  type: "control_result",
  id: `result:${id}`,
  runId,
  controlId: id,
  ...result,
});

/** Why the run is to be stopped, if it is. What this machine did not opt in to stops nothing, whatever the service says. */
export function stopIn(
  { controls, checks }: Pick<Inbox, "controls" | "checks">,
  options: RecordOptions,
): { why: string; request?: Request } | undefined {
  const request = options.allowControl ? controls.find(({ action }) => action === "stop") : undefined;
  if (request) return { request, why: `Stopped on request${request.reason ? `: ${request.reason}` : ""}` };
  const broken = options.stopOnBreak ? checks.find(({ result }) => result === "broken") : undefined;
  return broken && { why: `Stopped at a broken check. ${CHECK_NAMES[broken.check]}: ${broken.detail}` };
}
