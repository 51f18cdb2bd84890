import type { Client, Session } from "../../lib/client/client.ts";
import type { ControlAction } from "../../lib/contract/checks.ts";
import type { RowOf } from "../../lib/contract/rows.ts";
import { type Choice, chooseSession, everySession } from "./choose.ts";

export interface TargetOptions extends Choice {
  run?: string;
  waitSeq?: number;
}

export interface Target {
  session: Session;
  runId: string;
  waitSeq?: number;
  /** What the prompt asks, if it was looked up. */
  prompt?: string | null;
}

const OPEN_STATES = ["working", "waiting", "errored", "stalled", "offline", "idle"] as const;

/** Acting on the wrong run cannot be undone, so where several could be meant none is chosen. */
async function onlySession(client: Client, action: ControlAction, { instance, run }: TargetOptions): Promise<Session> {
  const found: Session[] = [];
  const state = action === "stop" ? OPEN_STATES : "waiting";
  for await (const entry of everySession(client, { instanceId: instance, state })) {
    if (entry.run?.status === null && entry.run.runId === (run ?? entry.run.runId)) found.push(entry);
  }
  const kind = action === "stop" ? "open" : "waiting";
  const [only] = found;
  if (!only) throw new Error(`No run is ${kind}. \`runfeed runs\` lists them.`);
  if (found.length === 1) return { instanceId: only.instanceId, sessionId: only.sessionId };
  const choices = found.map(({ instanceId, sessionId }) => `\n  --instance ${instanceId} --session ${sessionId}`);
  throw new Error(`${found.length} runs are ${kind}. Say which:${choices.join("")}`);
}

/** Reads only what the options leave out, so that a key with the control scope alone is enough if they give it all. */
export async function findTarget(client: Client, action: ControlAction, options: TargetOptions): Promise<Target> {
  const { instance, session: sessionId, run, waitSeq } = options;
  let session = instance && sessionId ? { instanceId: instance, sessionId } : undefined;
  session ??= await (sessionId ? chooseSession(client, options) : onlySession(client, action, options));
  if (run && (action === "stop" || waitSeq)) return { session, runId: run, waitSeq };

  const page = await client.timeline({ ...session, limit: 1, full: true, types: action === "stop" ? [] : ["waiting"] });
  const runId = run ?? page.run?.runId;
  if (!runId) throw new Error(`Session ${session.sessionId} has no run.`);
  if (action === "stop" || waitSeq) return { session, runId, waitSeq };
  const wait = page.events[0] as RowOf<"waiting"> | undefined;
  if (!wait) throw new Error(`The run in session ${session.sessionId} is not waiting for an answer.`);
  return { session, runId, waitSeq: wait.seq, prompt: wait.detail };
}
