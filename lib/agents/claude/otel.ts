import { type Json, text } from "../../capture/json.ts";
import type { Span } from "../../capture/otlp/spans.ts";
import {
  type AgentTelemetry,
  type CallFact,
  count,
  durationOf,
  type Fact,
  flag,
  type Observation,
  unredacted,
} from "../../capture/otlp/telemetry.ts";
import { tokensBesideCache } from "../../capture/spend/tokens.ts";
import { INTERACTIVE_ENTRYPOINTS } from "./messages.ts";
import { describeClaudeCall } from "./tools.ts";

const PREFIX = "claude_code.";

function call(from: Json): CallFact {
  const tool = text(from.tool_name) ?? text(from["gen_ai.tool.name"]);
  const args = from.tool_input ?? from.tool_parameters ?? (text(from.full_command) && { command: from.full_command });
  const callId = text(from.tool_use_id) ?? text(from["gen_ai.tool.call.id"]);
  return { kind: "call", callId, tool, args, details: describeClaudeCall(tool, args) };
}

const refusal = (from: Json): Fact[] =>
  from.decision === "reject"
    ? [{ ...call(from), end: { ok: false, denied: true, result: "Permission was denied" } }]
    : [];

function usage(from: Json): Fact {
  const tokens = tokensBesideCache({
    input: count(from.input_tokens),
    cached: count(from.cache_read_tokens),
    cacheWrite: count(from.cache_creation_tokens),
    output: count(from.output_tokens),
  });
  return { kind: "usage", model: text(from.model), tokens, costUsd: count(from.cost_usd) };
}

/** Subagents, titles and summaries make requests too, which say nothing of how the turn is going. */
const isMain = (from: Json): boolean =>
  !from.agent_id && /^(sdk|repl_main_thread)/.test(text(from.query_source ?? from.query_source_safe) ?? "sdk");

const isTyped = (from: Json): boolean => INTERACTIVE_ENTRYPOINTS.has(from["app.entrypoint"]);

function logFacts(name: string, from: Json, isTraced: boolean): Fact[] {
  switch (name) {
    case "user_prompt":
      return [{ kind: "prompt", text: unredacted(from.prompt), interactive: isTyped(from), isEndless: !isTraced }];
    case "tool_decision":
      // Without an id, a start could not be matched with its result.
      return from.decision === "reject" || !from.tool_use_id ? refusal(from) : [call(from)];
    case "tool_result":
      return [
        { ...call(from), end: { ok: flag(from.success), result: from.error, durationMs: count(from.duration_ms) } },
      ];
    case "api_request":
      return [usage(from)];
    case "api_error": {
      // It is logged once the retries are spent.
      const failed: Fact = { kind: "step", state: "failed", error: text(from.error) ?? "API error" };
      return isMain(from) ? [failed, { kind: "over", inferred: true }] : [];
    }
    default:
      return [];
  }
}

function requestFacts({ attributes: from, error }: Span): Fact[] {
  if (error) return isMain(from) ? [{ kind: "step", state: "failed", error }] : [];
  const state = from.stop_reason === "end_turn" || from.stop_reason === "stop_sequence" ? "answered" : "working";
  return isMain(from) ? [usage(from), { kind: "step", state }] : [usage(from)];
}

/** The facts of a span's start, and those of its end. */
function spanFacts(span: Span): [Fact[], Fact[]] {
  const { attributes: from, error } = span;
  switch (span.name.slice(PREFIX.length)) {
    case "interaction":
      // Its status is unset after an interrupt too, so only the model's last reply shows a success.
      return [
        [{ kind: "prompt", text: unredacted(from.user_prompt), interactive: isTyped(from) }],
        [{ kind: "over", error }],
      ];
    case "llm_request":
      return [isMain(from) ? [{ kind: "step", state: "working" }] : [], requestFacts(span)];
    case "tool":
      // Its status is unset whatever happened. The verdict is on the spans within it.
      return [[call(from)], []];
    case "tool.blocked_on_user":
      return [[], refusal(from)];
    case "tool.execution": {
      const ok = !error && flag(from.success) !== false;
      return [[], [{ ...call(from), end: { ok, result: error, durationMs: durationOf(span) } }]];
    }
    default:
      return [[], []];
  }
}

/** A turn is a trace. With traces off, the logs name it by its prompt. */
export const claudeTelemetry: AgentTelemetry = {
  setUp: { file: "settings.json", variable: "CLAUDE_CODE_ENABLE_TELEMETRY" },
  log({ name, body, traceId, at, attributes }) {
    if (!body?.startsWith(PREFIX) && !name.startsWith(PREFIX)) return undefined;
    const facts = logFacts((name || (body ?? "")).replace(PREFIX, ""), attributes, traceId !== undefined);
    return { conversation: text(attributes["session.id"]), turn: traceId ?? text(attributes["prompt.id"]), at, facts };
  },
  trace({ traceId: turn, spans }) {
    const own = spans.filter(({ name }) => name.startsWith(PREFIX));
    if (own.length === 0) return undefined;
    return own.flatMap((span): Observation[] => {
      const { "session.id": id, "gen_ai.conversation.id": named } = span.attributes;
      // On a subagent's spans, the conversation is the subagent's own.
      const conversation = text(id) ?? text(named) ?? turn;
      return spanFacts(span).map((facts, end) => ({
        conversation,
        turn,
        at: end ? span.endedAt : span.startedAt,
        facts,
      }));
    });
  },
};
