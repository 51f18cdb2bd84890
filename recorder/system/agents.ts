import { basename, dirname, join } from "node:path";
import type { Agent } from "../../lib/agents/agent.ts";
import { AGENTS } from "../../lib/agents/registry.ts";
import { programOf, type SessionSign } from "../../lib/capture/agent-process.ts";
import type { Env } from "../../lib/capture/sessions/store.ts";
import type { Processes, ProcessInfo } from "./processes.ts";
import { isRawTerminal } from "./terminal.ts";

export interface RunningAgent {
  agent: Agent;
  /** A launcher comes first, and then the program that it starts. */
  processes: [ProcessInfo, ...ProcessInfo[]];
}

export const isProcessOf = (agent: Agent, table: Processes, pid: number): boolean =>
  agent.process.program.test(programOf(table.argumentsOf(pid)));

/** The agent that a command line names, also behind `npx` or `env`. This is a guess until a running process confirms it. */
export const agentNamedIn = (words: readonly string[]): Agent | undefined =>
  words.map((word) => AGENTS.find((agent) => agent.process.program.test(word))).find(Boolean);

/** Such a server is a child of the process that first needed it, and does not belong to that process. */
export const isSharedServer = (table: Processes, pid: number): boolean =>
  AGENTS.some((agent) => agent.process.isShared?.(table.argumentsOf(pid)) && isProcessOf(agent, table, pid));

export const processesOf = (agent: Agent, table: Processes): ProcessInfo[] =>
  table.all().filter(({ pid }) => isProcessOf(agent, table, pid) && !isSharedServer(table, pid));

/** What a process of the agent shows of its session. `env` says where the agent keeps its files. */
export const signOf = (agent: Agent, table: Processes, info: ProcessInfo, env: Env): SessionSign | undefined =>
  agent.process.session?.({ ...info, env, openFiles: () => table.openFilesOf(info.pid) });

export interface Writer {
  process: ProcessInfo;
  sign?: SessionSign;
}

/**
 * The processes that could be writing the session. Those that show it come alone, and otherwise they are the ones in
 * its folder that show no session. An agent in a container, or one used as a library, is never found.
 */
export function findWriters(
  agent: Agent,
  table: Processes,
  session: { id?: string; path: string; cwd?: string },
): Writer[] {
  const all = table
    .all()
    .filter(({ pid }) => isProcessOf(agent, table, pid))
    .map((info) => ({ process: info, sign: signOf(agent, table, info, process.env) }));
  // Some agents give every session's file one name, in a folder of its own.
  const tail = (path: string): string => join(basename(dirname(path)), basename(path));
  const signed = all.filter(({ sign }) =>
    sign?.id ? sign.id === session.id : sign?.paths?.some((path) => tail(path) === tail(session.path)),
  );
  if (signed.length > 0 || session.cwd === undefined) return signed;
  return all.filter(
    ({ process: { pid }, sign }) => !sign && !isSharedServer(table, pid) && table.folderOf(pid) === session.cwd,
  );
}

/** Whether a person is at the agent's own interface in that process. One that has renamed itself shows no arguments. */
export function isAtInterface({ process: { isHeadless } }: Agent, table: Processes, pid: number): boolean {
  const terminal = isHeadless && !isHeadless(table.argumentsOf(pid)) && table.terminalOf(pid);
  return terminal ? isRawTerminal(terminal) : false;
}

/** The agents at or below `pid`. An agent that another runs as a command is not listed. */
export function agentsUnder(table: Processes, pid: number): RunningAgent[] {
  const found: RunningAgent[] = [];
  const owners = new Map<number, RunningAgent>();
  const shared = new Set<number>();
  for (const info of table.tree(pid)) {
    if (shared.has(info.parent) || isSharedServer(table, info.pid)) {
      shared.add(info.pid);
      continue;
    }
    let owner = owners.get(info.parent);
    const isLaunched = owner?.processes.at(-1)?.pid === info.parent;
    const agent = !owner || isLaunched ? AGENTS.find((each) => isProcessOf(each, table, info.pid)) : undefined;
    if (agent && !owner) {
      owner = { agent, processes: [info] };
      found.push(owner);
    } else if (agent && agent === owner?.agent) owner.processes.push(info);
    if (owner) owners.set(info.pid, owner);
  }
  return found;
}
