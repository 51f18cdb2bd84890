import { digest } from "../../contract/digest.ts";
import type { Row } from "../../contract/rows.ts";
import type { AgentEvent, RunEnding } from "../adapter.ts";
import { identifier, sessionLabels } from "../identity.ts";
import type { AgentHooks, HookInput } from "./input.ts";

/** The session's last run. */
export interface HookRun {
  runId: string;
  open: boolean;
  /** The agent has answered, and waits for its background work. */
  paused: boolean;
  /** The calls that have started subagents. */
  launches?: string[];
  /** The id of the `waiting` event that stands. */
  waitId?: string;
}

const PAUSED = "Paused until background work finishes";

/** Rows of formats 1 and 2 have no `paused` field, only the text. */
export const isPause = (row: Row): boolean => row.type === "system" && (row.paused ?? row.content === PAUSED);

/** How a hook says that its turn ended, if it does. */
export function endingIn(input: HookInput): { ending: RunEnding; error?: AgentEvent } | undefined {
  if (input.type === "sessionEnd") {
    // The hook that reports an error is often killed before this one runs, so this is only a guess.
    const detail = `The session ended (${input.reason ?? "no reason given"})`;
    return { ending: { status: "cancelled", detail, inferred: true } };
  }
  if (input.inSubagent) return undefined;
  if (input.type === "answer")
    return input.isPaused ? undefined : { ending: { status: "succeeded", detail: input.text } };
  if (input.type === "end") return { ending: input.ending, error: input.error };
  return input.type === "call" && input.ending ? { ending: input.ending } : undefined;
}

/**
 * The events for one hook, where nothing follows the session's file. `nonce` must be new each time, since a payload has
 * no id of its own.
 */
export function hookEvents(
  agent: { name: string; hooks: Pick<AgentHooks, "launchesSubagent"> },
  input: HookInput,
  last: HookRun | undefined,
  nonce: string,
): { events: AgentEvent[]; run: HookRun | undefined } {
  const { turnId, sessionId, inSubagent } = input;
  const events: AgentEvent[] = [];
  const identify = identifier();
  const unseenTurn = turnId !== last?.runId ? turnId : undefined;
  const isReminder = input.type === "question" && input.asked.isReminder;
  let run = last?.waitId && !isReminder && input.type !== "other" ? { ...last, waitId: undefined } : last;

  const emit = (event: AgentEvent): void => void events.push(identify({ ...event, runId: run?.runId, source: "hook" }));

  function start(runId: string, objective?: string): void {
    run = { runId, open: true, paused: false };
    emit({ type: "run_start", objective, cwd: input.cwd, labels: sessionLabels(agent.name, sessionId) });
  }

  function end(ending: RunEnding): void {
    if (!run?.open) return;
    emit({ type: "run_end", ...ending });
    run = { ...run, open: false, paused: false };
  }

  /** For work whose prompt was not seen. Hooks for parallel calls race, so the id must not depend on the nonce. */
  function ensureRun(evenAfterEnd: boolean): void {
    if (!run || (!run.open && !inSubagent && (evenAfterEnd || unseenTurn))) {
      start(unseenTurn ?? `hook-${digest([run?.runId, sessionId])}`);
    }
  }

  if (input.type === "prompt") {
    const { text, isTyped } = input;
    if (run?.open && (!isTyped || turnId === run.runId)) run = { ...run, paused: false };
    else {
      const cutShort = { status: "cancelled", detail: "A new prompt came before the turn ended" } as const;
      end({ ...(run?.paused ? { status: "succeeded" } : cutShort), inferred: true });
      start(unseenTurn ?? `hook-${nonce}`, (isTyped && text) || undefined);
    }
    if (text) emit({ type: isTyped ? "command" : "system", content: text });
  } else if (input.type === "call") {
    const { event } = input;
    ensureRun(event.type === "tool_start");
    const launches = run?.launches ?? [];
    if (run && !inSubagent && agent.hooks.launchesSubagent?.(event.tool ?? "")) {
      run = { ...run, launches: [...new Set([...launches, event.callId])] };
    }
    // A payload names its subagent, and not the call that launched it, so with several launches the parent is unknown.
    emit({ ...event, parentCallId: inSubagent && launches.length === 1 ? launches[0] : undefined });
  } else if (input.type === "question" && run?.open && !run.waitId) {
    emit({ type: "waiting", id: nonce, reason: "human", detail: input.asked.detail });
    run = { ...run, waitId: nonce };
  } else if (input.type === "answer" && !inSubagent) {
    ensureRun(false);
    if (input.text) emit({ type: "chat_assistant", content: input.text });
    if (input.isPaused && run?.open) {
      run = { ...run, paused: true };
      emit({ type: "system", id: nonce, content: PAUSED, paused: true });
    }
  }

  const { ending, error } = endingIn(input) ?? {};
  if (error) {
    ensureRun(false);
    emit(error);
  }
  if (ending) end(ending);
  return { events, run };
}
