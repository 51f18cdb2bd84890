import { Problem } from "../../contract/problem.ts";

/** The name of the error that the embedded DynamoDB gives when its disk fails. */
export const DISK_FAULT = "DiskFault";

export const BUSY = "Storage is busy or out of reach. Send the request again.";

/** DynamoDB was unreachable, or refused the call for now. The call may or may not have taken effect. */
export class StoreUnavailable extends Error {
  override readonly name = "StoreUnavailable";

  constructor(override readonly cause: Error) {
    super(`DynamoDB: ${cause.name}: ${cause.message}`);
  }

  /** What a caller may be told. */
  get detail(): string {
    return this.cause.name === DISK_FAULT ? this.cause.message : BUSY;
  }
}

export const contended = (): Problem =>
  new Problem(503, "contended", "Too many writers are racing here. Send the request again.");

export const isErasure = (error: Error): boolean => error instanceof Problem && error.code === "session_erased";

export const sessionExpired = (): Problem =>
  new Problem(
    410,
    "session_erased",
    "This was erased when its retention period ran out. The session still takes new events.",
    { expired: true },
  );

export const sessionErased = (): Problem =>
  new Problem(410, "session_erased", "This session was erased for good. Use another session id.");
