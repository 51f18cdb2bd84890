import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { quietly } from "./files.ts";

/** Linux reports a process's start time in ticks of this length, whatever its kernel's own rate. */
const MS_PER_TICK = 10;
const TOOL_TIMEOUT_MS = 5_000;
const TOOL_OUTPUT_BYTES = 64 * 1024 * 1024;
const PS_LINE = /^\s*(\d+)\s+(\d+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+)\s+(.*)$/;
/** A program's path with more spaces than this is not put together again. */
const MAX_PATH_SPACES = 4;

export interface ProcessInfo {
  pid: number;
  parent: number;
  startedAt: number;
  /** With the pid, tells it from a later process that is given the same pid. */
  birth: string;
}

/** What an operating system tells of its processes. Zombies are left out. */
interface ProcessSource {
  /** Whether a read has failed, so that a process which was not found may still exist. */
  hasFailed(): boolean;
  all(): ProcessInfo[];
  get(pid: number): ProcessInfo | undefined;
  isZombie(pid: number): boolean;
  childrenOf(pid: number): ProcessInfo[];
  argumentsOf(pid: number): string[];
  folderOf(pid: number): string | undefined;
  openFilesOf(pid: number): string[];
  /** The terminal that is its input and its output, if it is in that terminal's foreground. */
  terminalOf(pid: number): string | undefined;
  /** Only Linux shows it. */
  environmentOf(pid: number): Record<string, string> | undefined;
}

function memoised<T>(read: (pid: number) => T): (pid: number) => T {
  const results = new Map<number, T>();
  return (pid) => (results.has(pid) ? results.get(pid) : results.set(pid, read(pid)).get(pid)) as T;
}

const sharedTerminal = (input: string | undefined, output: string | undefined): string | undefined =>
  input === output && /^\/dev\/(?:pts|tty)/.test(input ?? "") ? input : undefined;

let bootedAt: number | undefined;

/** Linux. It reads only the processes that are asked for. */
function procSource(): ProcessSource {
  const file = (pid: number, name: string): string => quietly(() => readFileSync(`/proc/${pid}/${name}`, "utf8")) ?? "";
  const names = (pid: number, folder: string): string[] => quietly(() => readdirSync(`/proc/${pid}/${folder}`)) ?? [];
  const link = (pid: number, name: string): string | undefined => quietly(() => readlinkSync(`/proc/${pid}/${name}`));
  const get = memoised((pid) => {
    const stat = file(pid, "stat");
    // The program's name, in brackets, may hold spaces and brackets.
    const { 0: state, 1: parent, 19: birth } = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (!birth || state === "Z") return undefined;
    bootedAt ??= Date.now() - Number.parseFloat(readFileSync("/proc/uptime", "utf8")) * 1000;
    return { pid, parent: Number(parent), startedAt: bootedAt + Number(birth) * MS_PER_TICK, birth };
  });
  let table: ProcessInfo[] | undefined;
  const all = (): ProcessInfo[] => (table ??= readdirSync("/proc").flatMap((name) => (+name && get(+name)) || []));
  return {
    ...{ all, get, hasFailed: () => false },
    isZombie: (pid) => /\) Z [^)]*$/.test(file(pid, "stat")),
    childrenOf: (pid) =>
      existsSync(`/proc/${pid}/task/${pid}/children`)
        ? names(pid, "task")
            .flatMap((thread) => file(pid, `task/${thread}/children`).match(/\d+/g) ?? [])
            .flatMap((child) => get(Number(child)) ?? [])
        : all().filter(({ parent }) => parent === pid),
    argumentsOf: memoised((pid) => file(pid, "cmdline").split("\0").filter(Boolean)),
    folderOf: (pid) => link(pid, "cwd"),
    openFilesOf: memoised((pid) => names(pid, "fd").flatMap((fd) => link(pid, `fd/${fd}`) ?? [])),
    terminalOf(pid) {
      const stat = file(pid, "stat");
      const { 2: group, 5: foreground } = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return group === foreground ? sharedTerminal(link(pid, "fd/0"), link(pid, "fd/1")) : undefined;
    },
    environmentOf(pid) {
      const pairs = file(pid, "environ").match(/[^\0=]+=[^\0]*/g);
      return pairs ? Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s))) : undefined;
    },
  };
}

