import type { Agent } from "../../../lib/agents/agent.ts";
import type { SessionSign } from "../../../lib/capture/agent-process.ts";
import type { OpenQuestion } from "../../../lib/capture/hooks/prompts.ts";
import type { ControlAction } from "../../../lib/contract/checks.ts";
import { stopServedTurn } from "../../control/stop.ts";
import type { Turn } from "../../session/session-recorder.ts";
import { isProcessOf, type Writer } from "../../system/agents.ts";
import { isPidInUse, type Processes, type ProcessInfo, START_SLACK_MS } from "../../system/processes.ts";
import { askPlugin, type NotedQuestion, readNote, removeNote } from "../hooks/notes.ts";
import type { AgentServers } from "./agent-servers.ts";

/** What an agent shows of an open turn beside its file, and what can be done about it. */
export interface Shown {
  questions: OpenQuestion[];
  status?: SessionSign["status"];
  actions?: ControlAction[];
  /** Each resolves to whether the agent took it. */
  answer?(key: string, action: "allow" | "deny"): Promise<boolean>;
  stop?(): Promise<boolean>;
}

export interface Looking {
  agent: Agent;
  sessionId: string;
  turn: Turn;
  writers: Writer[];
  table: Processes;
  servers: AgentServers;
}

function byServer({ agent, sessionId, turn, servers }: Looking): Shown | undefined {
  const client = servers.clientOf(agent);
  const session = client?.session(sessionId, [...turn.openCalls.values()]);
  if (!client || !session) return undefined;
  return {
    ...session,
    actions: ["stop", "allow", "deny"],
    answer: (key, action) => client.answer(key, action),
    stop: () => stopServedTurn(agent, sessionId, turn.startedAt),
  };
}

/** The process says only that it waits. A call that launched a subagent is open while the subagent's own call asks. */
function byStatus({ agent, turn, writers }: Looking): Shown | undefined {
  const { status, waitingFor } = writers[0]?.sign ?? {};
  if (!agent.prompts?.describe || status !== "waiting") return undefined;
  const open = [...turn.openCalls.values()];
  const calls = open.filter(({ callId }) => !open.some(({ parentCallId }) => parentCallId === callId));
  const detail = agent.prompts.describe(calls, waitingFor);
  return { status, questions: [{ key: `${calls[0]?.callId} ${detail}`, detail }] };
}

/** No hook tells of an answer. The command's process shows it, or else the file does. */
function isUnanswered(
  { at, command }: NotedQuestion,
  { agent, turn, writers, table }: Omit<Looking, "servers">,
): boolean {
  if (!command) return turn.lastAt <= at;
  const runsIt = ({ pid, startedAt }: ProcessInfo): boolean =>
    startedAt >= at - START_SLACK_MS &&
    table.argumentsOf(pid).join(" ").includes(command) &&
    !isProcessOf(agent, table, pid);
  if (writers.some(({ process }) => table.tree(process.pid).some(runsIt))) return false;
  return turn.lastAt <= at || [...turn.openCalls.values()].some((call) => call.command === command);
}

/** What the agent's hook or plugin has noted. */
export function byNote(looking: Omit<Looking, "servers">): Shown | undefined {
  const { agent, sessionId, turn } = looking;
  const note = agent.plugin || agent.hooks?.onlyQuestions ? readNote(agent.name, sessionId) : undefined;
  if (!note) return undefined;
  const { pid, actions } = note;
  const questions = note.questions.filter((each) => each.at >= turn.startedAt && (pid || isUnanswered(each, looking)));
  if (pid ? !isPidInUse(pid) : questions.length === 0) return void removeNote(agent.name, sessionId, note);
  return {
    ...{ questions, actions, status: questions.length > 0 ? "waiting" : undefined },
    answer: (key, action) => askPlugin(agent.name, sessionId, action, key),
    stop: () => askPlugin(agent.name, sessionId, "stop"),
  };
}

/** By whichever way the agent's descriptor gives. */
export const lookAtAgent = (looking: Looking): Shown =>
  byServer(looking) ?? byStatus(looking) ?? byNote(looking) ?? { questions: [] };
