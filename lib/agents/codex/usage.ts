import { type Json, object, serialise, text } from "../../capture/json.ts";
import type { ModelRequest } from "../../capture/spend/prices.ts";
import { NO_TOKENS, sizeOf, tokensSince, tokensWithCache } from "../../capture/spend/tokens.ts";
import type { Tokens } from "../../contract/usage.ts";

const STANDARD_TIERS = new Set<unknown>(["default", "standard", "auto"]);

/** Reasoning is already part of the output. */
export function codexTokens(value: unknown): Tokens {
  const usage = object(value);
  return tokensWithCache({
    input: usage.input_tokens,
    cached: usage.cached_input_tokens,
    cacheWrite: usage.cache_write_input_tokens,
    output: usage.output_tokens,
  });
}

/** Finds the request that a record of a rollout tells of. Give it every record, copies too, since totals run on. */
export function requestFinder(): (record: Json, threadId: string | undefined) => ModelRequest | undefined {
  let model: string | undefined;
  let tier: string | undefined;
  let total = NO_TOKENS;
  let count = 0;
  /** Recent versions write a record for each request as well as the running total. */
  let hasRecords = false;
  return (record, threadId) => {
    const payload = object(record.payload);
    if (record.type === "turn_context") model = text(payload.model) ?? model;
    const settings = payload.type === "thread_settings_applied" ? object(payload.thread_settings) : {};
    if ("service_tier" in settings)
      tier = STANDARD_TIERS.has(settings.service_tier) ? undefined : text(settings.service_tier);
    if (payload.type === "task_started") hasRecords = false;
    if (record.type === "token_usage_record") {
      hasRecords = true;
      const key = text(payload.response_id) ?? serialise([threadId, count++]);
      return { ...codexTokens(payload.usage), key, tier, model: text(payload.model) ?? model };
    }
    if (payload.type !== "token_count" || !payload.info) return undefined;
    const info = object(payload.info);
    const before = total;
    total = info.total_token_usage ? codexTokens(info.total_token_usage) : total;
    // The same totals are sent again whenever the rate limits change.
    if (hasRecords || (info.total_token_usage && sizeOf(total) === sizeOf(before))) return undefined;
    const tokens = info.last_token_usage ? codexTokens(info.last_token_usage) : tokensSince(total, before);
    return { ...tokens, key: serialise([threadId, count++]), tier, model: text(info.model) ?? model };
  };
}
