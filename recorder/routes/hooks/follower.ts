import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { HookedAgent } from "../../../lib/agents/agent.ts";
import { forgetOldClaims } from "../../session/claims.ts";
import { sendInBackground } from "../../session/spool.ts";
import { identify, readProcesses } from "../../system/processes.ts";
import { HookedSession } from "./hooked-session.ts";
import { type HookMessage, HookReplies, Mailbox } from "./mailbox.ts";
import { PayloadRecorder } from "./payloads.ts";
import type { Following } from "./receive.ts";

const LOOK_MS = 200;
/** With no run open for this long it exits, and the next prompt starts another. */
const IDLE_MS = 600_000;
/** An agent creates the session's file just after the first prompt's hooks, unless it is told to keep none. */
const FILE_WAIT_MS = 15_000;
/** An agent can write what the session cost after its last hook, as it exits. */
const EXIT_MS = 2_000;

async function followOnce(agent: HookedAgent, following: Following, mailbox: Mailbox): Promise<void> {
  const replies = new HookReplies(mailbox);
  const gone = `${agent.title} is no longer running`;
  const unread: HookMessage[] = [];
  let session: HookedSession | undefined;
  let last: HookMessage | undefined;
  let hasNoFile = false;
  let activeAt = Date.now();
  for (; ; await sleep(LOOK_MS)) {
    // In this order, a message that was posted just before the exit is not missed.
    const table = readProcesses();
    const isAlive = table.isRunning(following.caller);
    unread.push(...mailbox.take());
    last = unread.at(-1) ?? last;
    if (!last) return;
    if (unread.length > 0 || session?.isOpen) activeAt = Date.now();
    const isEnded = last.input.type === "sessionEnd";
    const isOver: boolean =
      !isAlive || (isEnded && Date.now() - last.at >= EXIT_MS) || (!hasNoFile && Date.now() - activeAt > IDLE_MS);

    const [first] = unread;
    if (first && !session && !hasNoFile) {
      const path = first.input.transcript;
      if (path && existsSync(path)) session = new HookedSession(agent, following, path, first.at, replies);
      else hasNoFile = isOver || Date.now() - first.at >= FILE_WAIT_MS;
    }
    if (session && (await session.update(unread.splice(0), table, isOver ? gone : undefined))) return;
    if (!hasNoFile) continue;

    // The payloads are all that there is, and nothing could tell whether a control took effect.
    const recorder = new PayloadRecorder(agent, following.sessionId, { ...following.options, allowControl: false });
    const input = {
      sessionId: following.sessionId,
      type: "end",
      ending: { status: "lost", detail: gone, inferred: true },
    } as const;
    if (isOver) unread.push({ ...last, at: Date.now(), input });
    for (const message of unread.splice(0)) {
      replies.release(message.id);
      recorder.record(message, false);
      sendInBackground();
    }
    if (isOver) return;
  }
}

/** Records one session of one process of an agent, from its first hook on. */
export async function followHooks(agent: HookedAgent, following: Following): Promise<void> {
  const mailbox = new Mailbox(agent, following.sessionId, following.caller.pid);
  for (;;) {
    await followOnce(agent, following, mailbox);
    if (!readProcesses().isRunning(following.caller)) new HookReplies(mailbox).stop = undefined;
    if (mailbox.close()) return forgetOldClaims();
    mailbox.noteFollower(identify(process.pid));
  }
}
