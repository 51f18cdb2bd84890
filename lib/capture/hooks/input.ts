import type { AgentEvent, RunEnding, ToolEvent } from "../adapter.ts";
import type { Json } from "../json.ts";
import type { Env } from "../sessions/store.ts";

/** A question that an agent puts to a person. */
export interface Asked {
  detail: string;
  /** The call that it is about. */
  tool?: string;
  args?: unknown;
  /** The shell command that it is about, and when it was asked by the agent's clock. */
  command?: string;
  at?: number;
  /** It may only repeat a question that is open, with less in it. */
  isReminder?: boolean;
}

/** What one hook's payload says, in the same terms for every agent. */
export type HookInput = {
  sessionId: string;
  /** The path of the session's file. */
  transcript?: string;
  cwd?: string;
  /** The id that the session's file gives the turn. */
  turnId?: string;
  inSubagent?: boolean;
} & (
  | { type: "prompt"; text: string /** False where the agent woke itself. */; isTyped: boolean }
  | { type: "call"; event: ToolEvent /** Set if the call's result also ends the turn. */; ending?: RunEnding }
  | { type: "question"; asked: Asked }
  | { type: "answer"; text?: string /** The turn goes on until background work is done. */; isPaused?: boolean }
  | { type: "end"; ending: RunEnding; error?: AgentEvent }
  | { type: "sessionEnd"; reason?: string }
  | { type: "other" }
);

/** A person's answer to a permission prompt. */
export interface Answer {
  action: "allow" | "deny";
  reason?: string;
}

/** One of the agent's hook events that runfeed installs a hook for. */
export interface HookEvent {
  name: string;
  /**
   * `prompt` starts the recording. `question` may wait for an answer from afar. `call` repeats what the session's file
   * has, and is there to reply to a stop or for when nothing follows the file.
   */
  role: "prompt" | "question" | "call" | "other";
}

/** An agent's hooks: how they are installed, what their payloads say, and how to reply to them. */
export interface AgentHooks {
  /** The subcommand that its hooks run: `runfeed hooks <name>`. */
  name: string;
  /** They record no session. They only leave each question for the route that does, such as `watch`. */
  onlyQuestions?: boolean;
  /** The user's settings file, then those of the project in `cwd`. Each has `hooks.<event>[].hooks[]`. */
  settingsFiles(env: Env, cwd: string): [user: string, ...project: string[]];
  /** The entry of one hook in such a file. */
  entry(command: string, timeoutSeconds: number): Json;
  /** The entry of a hook that posts to the service, for an agent that has such hooks. */
  httpEntry?(url: string, timeoutSeconds: number): Json;
  /** The events to hook. `unknown` names those that are left out because this version of the agent lacks them. */
  events(needs: { version?: string; calls: boolean; stop: boolean }): { wanted: HookEvent[]; unknown?: string[] };
  /** Undefined if the payload is not one of this agent's. */
  read(payload: Json): HookInput | undefined;
  /** What a payload must have, for the message about one that does not. */
  expects: string;
  /** Variables that say where the agent keeps its files, given the path of a session's file. */
  environmentFor?(transcript: string): Env;
  launchesSubagent?(tool: string): boolean;
  /** The reply that ends the turn, for a hook that can. */
  stopReply?(payload: Json, why: string): Json | undefined;
  answers?: {
    /** Whether this hook can wait for a yes or a no while the keyboard still works. */
    canWait(payload: Json, env: Env): boolean;
    reply(answer: Answer): Json;
  };
}
