import { basename } from "node:path";
import type { Agent } from "../../lib/agents/agent.ts";
import { AGENTS } from "../../lib/agents/registry.ts";
import { programOf, type SessionSign } from "../../lib/capture/agent-process.ts";
import type { Env } from "../../lib/capture/sessions/store.ts";
import type { Processes, ProcessInfo } from "./processes.ts";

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

export const processesOf = (agent: Agent, table: Processes): ProcessInfo[] =>
  table.all().filter(({ pid }) => isProcessOf(agent, table, pid));

/** What a process of the agent shows of its session. `env` says where the agent keeps its files. */
export const signOf = (agent: Agent, table: Processes, info: ProcessInfo, env: Env): SessionSign | undefined =>
  agent.process.session?.({ ...info, env, openFiles: () => table.openFilesOf(info.pid) });

/** A process that could be writing the session. An agent in a container, or one used as a library, is never found. */
export function findWriter(
  agent: Agent,
  table: Processes,
  session: { id?: string; path: string; cwd?: string },
): { process: ProcessInfo; sign?: SessionSign } | undefined {
  return processesOf(agent, table)
    .map((info) => ({ process: info, sign: signOf(agent, table, info, process.env) }))
    .find(({ process: { pid }, sign }) => {
      if (!sign) return session.cwd !== undefined && table.folderOf(pid) === session.cwd;
      return sign.id ? sign.id === session.id : sign.paths?.some((path) => basename(path) === basename(session.path));
    });
}

/** The agents at or below `pid`. An agent that another runs as a command is not listed. */
export function agentsUnder(table: Processes, pid: number): RunningAgent[] {
  const found: RunningAgent[] = [];
  const owners = new Map<number, RunningAgent>();
  for (const info of table.tree(pid)) {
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
