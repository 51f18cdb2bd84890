import { basename, extname } from "node:path";
import type { Agent } from "../../../lib/agents/agent.ts";
import { changedSince, isFileOf, sessionIdOf } from "../../../lib/agents/find.ts";
import { AGENTS } from "../../../lib/agents/registry.ts";
import { noteRow, type StoredRun } from "../../../lib/agents/stored-runs.ts";
import type { Client, Session, TimelineQuery } from "../../../lib/client/client.ts";
import { ApiError } from "../../../lib/client/errors.ts";
import { MAX_PAGE_ROWS } from "../../../lib/contract/limits.ts";
import type { Row, RowType } from "../../../lib/contract/rows.ts";
import { quietly } from "../../system/files.ts";
import { type Source, sourceOf } from "./sources.ts";

/** False when the key may not read. */
export async function readRows(client: Client, query: TimelineQuery, note: (row: Row) => void): Promise<boolean> {
  try {
    for await (const page of client.followPages({ ...query, sinceSeq: 0, limit: MAX_PAGE_ROWS, full: true })) {
      for (const row of page.events) note(row);
      if (!page.hasMore) break;
    }
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return false;
    // An erased session holds nothing. Whether it takes new rows, as after retention, is for an append to say.
    if (!(error instanceof ApiError && [404, 410].includes(error.status))) throw error;
  }
  return true;
}

/** Whether an instance had no session when it was first asked about. It saves asking about each of thousands. */
export function emptinessOf(client: Client): (instanceId: string) => Promise<boolean> {
  const answers = new Map<string, Promise<boolean>>();
  return (instanceId) => {
    const answer =
      answers.get(instanceId) ??
      client.sessions({ instanceId, limit: 1 }).then(
        ({ sessions, nextCursor }) => sessions.length === 0 && !nextCursor,
        (error) => error instanceof ApiError && error.status === 404,
      );
    answers.set(instanceId, answer);
    return answer;
  };
}

export async function readRuns(
  client: Client,
  { instanceId, sessionId }: Session,
  types: RowType[],
): Promise<Map<string, StoredRun> | undefined> {
  const runs = new Map<string, StoredRun>();
  return (await readRows(client, { instanceId, sessionId, types }, (row) => noteRow(runs, row))) ? runs : undefined;
}

/** The agent whose subagent wrote this file, if one did. */
export const subagentOf = ({ ref }: Source): Agent | undefined =>
  ref && AGENTS.find((agent) => agent.sessions.isSubagent?.(ref.path) && isFileOf(agent, ref.path));

function ownSession(agent: Agent, path: string): string | undefined {
  // A file that cannot be read is reported when its turn comes to be imported.
  return quietly(() => sessionIdOf(agent, { path }));
}

/** The subagents' files among `sources`, and those that are kept in a folder of one of their sessions. */
function subagentFiles(sources: Source[]): Map<string, Agent> {
  const files = new Map<string, Agent>();
  for (const source of sources) {
    const { ref } = source;
    const own = subagentOf(source);
    if (ref && own) files.set(ref.path, own);
    if (!ref || own) continue;
    for (const agent of AGENTS.filter((each) => isFileOf(each, ref.path))) {
      const name = basename(ref.path, extname(ref.path));
      for (const subagent of agent.sessions.subagents?.(ref, name, []) ?? []) files.set(subagent.ref.path, agent);
    }
  }
  return files;
}

/** Nothing, where the key may not read or there is no such thing. */
function orNone(error: unknown): never[] {
  if (error instanceof ApiError && [403, 404, 410].includes(error.status)) return [];
  throw error;
}

interface Lookup {
  client: Client;
  instance?: string;
  wasEmpty?(instanceId: string): Promise<boolean>;
}

/** Whether the session in one of an agent's files has rows. */
async function isStored({ client, instance, wasEmpty }: Lookup, agent: Agent, path: string): Promise<boolean> {
  const instanceId = instance ?? agent.name;
  const sessionId = !(await wasEmpty?.(instanceId)) && ownSession(agent, path);
  if (!sessionId) return false;
  const rows = await client.timeline({ instanceId, sessionId, limit: 1 }).then((page) => page.events, orNone);
  return rows.length > 0;
}

/** The subagents' files that are already sessions of their own. Read again with their parents, they would count twice. */
export async function storedAlone(lookup: Lookup, sources: Source[]): Promise<Set<string>> {
  const stored = new Set<string>();
  for (const [path, agent] of subagentFiles(sources)) if (await isStored(lookup, agent, path)) stored.add(path);
  return stored;
}

/** The stored session that a subagent's file is part of, at any depth. Importing that adds only what is new in it. */
export async function storedParent(lookup: Lookup, { ref }: Source): Promise<Source | undefined> {
  for (const agent of AGENTS) {
    const { isSubagent, parentOf } = agent.sessions;
    const line = ref && isFileOf(agent, ref.path) ? [ref.path] : [];
    for (const path of line) {
      const parent = isSubagent?.(path) ? parentOf?.(path) : undefined;
      const [found] = parent && !line.includes(parent) ? changedSince(parent, 0) : [];
      if (found && (await isStored(lookup, agent, found.path))) return sourceOf(agent, found);
      if (found) line.push(found.path);
    }
  }
}
