import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isRunning, processInfo } from "../../lib/capture/processes.ts";
import { namesIn } from "../../lib/capture/sessions/json-lines.ts";
import { homePath } from "../../recorder/home.ts";

const pidFile = (pid: number): string => homePath("watch", "running", String(pid));
const notedPids = (): number[] => namesIn(homePath("watch", "running")).map(Number).filter(Boolean);
const isWatching = (pid: number): boolean => isRunning({ pid, birth: readFileSync(pidFile(pid), "utf8") });

/** A `runfeed watch` that runs for this home, if one does. */
export const watchingPid = (): number | undefined => notedPids().find(isWatching);

/** Notes this process for `watchingPid`. Several may watch at once, since what they send is stored once. */
export function announceWatching(): void {
  mkdirSync(homePath("watch", "running"), { recursive: true, mode: 0o700 });
  for (const pid of notedPids()) if (!isWatching(pid)) rmSync(pidFile(pid), { force: true });
  writeFileSync(pidFile(process.pid), processInfo(process.pid)?.birth ?? "");
}
