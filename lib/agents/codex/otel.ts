import { type Json, text } from "../../capture/json.ts";
import type { Span } from "../../capture/otlp/spans.ts";
import {
  type AgentTelemetry,
  type CallFact,
  count,
  durationOf,
  type Fact,
  flag,
  unredacted,
} from "../../capture/otlp/telemetry.ts";
import { tokensWithCache } from "../../capture/spend/tokens.ts";
import { readOutput } from "./items.ts";
import { describeCodexCall, isInteractive, SCRIPT_TOOL } from "./tools.ts";

/** Its spans have no mark of their own, so they are known by the name that each of its front ends gives itself. */
const SERVICES = /^codex[_-](exec|cli|tui|vscode|sdk|mcp|app|desktop)/i;
/** It runs only once the model has given its answer, and the turn's own span has no status. */
const ANSWERED = "run_turn_stop_hooks";
const TURN_TOKENS = "codex.turn.token_usage.";

/** `success` says that the tool ran. How its command did is in the lines before the output. */
function commandOk({ success, output }: Json): boolean | null {
  const header = text(output)?.split(/^Output:/m, 1)[0] ?? "";
  const code = /^(?:Process exited with code|Exit code:) (-?\d+)$|"exit_code":(-?\d+)[^{]*\}\}$/m.exec(header);
  if (flag(success) === false) return false;
  if (code) return Number(code[1] ?? code[2]) === 0;
  return /^Process running with session/m.test(header) ? null : flag(success);
}

const call = (from: Json, tool = text(from.tool_name)): CallFact => ({
  kind: "call",
  callId: text(from.call_id),
  tool,
  details: describeCodexCall(tool, from.arguments),
  isWrapper: tool === SCRIPT_TOOL,
});

function requestFacts(from: Json): Fact[] {
  const error = text(from["error.message"]);
  return [error ? { kind: "step", state: "failed", error } : { kind: "step", state: "working" }];
}

function logFacts(name: string, from: Json, isTraced: boolean): Fact[] {
  switch (name) {
    case "codex.user_prompt":
      return [
        {
          kind: "prompt",
          text: unredacted(from.prompt),
          interactive: isInteractive(from.originator),
          isEndless: !isTraced,
        },
      ];
    case "codex.api_request":
      return requestFacts(from);
    case "codex.tool_decision":
      return [call(from)];
    case "codex.tool_result": {
      const end = {
        ok: commandOk(from),
        denied: readOutput(from.output).denied,
        result: from.output,
        durationMs: count(from.duration_ms),
      };
      return [{ ...call(from), args: from.arguments, end }];
    }
    case "codex.sse_event": {
      if (from.input_token_count === undefined) return [];
      const tokens = tokensWithCache({
        input: count(from.input_token_count),
        cached: count(from.cached_token_count),
        cacheWrite: count(from.cache_write_token_count),
        output: count(from.output_token_count),
      });
      return [{ kind: "usage", model: text(from.model), tokens }];
    }
    case "codex.agent_communication": {
      const conversation = from.kind === "spawn" && text(from.receiver_thread_id);
      return conversation ? [{ kind: "subagent", conversation }] : [];
    }
    default:
      return [];
  }
}

function eventFacts(from: Json): Fact[] {
  const child = from["event.name"] === "codex.multi_agent.spawned" && text(from.child_thread_id);
  if (child) return [{ kind: "subagent", conversation: child }];
  if (from["event.name"] === "codex.user_prompt") return [{ kind: "prompt" }];
  return from["event.name"] === "codex.api_request" ? requestFacts(from) : [];
}

function spanFacts(span: Span): Fact[] {
  const { name, attributes: from, events } = span;
  if (name === ANSWERED) return [{ kind: "step", state: "answered" }];
  if (name === "session_task.turn") {
    const tokens = tokensWithCache({
      input: count(from[`${TURN_TOKENS}input_tokens`]),
      cached: count(from[`${TURN_TOKENS}cached_input_tokens`]),
      cacheWrite: count(from[`${TURN_TOKENS}cache_write_input_tokens`]),
      output: count(from[`${TURN_TOKENS}output_tokens`]),
    });
    const usage: Fact[] = tokens.input > 0 ? [{ kind: "usage", model: text(from.model), tokens }] : [];
    return [...usage, { kind: "over" }];
  }
  const ready = events.find((event) => event["event.name"] === "codex.tool_result_ready");
  if (!ready) return events.flatMap(eventFacts);
  return [{ ...call(ready), end: { ok: null, durationMs: durationOf(span) }, isFallback: true }];
}

const conversationOf = (span: Span | undefined): string | undefined =>
  [span?.attributes, ...(span?.events ?? [])].map((from) => text(from?.["conversation.id"])).find(Boolean);

export const codexTelemetry: AgentTelemetry = {
  setUp: { file: "config.toml" },
  log({ name, traceId, at, attributes }) {
    if (!name.startsWith("codex.")) return undefined;
    const conversation = text(attributes["conversation.id"]) ?? text(attributes.sender_thread_id);
    const facts = logFacts(name, attributes, traceId !== undefined);
    return { conversation, turn: traceId, at, facts, sharesTurn: true };
  },
  trace({ instanceId, traceId: turn, spans }) {
    if (!SERVICES.test(instanceId) || spans.some(({ kind }) => kind !== "other")) return undefined;
    const byId = new Map(spans.map((span) => [span.id, span]));
    return spans.map((span) => ({
      conversation: conversationOf(span) ?? conversationOf(byId.get(span.parentId ?? "")),
      ...{ turn, at: span.endedAt, facts: spanFacts(span), sharesTurn: true },
      // The span that marks an answer does not name its conversation, and its parent can be in the next batch.
      gives: span.name === "run_turn" ? span.id : undefined,
      needs: span.name === ANSWERED ? span.parentId : undefined,
    }));
  },
};
