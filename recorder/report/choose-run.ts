import type { Client, Session } from "../../lib/client/client.ts";
import type { SessionEntry } from "../../lib/contract/feed.ts";
import { MAX_PAGE_ROWS } from "../../lib/contract/limits.ts";
import type { RunRecord } from "../../lib/contract/runs.ts";
import type { Labels } from "../../lib/contract/terms.ts";

/** How many pages of the newest sessions, or runs, are looked through. */
const MAX_PAGES = 5;

export interface RunChoice extends Partial<Session> {
  runId?: string;
}

async function newest<T>(read: (cursor?: string) => Promise<[items: T[], next: string | null]>): Promise<T[]> {
  const [items, first] = await read();
  for (let page = 1, cursor = first; cursor && page < MAX_PAGES; page++) {
    const [further, next] = await read(cursor);
    items.push(...further);
    cursor = next;
  }
  return items;
}

/**
 * The session whose last run is meant. `here` are the labels that a run started in this folder would get. A report is
 * made to be posted, so unless a session or an instance is named it is never one of another repository or workflow run.
 */
export function closestSession(sessions: SessionEntry[], here: Labels, isNamed: boolean): SessionEntry | undefined {
  const shares = ({ labels }: SessionEntry, name: string): boolean =>
    Boolean(here[name]) && labels[name] === here[name];
  const isForeign = (entry: SessionEntry): boolean =>
    here.workflowRun
      ? !shares(entry, "workflowRun")
      : Boolean(here.repo && entry.labels.repo) && !shares(entry, "repo");
  const closeness = (entry: SessionEntry): number =>
    ["workflowRun", "job", "repo"].filter((name) => shares(entry, name)).length;
  const lastSeen = ({ run, updatedAt }: SessionEntry): string => run?.endedAt ?? updatedAt;
  return sessions
    .filter((entry) => entry.run && (isNamed || !isForeign(entry)))
    .toSorted((a, b) => closeness(b) - closeness(a) || lastSeen(b).localeCompare(lastSeen(a)))[0];
}

/** Sessions are listed as soon as they are written, so a run that has just ended is found. */
export async function chooseRun(client: Client, choice: RunChoice, here: Labels): Promise<RunRecord> {
  const { instanceId, sessionId, runId } = choice;
  if (instanceId && sessionId && runId) return client.run({ instanceId, sessionId }, runId);
  const query = { instanceId, sessionId, limit: MAX_PAGE_ROWS };
  const sessions = await newest(async (cursor) => {
    const page = await client.sessions({ ...query, cursor });
    return [page.sessions, page.nextCursor];
  });
  if (sessionId && sessions.length > 1) {
    const instances = sessions.map((entry) => entry.instanceId).join(", ");
    throw new Error(`Several instances have a session ${sessionId}. Pass --instance: ${instances}.`);
  }
  if (!runId) {
    const entry = closestSession(sessions, here, Boolean(instanceId || sessionId));
    if (entry?.run) return client.run(entry, entry.run.runId);
    if (instanceId || sessionId || sessions.length === 0) throw new Error("No run matches. `runfeed runs` lists them.");
    throw new Error(`No recent run is of this ${here.workflowRun ? "workflow run" : "repository"}. Pass --session.`);
  }
  const entry = sessionId ? sessions[0] : sessions.find(({ run }) => run?.runId === runId);
  if (entry) return client.run(entry, runId);
  const runs = await newest(async (cursor) => {
    const page = await client.runs({ ...query, cursor });
    return [page.runs, page.nextCursor];
  });
  const listed = runs.find((run) => run.runId === runId);
  if (!listed) throw new Error(`No recent run has the id ${runId}. For an older one, pass --session too.`);
  return client.run(listed, runId);
}
