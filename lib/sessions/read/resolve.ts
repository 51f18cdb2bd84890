import type { SessionRef } from "../../contract/ids.ts";
import { Problem } from "../../contract/problem.ts";
import type { Uses } from "../../platform/services.ts";
import { openRunOf } from "../../rules/commit/state.ts";
import { refreshAfterMs } from "../../store/items/summaries.ts";
import type { InstanceRef } from "../../store/items/tenants.ts";
import { sessionRefOf } from "../../store/log/session-log.ts";
import { listed, listKeys } from "../../store/table/lists.ts";
import { findSession, type Session } from "./session.ts";

const MAX_CANDIDATES = 10;

const isOpen = (session: Session): boolean => openRunOf(session.head?.content.state) !== undefined;

/** The session that a reader means who names none: the newest with an open run, else the last updated. */
export async function resolveSession(
  services: Uses<"table" | "sessions" | "tenants" | "config" | "now">,
  instance: InstanceRef,
  hasCursor: boolean,
): Promise<SessionRef> {
  const sessions = await likeliestSessions(services, instance);
  const [best] = sessions.sort(
    (a, b) =>
      Number(isOpen(b)) - Number(isOpen(a)) || (isOpen(a) ? b.createdAt - a.createdAt : b.updatedAt - a.updatedAt),
  );
  if (!best) {
    const detail = `Instance ${instance.instanceId} has no session. A session begins with its first append.`;
    throw new Problem(404, "session_not_found", detail);
  }
  if (hasCursor && sessions.length > 1) {
    const detail =
      "A cursor belongs to one session, and this instance has several. Pass the session_id of the reply that the " +
      `cursor came from. The current one is session_id=${best.ref.sessionId}.`;
    throw new Problem(400, "session_required", detail, { sessionId: best.ref.sessionId });
  }
  return best.ref;
}

/** The index only nominates, since it lags. At least two are read, if there are two. */
async function likeliestSessions(
  services: Uses<"table" | "sessions" | "tenants" | "config" | "now">,
  instance: InstanceRef,
): Promise<Session[]> {
  const sessions = new Map<string, Session>();
  const consider = async (ref: SessionRef): Promise<Session | undefined> => {
    const session = sessions.get(ref.sessionId) ?? (await findSession(services, ref));
    if (session && !session.isErased) sessions.set(ref.sessionId, session);
    return sessions.get(ref.sessionId);
  };

  const sessionId = (await services.tenants.instance(instance))?.newestSessionId;
  if (sessionId) await consider({ ...instance, sessionId });

  const list = listKeys.sessionsOfInstance(instance);
  let top: Session | undefined;
  for await (const { pk } of listed(services.table, { index: "current", list, batch: MAX_CANDIDATES })) {
    const session = await consider(sessionRefOf(pk));
    if (!session) continue;
    top ??= session;
    // A summary's update time can trail its log by this much, so a session just behind may be ahead.
    const lead = top.updatedAt - (session.summary?.updatedAt ?? session.updatedAt);
    const isSettled = isOpen(top) || lead >= refreshAfterMs(services.config.thresholds);
    if (sessions.size > 1 && (isSettled || sessions.size >= MAX_CANDIDATES)) break;
  }
  return [...sessions.values()];
}
