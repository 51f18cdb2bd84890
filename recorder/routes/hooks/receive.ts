import { randomUUID } from "node:crypto";
import type { HookedAgent } from "../../../lib/agents/agent.ts";
import type { HookInput } from "../../../lib/capture/hooks/input.ts";
import { type Json, object, parseJson } from "../../../lib/capture/json.ts";
import { isResourceId } from "../../../lib/contract/id-rule.ts";
import { claimForHooks } from "../../session/claims.ts";
import type { RecordOptions } from "../../session/options.ts";
import { nothingShared } from "../../sharing/rules.ts";
import { isProcessOf, signOf } from "../../system/agents.ts";
import { startDetached } from "../../system/child.ts";
import { identify, type Processes, type ProcessInfo, readProcesses } from "../../system/processes.ts";
import { type HookMessage, HookReplies, Mailbox } from "./mailbox.ts";
import { noteQuestion } from "./notes.ts";

/** A shell lies between the agent and its hook, and perhaps `npx` and a shell of its own. */
const MAX_ANCESTORS = 5;
const NEAR_ANCESTORS = 2;

/** What a hook passes to the follower that it starts. */
export interface Following {
  sessionId: string;
  /** The agent's process. */
  caller: ProcessInfo;
  options: RecordOptions;
}

/** The agent's process that ran this hook. There is none when payloads are replayed or relayed. */
function findCaller(agent: HookedAgent, input: HookInput, table: Processes): ProcessInfo | undefined {
  const { sessionId, transcript } = input;
  if (!transcript) return undefined;
  const env = agent.hooks.environmentFor?.(transcript) ?? process.env;
  let info = table.get(process.ppid);
  let named: ProcessInfo | undefined;
  for (let depth = 0; info && depth < MAX_ANCESTORS; depth++, info = table.get(info.parent)) {
    const sign = signOf(agent, table, info, env);
    // By the time of some hooks the agent shows another session, or none.
    if (sign?.id === sessionId || new Mailbox(agent, sessionId, info.pid).follower(table)) return info;
    if (!sign && depth < NEAR_ANCESTORS && isProcessOf(agent, table, info.pid)) named ??= info;
  }
  return named;
}

/**
 * The agent waits for this, so it only hands the payload to a process that follows the session's file. Where there can
 * be none, the payload is recorded as it stands. Gives the reply for the agent, if there is one.
 */
export async function receiveHook(
  agent: HookedAgent,
  text: string,
  options: RecordOptions,
  warn: (text: string) => void,
): Promise<Json | undefined> {
  const { hooks } = agent;
  const payload: Json = object(parseJson(text));
  const input = hooks.read(payload);
  if (!input) throw new Error(`Expected a ${agent.title} hook payload on standard input, with ${hooks.expects}.`);
  const { sessionId } = input;
  if (hooks.onlyQuestions) return void (input.type === "question" && noteQuestion(agent.name, sessionId, input.asked));
  const message: HookMessage = { id: randomUUID(), at: Date.now(), payload, input };
  const advice = input.type === "prompt" && nothingShared();
  if (advice) warn(advice);
  const table = readProcesses();
  const caller = findCaller(agent, input, table);
  const place = { instanceId: options.instance ?? agent.name, sessionId };
  const claims = input.type === "prompt" && isResourceId(sessionId);
  if (!caller) {
    if (claims) claimForHooks(agent.name, place, undefined);
    return (await import("./payloads.ts")).recordAlone(agent, message, options);
  }

  const mailbox = new Mailbox(agent, sessionId, caller.pid);
  // With no follower, no run is open.
  if (input.type === "sessionEnd" && !mailbox.follower(table)) return undefined;
  const replies = new HookReplies(mailbox);
  // A subagent in the background outlasts its turn, and can wake the agent. So a stop holds until a person types.
  if ((input.type === "prompt" && input.isTyped) || input.type === "sessionEnd") replies.stop = undefined;
  const answers = options.allowControl && hooks.answers?.canWait(payload, process.env) ? hooks.answers : undefined;
  if (answers) replies.expect(message.id);
  mailbox.post(message);
  let follower = mailbox.follower(table);
  if (!follower) {
    const pid = startDetached(["hooks", "follow", agent.name, JSON.stringify({ sessionId, caller, options })]);
    if (!pid) return undefined;
    follower = identify(pid);
    mailbox.noteFollower(follower);
  }
  if (claims) claimForHooks(agent.name, place, follower);
  const answer = answers && (await replies.answerTo(message.id, follower));
  const why = replies.stop;
  return why ? hooks.stopReply?.(payload, why) : answer && answers.reply(answer);
}
