import { spawn } from "node:child_process";
import { lockFile, takeLock } from "../../lib/client/sender-lock.ts";
import { findConnection } from "../../recorder/connection.ts";
import { currentKey, spoolFolder } from "../record/spool.ts";

/** Leaves the spool to a process that nobody waits for. One that is running will see what was spooled before this call. */
export function sendInBackground(): void {
  const lock = currentKey() && takeLock(lockFile(spoolFolder(), "flush", findConnection()));
  if (!lock) return;
  const flush = [...process.execArgv, process.argv[1] ?? "", "flush", "--background"];
  const child = spawn(process.execPath, flush, { detached: true, stdio: "ignore", windowsHide: true });
  child.on("error", () => {}).unref();
  if (child.pid) lock.passTo(child.pid);
  else lock.release();
}
