import { randomUUID } from "node:crypto";
import { MAX_BODY_CHARS } from "../../lib/contract/limits.ts";
import { lastChars } from "../../lib/contract/text.ts";
import { scrubber } from "../../lib/scrub/scrub.ts";
import { printed } from "../../lib/view/text.ts";
import { type Exit, runChild } from "../system/child.ts";
import { quietly } from "../system/files.ts";
import { readProcesses, START_SLACK_MS } from "../system/processes.ts";
import { Family, type Mark } from "../system/signals.ts";
import type { LineOutcome } from "./judge.ts";

/** Far more than is kept, so that a secret which the last cut would split is scrubbed whole first. */
const HELD_CHARS = 8 * MAX_BODY_CHARS;
/** Node's timers fire at once past this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface LineOptions {
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  /** Stops the line. Its reason is a sentence. */
  signal: AbortSignal;
  secrets: readonly string[];
}

export interface LineRun {
  outcome: LineOutcome;
  /** The end of both outputs, scrubbed, and how many characters came before it. */
  output: string;
  dropped: number;
  /** The signal by which someone stopped runfeed meanwhile. */
  interruptedBy?: NodeJS.Signals;
}

/** Ends a process group, and the processes that have left it and still carry its mark. */
async function endAll(pid: number, since: number, mark: Mark): Promise<void> {
  const family = new Family(readProcesses().tree(pid), since, mark);
  quietly(() => process.kill(-pid, "SIGTERM"));
  await family.terminate();
  // Windows has no process groups.
  quietly(() => process.kill(process.platform === "win32" ? pid : -pid, "SIGKILL"));
}

/** Runs a line in the shell, with its output on standard error. Once it is stopped, nothing that it started is left. */
export async function runLine(line: string, { env, timeoutMs, signal, secrets }: LineOptions): Promise<LineRun> {
  const mark: Mark = ["RUNFEED_VERIFY", randomUUID()];
  const since = Date.now() - START_SLACK_MS;
  let pid: number | undefined;
  let hasExited = false;
  let stopped: LineOutcome | undefined;
  let stopping: Promise<void> | undefined;
  let interruptedBy: NodeJS.Signals | undefined;
  const stop = (outcome: LineOutcome): void => {
    // After its exit, only a daemon that it left can be holding the output open.
    if (!hasExited) stopped ??= outcome;
    if (pid) stopping ??= endAll(pid, since, mark);
  };
  const timer = setTimeout(() => stop({ type: "timedOut", afterMs: timeoutMs }), Math.min(timeoutMs, LONGEST_TIMER_MS));
  const onAbort = (): void => stop({ type: "stopped", why: String(signal.reason) });
  signal.addEventListener("abort", onAbort);

  let held = "";
  let dropped = 0;
  const keep = (text: string): void => {
    const whole = held + text;
    held = whole.length > 2 * HELD_CHARS ? lastChars(whole, HELD_CHARS) : whole;
    dropped += whole.length - held.length;
  };
  const listener = {
    started: (started: number) => (pid = started),
    exited: () => (hasExited = true),
    stdout: keep,
    stderr: keep,
  };
  const onSignal = (name: NodeJS.Signals): void => {
    interruptedBy ??= name;
    stop({ type: "stopped", why: `Stopped by ${name}` });
  };
  const outcome = await runChild([line], listener, { ...env, [mark[0]]: mark[1] }, { onSignal }).then(
    ({ code, signal: killedBy }: Exit): LineOutcome => stopped ?? { type: "exited", code, signal: killedBy },
    ({ message }: Error): LineOutcome => ({ type: "notRun", why: message }),
  );
  clearTimeout(timer);
  signal.removeEventListener("abort", onAbort);
  await stopping;

  const clean = scrubber(secrets)(printed(held));
  const output = lastChars(clean, MAX_BODY_CHARS);
  return { outcome, output, dropped: dropped + clean.length - output.length, interruptedBy };
}
