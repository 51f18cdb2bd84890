import { environmentSecrets } from "../../lib/client/capture.ts";
import { ApiError } from "../../lib/client/errors.ts";
import { findConnection } from "../../recorder/connection.ts";
import { homePath } from "../../recorder/home.ts";

export const spoolFolder = (): string => homePath("spool");

/** Undefined while there is no service to find, which does not stop a recording. */
export function currentKey(): string | undefined {
  try {
    return findConnection().key;
  } catch {
    return undefined;
  }
}

/** Why events are still in the spool, and what to do where trying again would not help. */
export function whyUnsent(error: Error): string {
  if (!(error instanceof ApiError && error.code === "wrong_instance")) return error.message;
  return `${error.message} Record with that --instance. To send these, run \`runfeed flush --all\` with a key that is not pinned.`;
}

export const knownSecrets = (): string[] => [...environmentSecrets(), currentKey() ?? ""];
