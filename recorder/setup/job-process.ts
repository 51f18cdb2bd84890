import { spawn } from "node:child_process";
import { appendFileSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { scrub } from "../../lib/scrub/scrub.ts";
import { readLocalConnection, readSavedConnection } from "../connection.ts";
import { homePath } from "../home.ts";
import { quietly, readStamped, writeStamped } from "../system/files.ts";
import { identify, type ProcessId, readProcesses } from "../system/processes.ts";
import { signalAll, waitFor } from "../system/signals.ts";
import { fingerprintOf, type Job, type JobName, readInstallation } from "./installation.ts";

/** A log and the one before it are each at most this long. */
export const MAX_LOG_BYTES = 1_000_000;
const MAX_WRITE_CHARS = 10_000;
const UPGRADE_CHECK_MS = 2_000;
/** `serve` finishes its requests and closes its database before it exits. */
const EXIT_MS = 20_000;

export const logPath = (name: JobName): string => homePath("logs", `${name}.log`);
const pidPath = (name: JobName): string => homePath("jobs", name);

/** `serve` prints its key for the user, and a log is what gets pasted into a bug report. */
export function appendToLog(name: JobName, text: string): void {
  const path = logPath(name);
  const entry = `${new Date().toISOString()} ${scrub(text, [readLocalConnection()?.key ?? ""]).slice(0, MAX_WRITE_CHARS)}`;
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size + Buffer.byteLength(entry) > MAX_LOG_BYTES) renameSync(path, `${path}.1`);
  appendFileSync(path, entry, { mode: 0o600 });
}

export const lastLogLine = (name: JobName): string | undefined =>
  quietly(() =>
    readFileSync(logPath(name), "utf8")
      .trim()
      .split("\n")
      .at(-1)
      ?.replace(/^\S+Z (runfeed: )?/, ""),
  );

/** The job's newest process, which may have exited. */
export const jobProcess = (name: JobName): (ProcessId & { fingerprint?: string }) | undefined =>
  readStamped(pidPath(name));

export function isJobRunning(name: JobName): boolean {
  const noted = jobProcess(name);
  return noted !== undefined && readProcesses().isRunning(noted);
}

export async function endProcess(id: ProcessId): Promise<void> {
  const isGone = (): boolean => !readProcesses().isRunning(id);
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (isGone()) return;
    signalAll([id], signal);
    await waitFor(isGone, EXIT_MS);
  }
}

export async function endJobProcess(name: JobName): Promise<void> {
  // One that is being upgraded starts its successor as it exits.
  for (let noted = jobProcess(name); noted; noted = jobProcess(name)) {
    await endProcess(noted);
    if (jobProcess(name)?.pid === noted.pid) rmSync(pidPath(name), { force: true });
  }
}

export function startDetachedJob({ name, command: [program = "", ...args], env }: Job): void {
  const child = spawn(program, args, { env, cwd: "/", detached: true, stdio: "ignore" });
  child.on("error", () => {}).unref();
  // The child notes itself too, but not if it fails first.
  if (child.pid && jobProcess(name)?.pid !== child.pid) writeStamped(pidPath(name), identify(child.pid));
}

/** Calls back once `script` has been replaced, and has then stayed the same for a while. */
function onUpgrade(script: string, upgraded: () => void): void {
  const stamp = (): string | undefined => quietly(() => `${statSync(script).ino} ${statSync(script).ctimeMs}`);
  const first = stamp();
  let previous = first;
  const timer = setInterval(() => {
    const current = stamp();
    if (current && current !== first && current === previous) {
      clearInterval(timer);
      upgraded();
    }
    previous = current;
  }, UPGRADE_CHECK_MS).unref();
}

/**
 * Makes this process the job: its output goes to a bounded log, and it exits when runfeed is upgraded, since the old
 * release's code is loaded on demand from files that are gone.
 */
export function becomeJob(name: JobName): void {
  const installation = readInstallation();
  // A service manager can have these in its own environment. What setup saved decides where a job sends.
  delete process.env.RUNFEED_URL;
  delete process.env.RUNFEED_KEY;
  Object.assign(process.env, installation?.settings);

  // A full disk must not stop the job.
  const log = (text: unknown): boolean => quietly(() => appendToLog(name, String(text))) ?? true;
  process.stdout.write = process.stderr.write = log;
  process.on("uncaughtExceptionMonitor", (error) => log(`${error.stack ?? error}\n`));
  const fingerprint = installation && fingerprintOf(name, installation, readSavedConnection());
  quietly(() => writeStamped(pidPath(name), { ...identify(process.pid), fingerprint }));

  // With no manager to start it again, it starts its own successor.
  const successor = installation?.manager === "detached" && installation.jobs.find((job) => job.name === name);
  onUpgrade(process.argv[1] ?? "", () => {
    log("runfeed was upgraded. Starting again.\n");
    if (successor) process.on("exit", () => startDetachedJob(successor));
    process.kill(process.pid, "SIGTERM");
  });
}
