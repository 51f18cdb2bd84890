import { CUT_OFF, INTERRUPTED } from "../../capture/adapter.ts";
import { contentText, mediaNote, spokenText } from "../../capture/content.ts";
import { type Json, object, objects, text, time } from "../../capture/json.ts";
import type { SessionReader } from "../../capture/sessions/store.ts";
import type { TurnLog } from "../../capture/sessions/turn-log.ts";
import { tokenCount, tokensWithCache } from "../../capture/spend/tokens.ts";
import { commandFailed, SHELL_TOOL, unwrapped } from "./shell.ts";
import { describeGeminiCall, isRefusal } from "./tools.ts";

/** Older versions write a call only once it is over. One that writes them at once does so well within this. */
const CALLS_FOLLOW_MS = 5_000;
const FINISHED = new Set<unknown>(["success", "error", "cancelled"]);
/** Gemini CLI writes these as the user's messages, though nobody typed them. */
const NOT_TYPED =
  /^(?:<session_context>|<state_snapshot>|System: |Please continue\.$|I ran the following shell command:\n```)/;
/** Nobody types a prompt this soon after cancelling one. */
const EARLY_CANCEL_MS = 500;
const TAKEN_BACK = "Gemini CLI took the prompt back unanswered, as it does when the API refuses it";

/** Gemini CLI puts a bracketed note of its own in the place of a reply that never came. */
const isFiller = ({ model, tokens, toolCalls }: Json, said: string): boolean =>
  !model && !tokens && objects(toolCalls).length === 0 && said.startsWith("[") && said.endsWith("]");

function resultOf(call: Json): { ok: boolean; denied?: boolean; result: string } {
  const responses = objects(call.result).map((part) => object(object(part.functionResponse).response));
  const said = responses.map((response) => unwrapped(contentText(response.output ?? response.error))).join("\n");
  const shown = text(call.resultDisplay);
  const failed = call.status !== "success" || (call.name === SHELL_TOOL && commandFailed(said, shown));
  const media = objects(call.result)
    .flatMap((part) => [part, ...objects(object(part.functionResponse).parts)])
    .flatMap(({ inlineData }) =>
      inlineData ? mediaNote(text(object(inlineData).mimeType) ?? "file", inlineData) : [],
    );
  return {
    ok: !failed,
    denied: call.status === "success" ? undefined : isRefusal(said),
    result: [said || (shown ?? ""), ...media].join("\n"),
  };
}

/** A message is written again each time that it grows, and nothing marks the end of a turn. */
export function geminiSession(log: TurnLog): SessionReader {
  /** The messages, starts and results that have been told. */
  const told = new Set<string>();
  const isNew = (key: string): boolean => told.size < told.add(key).size;
  /** The newest reply. Its words wait in case the next record has more of them. */
  let reply: { id: string; said: string; at: number | undefined } | undefined;
  /** The last turn that had a reply. */
  let answered: string | undefined;
  /** A cancel that was the last message. It can be written just before the prompt that it cancels. */
  let cancel: { at: number | undefined; undo(): void } | undefined;

  function speak(): void {
    if (reply?.said && isNew(`said ${reply.id} ${reply.said.length}`)) {
      log.add({ type: "chat_assistant", content: reply.said, at: reply.at });
    }
  }

  function call(call: Json, callId: string, messageId: string): void {
    const args = object(call.args);
    if (isNew(`start ${messageId} ${callId}`)) {
      log.add({
        type: "tool_start",
        callId,
        tool: text(call.name) ?? "unknown",
        args: call.args,
        ...describeGeminiCall(text(call.name), call.args, log.about.cwd),
      });
      if (args.agent_name) log.launch({ callId, prompt: text(args.prompt) });
    }
    if (!FINISHED.has(call.status)) log.about.settlesMs = CALLS_FOLLOW_MS;
    if (!FINISHED.has(call.status) || !isNew(`result ${messageId} ${callId}`)) return;
    if (text(call.agentId)) log.launch({ callId, id: text(call.agentId) });
    log.at = time(call.timestamp) ?? log.at;
    log.add({ type: "tool_call", callId, ...resultOf(call) });
  }

  function answer(id: string, message: Json, said: string): void {
    if (!log.runId) log.open(id);
    answered = log.runId;
    const isLatest = isNew(id) || reply?.id === id;
    if (isLatest) {
      reply = { id, said, at: log.at };
      cancel = undefined;
    }
    const { input, cached, output, thoughts, tool } = object(message.tokens);
    const counts = {
      input: tokenCount(input) + tokenCount(tool),
      cached,
      output: tokenCount(output) + tokenCount(thoughts),
    };
    log.spend({ ...tokensWithCache(counts), key: id, model: text(message.model) });
    const calls = objects(message.toolCalls);
    if (calls.length > 0) speak();
    for (const each of calls) if (text(each.id)) call(each, String(each.id), id);
    if (!isLatest) return;
    if (calls.length === 0) log.guess(said ? { status: "succeeded", detail: said } : CUT_OFF);
    else log.guess(calls.every(({ status }) => status === "cancelled") ? INTERRUPTED : CUT_OFF);
  }

  function prompt(id: string, content: string): void {
    const isCancelled = (log.at ?? Number.NaN) - (cancel?.at ?? Number.NaN) <= EARLY_CANCEL_MS;
    if (isCancelled) cancel?.undo();
    cancel = undefined;
    log.open(id);
    log.add({ type: "command", content });
    if (isCancelled) log.guess(INTERRUPTED);
  }

  function read(message: Json): void {
    const id = text(message.id);
    if (!id) return;
    if (id !== reply?.id) speak();
    log.at = time(message.timestamp);
    const parts = objects(message.displayContent ?? message.content).filter(({ thought }) => !thought);
    const said = spokenText(parts.length > 0 ? { content: parts } : message);
    if (message.type === "gemini" && !isFiller(message, said)) answer(id, message, said);
    if (message.type === "gemini" || !said || !isNew(id)) return;
    if (message.type === "user" && !NOT_TYPED.test(said) && !parts.some((part) => part.functionResponse)) {
      prompt(id, said);
    } else if (message.type === "error" && said.startsWith("[API Error")) {
      log.guess({ status: "failed", detail: said }, { type: "engine_error", message: said });
    } else if (message.type === "info" && said === "Request cancelled.") {
      cancel = { at: log.at, undo: log.guessForNow(INTERRUPTED) };
    }
  }

  return {
    read(record) {
      log.about.sessionId ??= text(record.sessionId);
      if (log.runId && record.$rewindTo === log.runId && log.runId !== answered) log.giveUp(TAKEN_BACK);
      // Once there are turns, a list of all messages is only the history as the model is now shown it.
      const listed = record.messages ?? (log.runId ? undefined : object(record.$set).messages);
      for (const message of listed ? objects(listed) : [record]) read(message);
    },
    caughtUp: speak,
  };
}
