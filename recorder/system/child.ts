import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { isatty } from "node:tty";
import spawn from "cross-spawn";
import type { Env } from "../../lib/capture/sessions/store.ts";

const STOP_SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
const OTHER_SIGNALS: NodeJS.Signals[] = process.platform === "win32" ? [] : ["SIGUSR1", "SIGUSR2"];
/** A daemon that the command started can hold its pipes for ever. This much silence after the exit ends the wait. */
const LINGER_MS = 2_000;

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Someone asked the command to stop. */
  interrupted: boolean;
}

export interface ChildListener {
  started(pid: number): void;
  /** Its output can go on after this. */
  exited(): void;
  stdout(text: string): void;
  stderr(text: string): void;
}

/**
 * Node gives a child sockets, on which Linux refuses `> /dev/stderr`, so there it gets named pipes. Other systems keep
 * the sockets: macOS is reported never to signal that a named pipe's last writer has closed it.
 */
function openPipes(): { read: number; write: number }[] | undefined {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), "runfeed-"));
    const paths = [join(folder, "out"), join(folder, "err")];
    execFileSync("mkfifo", paths, { stdio: "ignore" });
    return paths.map((path) => ({
      read: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK),
      write: openSync(path, constants.O_WRONLY),
    }));
  } catch {
    return undefined;
  } finally {
    if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

function relay(from: Readable, to: Writable, listen: (text: string) => void): Promise<void> {
  const decoder = new TextDecoder();
  from.pipe(to, { end: false });
  from.on("data", (chunk: Buffer) => listen(decoder.decode(chunk, { stream: true })));
  from.on("error", () => {});
  // When our reader goes away, so does the command's, as in a plain pipeline.
  to.on("error", () => from.destroy());
  return new Promise((resolve) => from.once("close", resolve));
}

/** Runs a shell line of runfeed's own: in its own process group, with no input, and with all output on standard error. */
export interface Apart {
  /** Told of each signal that asks runfeed to stop. None is passed on. */
  onSignal(signal: NodeJS.Signals): void;
}

/** Runs a command as if nothing stood between it and our caller, and resolves once its output has been read. */
export async function runChild(
  [command = "", ...args]: string[],
  listener: ChildListener,
  env: Env,
  apart?: Apart,
): Promise<Exit> {
  const pipes = process.platform === "linux" ? openPipes() : undefined;
  const child = spawn(command, args, {
    env,
    shell: apart !== undefined,
    detached: apart !== undefined && process.platform !== "win32",
    stdio: [apart ? "ignore" : "inherit", pipes?.[0]?.write ?? "pipe", pipes?.[1]?.write ?? "pipe"],
  });
  if (child.pid) listener.started(child.pid);
  for (const { write } of pipes ?? []) closeSync(write);
  const sources = pipes?.map(({ read }) => new Socket({ fd: read, writable: false })) ?? [child.stdout, child.stderr];
  const [stdout, stderr] = sources as [Readable, Readable];
  const relayed = Promise.all([
    relay(stdout, apart ? process.stderr : process.stdout, listener.stdout),
    relay(stderr, process.stderr, listener.stderr),
  ]);
  const stopReading = (): void => {
    stdout.destroy();
    stderr.destroy();
  };

  let interrupted = false;
  const forward = (signal: NodeJS.Signals): void => {
    const stops = STOP_SIGNALS.includes(signal);
    if (stops) apart?.onSignal(signal);
    if (child.exitCode !== null || child.signalCode !== null) {
      if (stops) stopReading();
      return;
    }
    interrupted ||= stops;
    // A terminal sends these to the command as well, and an agent takes a second one as "quit now".
    const fromKeyboard = (signal === "SIGINT" || signal === "SIGQUIT") && [0, 1, 2].some((fd) => isatty(fd));
    if (!fromKeyboard && !apart) child.kill(signal);
  };
  const signals = [...STOP_SIGNALS, ...OTHER_SIGNALS];
  for (const signal of signals) process.on(signal, forward);

  let linger: NodeJS.Timeout | undefined;
  try {
    const [code, signal] = (await once(child, "exit")) as [number | null, string | null];
    listener.exited();
    const isHeldUp = (): boolean => [stdout, stderr].some((source) => !source.destroyed && source.isPaused());
    let heard = false;
    const check = (): void => {
      if (!heard && !isHeldUp()) stopReading();
      heard = false;
    };
    // setImmediate lets output that came while we were busy be read first.
    linger = setInterval(() => setImmediate(check), LINGER_MS);
    for (const source of [stdout, stderr]) source.on("data", () => (heard = true));
    await relayed;
    return { code, signal, interrupted };
  } finally {
    clearInterval(linger);
    stopReading();
    for (const signal of signals) process.off(signal, forward);
  }
}

/** Ends this process the way the command ended, once its own output is out. */
export async function exitAs({ code, signal }: Exit): Promise<void> {
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write("", resolve));
  if (signal) {
    // Adding and removing a listener restores the default action for the signals that Node ignores or claims.
    const nothing = (): void => {};
    if (signal !== "SIGKILL") process.on(signal, nothing).off(signal, nothing);
    process.kill(process.pid, signal);
  }
  process.exit(code ?? 1);
}

/** Starts this copy of runfeed again, as a process that outlives this one. Returns its pid. */
export function startDetached(args: string[]): number | undefined {
  const self = [...process.execArgv, process.argv[1] ?? ""];
  const child = spawn(process.execPath, [...self, ...args], { detached: true, stdio: "ignore", windowsHide: true });
  child.on("error", () => {}).unref();
  return child.pid;
}

const VERSION_TIMEOUT_MS = 40_000;

/** What `program --version` says. Undefined if it is not on the PATH, and null if it gives no version. */
export async function versionOf(program: string): Promise<string | null | undefined> {
  const child = spawn(program, ["--version"], {
    signal: AbortSignal.timeout(VERSION_TIMEOUT_MS),
    killSignal: "SIGKILL",
  });
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (printed += chunk));
  child.stdin?.on("error", () => {}).end();
  try {
    const [code] = await once(child, "close");
    return (code === 0 && /\d+\.\d+\.\d+/.exec(printed)?.[0]) || null;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? undefined : null;
  }
}
