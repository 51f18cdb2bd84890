import { homedir } from "node:os";
import { join } from "node:path";

/** A path in the user's runfeed folder, which holds the local service's data and address, and the spool. */
export function homePath(...parts: string[]): string {
  return join(process.env.RUNFEED_HOME || join(homedir(), ".runfeed"), ...parts);
}
