import { type Dirent, readdirSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { toResourceId } from "../capture/identity.ts";
import { statIfThere } from "../capture/sessions/json-lines.ts";
import type { Env, Found, SessionRef } from "../capture/sessions/store.ts";
import { openSource } from "../capture/sessions/subagents.ts";
import { TurnLog } from "../capture/sessions/turn-log.ts";
import type { Agent } from "./agent.ts";

/** Some agents put only the start of a session's id in its file's name. */
const SHORT_ID_CHARS = 8;

export type OnError = (path: string, error: Error) => void;
/** Is told of a folder before it is read. */
type OnFolder = (path: string, depth: number) => void;

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === "ENOENT";

/** The files under `folder`, to `depth` folders below it. One that is not there has none. */
export function filesUnder(folder: string, depth: number, onError?: OnError, onFolder?: OnFolder): string[] {
  onFolder?.(folder, depth);
  let entries: Dirent[] = [];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (!isMissing(error)) onError?.(folder, error as Error);
  }
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) return [path];
    return depth > 0 ? filesUnder(path, depth - 1, onError, onFolder) : [];
  });
}

export const isFileOf = ({ sessions }: Agent, path: string): boolean => sessions.files.test(path.replaceAll(sep, "/"));

export function changedSince(path: string, since: number): Found[] {
  const modifiedAt = statIfThere(path)?.mtimeMs ?? -1;
  return modifiedAt >= since ? [{ path, modifiedAt }] : [];
}

/** The sessions in one of an agent's files, if they have changed since a time. A subagent's is not among them. */
export function sessionsAt({ sessions }: Agent, path: string, since: number): Found[] {
  return sessions.sessionsIn?.(path, since) ?? changedSince(path, since).filter(() => !sessions.isSubagent?.(path));
}

/** An agent's sessions on this machine that have changed since a time, newest first. */
export function findSessions(agent: Agent, env: Env, since = 0, onError?: OnError): Found[] {
  return agent.sessions
    .roots(env)
    .flatMap((root) => filesUnder(root, agent.sessions.depth, onError))
    .filter((path) => isFileOf(agent, path))
    .flatMap((path) => {
      try {
        return sessionsAt(agent, path, since);
      } catch (error) {
        onError?.(path, error as Error);
        return [];
      }
    })
    .sort((a, b) => b.modifiedAt - a.modifiedAt);
}

/** The id that a session's first records state. */
export function sessionIdOf({ sessions }: Agent, ref: SessionRef): string | undefined {
  const log = new TurnLog(() => {});
  const reader = sessions.create(log, ref);
  for (const record of openSource(sessions, ref).read()) {
    reader.read(record);
    reader.caughtUp?.();
    if (log.about.sessionId) return toResourceId(log.about.sessionId);
  }
}

/** The session that the agent itself calls `id`. That is in the name of its file, or of its folder. */
export function findSession(agent: Agent, env: Env, id: string): SessionRef | undefined {
  const found = findSessions(agent, env);
  return (
    found.find((ref) =>
      ref.id ? ref.id === id : basename(ref.path).includes(`${id}.`) || basename(dirname(ref.path)) === id,
    ) ??
    found.find(
      (ref) => basename(ref.path).includes(`${id.slice(0, SHORT_ID_CHARS)}.`) && sessionIdOf(agent, ref) === id,
    )
  );
}