/** `ps` joins arguments with spaces. A path with spaces in it is recognised by being a file. */
function splitCommandLine(line: string): string[] {
  const words = line.split(" ").filter(Boolean);
  const isFile = (parts: string[]): boolean =>
    quietly(() => statSync(parts.join(" "), { throwIfNoEntry: false }))?.isFile() ?? false;
  for (let at = 0; at < words.length; at++) {
    const parts = words[at]?.startsWith("/") ? words.slice(at, at + MAX_PATH_SPACES + 1) : [];
    const length = parts.findIndex((_, index) => isFile(parts.slice(0, index + 1))) + 1;
    if (length > 1) words.splice(at, length, parts.slice(0, length).join(" "));
  }
  return words;
}

/** macOS and the BSDs: one `ps` for all processes, and one `lsof` for each whose files are wanted. Windows has neither. */
function psSource(): ProcessSource {
  let hasFailed = process.platform === "win32";
  function linesOf(tool: string, args: string[]): string[] {
    if (process.platform === "win32") return [];
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    const limits = { timeout: TOOL_TIMEOUT_MS, maxBuffer: TOOL_OUTPUT_BYTES };
    const { stdout, error, status } = spawnSync(tool, args, { encoding: "utf8", env, ...limits });
    // lsof exits 1 for a process that has gone or is another user's.
    hasFailed ||= error !== undefined || (status !== 0 && tool === "ps");
    return stdout?.split("\n") ?? [];
  }
  const zombies = new Set<number>();
  const inForeground = new Set<number>();
  let table: Map<number, ProcessInfo & { command: string }> | undefined;
  function read(): NonNullable<typeof table> {
    if (table) return table;
    table = new Map();
    const columns = ["pid", "ppid", "stat", "lstart", "args"].flatMap((name) => ["-o", `${name}=`]);
    for (const line of linesOf("ps", ["-A", "-ww", ...columns])) {
      const [, pid, parent, state, birth = "", command = ""] = PS_LINE.exec(line) ?? [];
      if (state?.includes("+")) inForeground.add(Number(pid));
      if (state?.startsWith("Z")) zombies.add(Number(pid));
      else if (pid)
        table.set(+pid, { pid: +pid, parent: Number(parent), startedAt: Date.parse(`${birth} UTC`), birth, command });
    }
    return table;
  }
  const files = memoised((pid) => linesOf("lsof", ["-n", "-P", "-p", String(pid), "-Ffn"]));
  const fileOf = (pid: number, descriptor: string): string | undefined =>
    files(pid)
      .find((_, index, lines) => lines[index - 1] === `f${descriptor}`)
      ?.slice(1);
  return {
    hasFailed: () => hasFailed,
    all: () => [...read().values()],
    get: (pid) => read().get(pid),
    isZombie: (pid) => zombies.has(pid),
    childrenOf: (pid) => [...read().values()].filter((each) => each.parent === pid && each.pid !== pid),
    argumentsOf: memoised((pid) => splitCommandLine(read().get(pid)?.command ?? "")),
    folderOf: (pid) => fileOf(pid, "cwd"),
    terminalOf: (pid) =>
      read().has(pid) && inForeground.has(pid) ? sharedTerminal(fileOf(pid, "0"), fileOf(pid, "1")) : undefined,
    openFilesOf: (pid) => files(pid).flatMap((line) => (line.startsWith("n") ? line.slice(1) : [])),
    environmentOf: () => undefined,
  };
}

/** The system dates a process to within about a second. */
export const START_SLACK_MS = 2_000;

export type ProcessId = Pick<ProcessInfo, "pid" | "birth">;

/** The machine's processes during one tick. Make a new one for each tick, and share it among all sessions. */
export interface Processes extends ProcessSource {
  /** A process that the table lacks, because it is newer or the table cannot be read, runs while its pid is in use. */
  isRunning(id: ProcessId): boolean;
  /** A process and its descendants, parents first. */
  tree(pid: number): ProcessInfo[];
}

const hasProc = (): boolean => process.platform === "linux" && existsSync("/proc/self/stat");

export const isPidInUse = (pid: number): boolean => quietly(() => process.kill(pid, 0)) === true;

export function readProcesses(): Processes {
  const source = hasProc() ? procSource() : psSource();
  return {
    ...source,
    isRunning({ pid, birth }) {
      const found = source.get(pid);
      if (found) return !birth || found.birth === birth;
      return !source.isZombie(pid) && isPidInUse(pid);
    },
    tree(pid) {
      const root = source.get(pid);
      const tree = root ? [root] : [];
      for (const parent of tree) tree.push(...source.childrenOf(parent.pid));
      return tree;
    },
  };
}

/** The identity of a process that is known to exist, for other processes to check later. */
export const identify = (pid: number, processes = readProcesses()): ProcessId => ({
  pid,
  birth: processes.get(pid)?.birth ?? "",
});
