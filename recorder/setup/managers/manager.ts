import { spawnSync } from "node:child_process";
import type { Job, JobName } from "../installation.ts";

const TOOL_TIMEOUT_MS = 120_000;

/** What keeps jobs running. */
export interface Manager {
  name: string;
  /** How it runs a job, to end a sentence. */
  how: string;
  isAvailable(): boolean;
  /** The file that describes a job to it. */
  file?: { path(name: JobName): string; text(job: Job): string };
  /** Starts a job that is not running, once its file is written. */
  start(job: Job): void;
  /** Stops a job and keeps it from starting again, while its file is still there. */
  stop(name: JobName): void | Promise<void>;
  /** Called once a job's file has been deleted. */
  forget?(): void;
}

/** Returns the tool's output, and throws with what it said if it fails. */
export function runTool(tool: string, ...args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(tool, args, { encoding: "utf8", timeout: TOOL_TIMEOUT_MS });
  if (status === 0) return stdout;
  throw new Error(`\`${[tool, ...args].join(" ")}\` failed: ${error?.message ?? (stderr.trim() || `exit ${status}`)}`);
}
