import { rmSync } from "node:fs";
import { namesIn } from "../../../lib/capture/sessions/json-lines.ts";
import { homePath } from "../../home.ts";
import { readStamped, writeStamped } from "../../system/files.ts";
import { identify, type ProcessId, readProcesses } from "../../system/processes.ts";

const pidFile = (pid: number): string => homePath("watch", "running", String(pid));
const notedPids = (): number[] => namesIn(homePath("watch", "running")).map(Number).filter(Boolean);

function isWatching(pid: number): boolean {
  const noted = readStamped<ProcessId>(pidFile(pid));
  return noted !== undefined && readProcesses().isRunning(noted);
}

/** A `runfeed watch` that runs for this home, if one does. */
export const watchingPid = (): number | undefined => notedPids().find(isWatching);

/** Notes this process for `watchingPid`. Several may watch at once, since what they send is stored once. */
export function announceWatching(): void {
  for (const pid of notedPids()) if (!isWatching(pid)) rmSync(pidFile(pid), { force: true });
  writeStamped(pidFile(process.pid), identify(process.pid));
}
