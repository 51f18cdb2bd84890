import { CUT_OFF, INTERRUPTED, type RunEnding } from "../../capture/adapter.ts";
import { spokenText } from "../../capture/content.ts";
import { amount, type Json, object, serialise, text, time } from "../../capture/json.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { digest } from "../../contract/digest.ts";
import { classifyError } from "../../contract/error-class.ts";
import { Calls } from "./calls.ts";
import { awaitsResult, claudeError, DEFERRED, hasToolEvents, isInterrupt, replyId } from "./messages.ts";
import { finishedTasks, isHookStop, isLocalEcho, isWakeUp, slashCommand } from "./prompts.ts";

const BACKGROUND_PENDING: RunEnding = { ...CUT_OFF, detail: "The recording stops while background work is pending" };
const LAST_STOPS = new Set<unknown>(["end_turn", "stop_sequence"]);

const rowId = (record: Json): string => text(record.uuid) ?? digest([serialise(record)]);

const hasPendingWork = (record: Json): boolean =>
  !!(amount(record.pendingBackgroundAgentCount) || amount(record.pendingWorkflowCount));

/** Tells where each turn of a transcript begins, and how it ends. */
export class ClaudeTurns {
  readonly calls: Calls;
  /** A slash command, or a prompt queued as a turn ended. Most never reach the model, so it is a turn once answered. */
  #unanswered: { record: Json; prompt: string } | undefined;
  /** The answer of a turn that now waits for its subagents. */
  #answer: RunEnding | undefined;
  #lastReply: unknown;
  readonly #runIds = new Set<string>();

  constructor(private readonly log: TurnLog) {
    this.calls = new Calls(log);
  }

  read(record: Json): void {
    if (record.type === "user") this.#user(record);
    else if (record.type === "assistant") this.#assistant(record);
    else if (record.type === "attachment") this.#attachment(record, object(record.attachment));
    else if (record.type === "system" && hasPendingWork(record)) this.#pause();
  }

  #pause(): void {
    const { ending } = this.log;
    if (ending?.status !== "succeeded") return;
    this.#answer = { status: "succeeded", detail: ending.detail };
    this.log.guess(BACKGROUND_PENDING);
  }

  #open(record: Json): void {
    // Recent versions give hooks the same `promptId`.
    const promptId = text(record.promptId);
    const runId = promptId && !this.#runIds.has(promptId) ? promptId : rowId(record);
    this.calls.flush();
    this.#runIds.add(runId);
    this.log.open(runId);
  }

  #begin(record: Json, prompt: string): void {
    const { log } = this;
    const wakes = isWakeUp(prompt);
    const now = log.at;
    // A prompt that only follows background work leaves a turn that had its answer.
    if (this.#answer && !wakes) {
      log.at = undefined;
      log.finish(this.#answer);
    }
    log.at = time(record.timestamp);
    if (!log.isOpen || !(wakes || log.runId === record.promptId)) this.#open(record);
    this.#unanswered = this.#answer = undefined;
    if (prompt) this.#say(prompt);
    log.guess(CUT_OFF);
    log.at = now;
  }

  #say(prompt: string): void {
    const wakes = isWakeUp(prompt);
    if (wakes) for (const id of finishedTasks(prompt)) this.calls.background.delete(id);
    this.log.add({ type: wakes ? "system" : "command", content: prompt });
  }

  /** Work that follows an ending, as when a Stop hook sends the agent back, is a run of its own. */
  #work(record: Json, isNewReply: boolean): void {
    if (this.#unanswered) this.#begin(this.#unanswered.record, this.#unanswered.prompt);
    else if (!this.log.runId || (!this.log.isOpen && isNewReply)) this.#open(record);
  }

  #user(record: Json): void {
    const { log } = this;
    const said = spokenText(object(record.message));
    if (hasToolEvents(record) || isInterrupt(said)) {
      this.#work(record, false);
      this.calls.read(record);
      if (!log.isOpen) return;
      if (isInterrupt(said)) log.finish(INTERRUPTED);
      else if (record.toolEndsTurn === true) log.finish({ status: "succeeded" });
      else log.guess(CUT_OFF);
    } else if (isHookStop(said)) {
      if (this.#unanswered) this.#work(record, false);
      if (log.isOpen) log.finish({ status: "cancelled", detail: said });
    } else if (record.isMeta !== true && record.isCompactSummary !== true) {
      const command = slashCommand(said);
      if (command || isLocalEcho(said)) this.#unanswered = command ? { record, prompt: command } : undefined;
      else this.#begin(record, said);
    }
  }

  #attachment(record: Json, attachment: Json): void {
    const prompt = attachment.type === "queued_command" && spokenText({ content: attachment.prompt });
    if (!this.log.isOpen) {
      if (prompt) this.#unanswered = { record, prompt };
      return;
    }
    if (prompt) this.#say(prompt);
    if (attachment.type === "hook_deferred_tool") this.log.guess(DEFERRED);
    if (attachment.type === "max_turns_reached") this.log.finish({ status: "failed", detail: "error_max_turns" });
    if (attachment.type === "hook_stopped_continuation") {
      this.log.finish({ status: "cancelled", detail: text(attachment.message) ?? "A hook stopped the turn" });
    }
  }

  #assistant(record: Json): void {
    const message = object(record.message);
    const said = spokenText(message);
    // Claude Code carries on by itself after a reply that was too long.
    if (said === "No response requested." || record.error === "max_output_tokens") return;
    const reply = replyId(record);
    this.#work(record, !reply || reply !== this.#lastReply);
    this.#lastReply = reply;
    this.#answer = undefined;
    if (record.isApiErrorMessage === true) this.#fail(said || (text(record.error) ?? "API error"), record);
    else this.#reply(record, said, message.stop_reason);
  }

  #reply(record: Json, said: string, stop: unknown): void {
    const { log } = this;
    if (said) log.add({ type: "chat_assistant", content: said });
    this.calls.read(record);
    const answer: RunEnding = { status: "succeeded", detail: said || undefined };
    if (awaitsResult(record) || (stop ? !LAST_STOPS.has(stop) : !said)) {
      if (stop === "refusal") log.guess({ status: "failed", detail: said || "The model refused" });
      else log.guess(CUT_OFF);
      return;
    }
    // Esc saves the partial answer with `stop_sequence`, and the interrupt marker a moment later.
    if (stop === "end_turn" && said) log.finish(answer);
    else if (log.isOpen) log.guess(answer);
    if (this.calls.background.size > 0) this.#pause();
  }

  #fail(message: string, record: Json): void {
    const { resetsAt } = object(record.quotaLimits ?? object(record.apiErrorParams).rate_limit_info);
    const error = { ...claudeError(message, record.error), resetsAt: time(resetsAt) };
    const ending: RunEnding = { status: "failed", detail: message };
    // A full context may be compacted, and the turn then goes on.
    if (classifyError(message) === "context_overflow") this.log.guess(ending, error);
    else this.log.finish(ending, error);
  }
}
