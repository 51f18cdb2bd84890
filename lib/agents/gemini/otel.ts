import { type Json, object, objects, parseJson, text } from "../../capture/json.ts";
import type { Span } from "../../capture/otlp/spans.ts";
import { type AgentTelemetry, count, durationOf, type Fact, flag } from "../../capture/otlp/telemetry.ts";
import { tokensWithCache } from "../../capture/spend/tokens.ts";
import { describeGeminiCall, isRefusal } from "./tools.ts";

const isMain = ({ role = "main" }: Json): boolean => role === "main";

/** No record marks a turn's end. The reply's text, where it is exported, shows one that asks for no call. */
function replySteps({ response_text }: Json): Fact[] {
  const reply = parseJson(text(response_text) ?? "");
  if (reply === undefined) return [{ kind: "step", state: "unknown" }];
  const parts = objects([reply].flat())
    .flatMap(({ candidates }) => objects(candidates))
    .flatMap(({ content }) => objects(object(content).parts));
  const isAnswer = parts.some((part) => text(part.text) && !part.thought) && !parts.some((part) => part.functionCall);
  if (!isAnswer) return [{ kind: "step", state: "working" }];
  return [
    { kind: "step", state: "answered" },
    { kind: "over", inferred: true },
  ];
}

/** The API's reply, which may be wrapped again, in the words that the agent itself prints. */
function errorText(value: unknown): string | undefined {
  const { message, code } = object(object(parseJson(text(value) ?? "")).error);
  if (!text(message)) return text(value);
  const inner = errorText(message);
  return inner === message && code ? `${inner} (Status: ${code})` : inner;
}

function logFacts(name: string, from: Json): Fact[] {
  switch (name) {
    case "gemini_cli.user_prompt":
      return [{ kind: "prompt", text: text(from.prompt), interactive: flag(from.interactive) === true }];
    case "gemini_cli.tool_call": {
      // A command that failed is a `success`.
      const { exitCode, isError } = object(parseJson(text(from.metadata) ?? ""));
      const result = text(from.error) ?? (exitCode ? `Exit code: ${exitCode}` : undefined);
      const denied = from.decision === "reject" || isRefusal(text(from.error));
      const [tool, args] = [text(from.function_name), from.function_args];
      const end = {
        ok: exitCode || isError ? false : flag(from.success),
        denied,
        result,
        durationMs: count(from.duration_ms),
      };
      return [{ kind: "call", callId: undefined, tool, args, details: describeGeminiCall(tool, args), end }];
    }
    case "gemini_cli.api_response": {
      const sum = (...counts: unknown[]): number =>
        counts.reduce((total: number, each) => total + (count(each) ?? 0), 0);
      const tokens = tokensWithCache({
        input: sum(from.input_token_count, from.tool_token_count),
        cached: count(from.cached_content_token_count),
        output: sum(from.output_token_count, from.thoughts_token_count),
      });
      return [{ kind: "usage", model: text(from.model), tokens }, ...(isMain(from) ? replySteps(from) : [])];
    }
    case "gemini_cli.api_error":
      return isMain(from) ? [{ kind: "step", state: "failed", error: errorText(from.error) ?? "API error" }] : [];
    case "gemini_cli.plan.approval_mode_duration":
      // With no terminal, this is the last thing that the process logs.
      return flag(from.interactive) === false ? [{ kind: "over", inferred: true }] : [];
    default:
      return [];
  }
}

/** A call's span is OK whatever its command did. */
function spanFacts(span: Span): Fact[] {
  const { attributes: from, error } = span;
  if (span.name !== "tool_call") return [];
  const end = { ok: error ? false : null, result: error, durationMs: durationOf(span) };
  const [callId, tool] = [text(from["gen_ai.tool.call_id"]), text(from["gen_ai.tool.name"])];
  return [{ kind: "call", callId, tool, details: describeGeminiCall(tool, undefined), end, isFallback: true }];
}

export const geminiTelemetry: AgentTelemetry = {
  setUp: { file: "settings.json", variable: "GEMINI_TELEMETRY_ENABLED" },
  log: ({ name, at, attributes }) =>
    name.startsWith("gemini_cli.")
      ? { conversation: text(attributes["session.id"]), at, facts: logFacts(name, attributes) }
      : undefined,
  trace({ spans }) {
    if (!spans.every(({ kind, attributes }) => kind === "other" && attributes["gen_ai.agent.name"] === "gemini-cli"))
      return undefined;
    return spans.map((span) => ({
      ...{ conversation: text(span.attributes["gen_ai.conversation.id"]), at: span.endedAt },
      facts: spanFacts(span),
    }));
  },
};
