import { setTimeout as sleep } from "node:timers/promises";
import { isSharedServer } from "./agents.ts";
import { quietly } from "./files.ts";
import { type Processes, type ProcessInfo, readProcesses } from "./processes.ts";

const LOOK_MS = 100;
/** How long a process has to exit after it is asked to, and then after SIGTERM. */
export const ASKED_MS = 5_000;
const TOLD_MS = 3_000;
/** A process can start another between being found and being killed. */
const KILL_ROUNDS = 5;

/** An environment variable that a process's descendants inherit. */
export type Mark = [name: string, value: string];

/** Set by `runfeed run` on a command that it may have to stop. */
export const RUN_VARIABLE = "RUNFEED_RUN";

export async function waitFor(isDone: () => boolean | Promise<boolean>, timeoutMs: number): Promise<boolean> {
  for (const deadline = Date.now() + timeoutMs; !(await isDone()); await sleep(LOOK_MS)) {
    if (Date.now() >= deadline) return false;
  }
  return true;
}

export function signalAll(processes: readonly Pick<ProcessInfo, "pid">[], signal: NodeJS.Signals): void {
  for (const { pid } of processes) quietly(() => process.kill(pid, signal));
}

/**
 * Some processes and all that they start. One whose parent has exited is found by its mark, on Linux. A server that an
 * agent's sessions share is left out with all below it, other than what has a mark that the server lacks.
 */
export class Family {
  readonly #seen = new Map<number, ProcessInfo>();
  readonly #roots: Set<number>;

  constructor(
    roots: readonly ProcessInfo[],
    private readonly since: number,
    private readonly mark: Mark | undefined,
    private readonly isSpared: (info: ProcessInfo, table: Processes) => boolean = () => false,
  ) {
    this.#roots = new Set(roots.map(({ pid }) => pid));
    for (const root of roots) this.#seen.set(root.pid, root);
    this.alive();
  }

  alive(): ProcessInfo[] {
    const { mark } = this;
    const table = readProcesses();
    const isMarked = ({ pid, startedAt }: ProcessInfo): boolean =>
      mark !== undefined && startedAt >= this.since && table.environmentOf(pid)?.[mark[0]] === mark[1];
    const isShared = ({ pid }: ProcessInfo): boolean => !this.#roots.has(pid) && isSharedServer(table, pid);
    const marked = table.all().filter(isMarked);
    // A server that has the mark hands it down to the commands of every session.
    const roots = [...[...this.#seen.values()].filter(table.isRunning), ...(marked.some(isShared) ? [] : marked)];
    this.#seen.clear();
    for (const info of roots) {
      if (this.#seen.has(info.pid) || isShared(info)) continue;
      this.#seen.set(info.pid, info);
      roots.push(...table.childrenOf(info.pid));
    }
    return [...this.#seen.values()].filter((info) => info.pid !== process.pid && !this.isSpared(info, table));
  }

  async terminate(): Promise<void> {
    signalAll(this.alive(), "SIGTERM");
    const isEmpty = (): boolean => this.alive().length === 0;
    for (let round = 0; round < KILL_ROUNDS && !(await waitFor(isEmpty, round ? LOOK_MS : TOLD_MS)); round++) {
      signalAll(this.alive(), "SIGKILL");
    }
  }
}
