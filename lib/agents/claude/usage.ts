import { amount, type Json, object, objects, text, time } from "../../capture/json.ts";
import type { Meter, ModelTotal } from "../../capture/spend/meter.ts";
import type { ModelRequest } from "../../capture/spend/prices.ts";
import { addTokens, tokenCount, tokensBesideCache, tokensSince } from "../../capture/spend/tokens.ts";
import { claudeTokens } from "./messages.ts";

/** The kinds of `usage.iterations` that a reply's own counts leave out. */
const BILLED_APART = new Set<unknown>(["advisor_message", "compaction"]);

function requestOf(key: string, model: unknown, usage: Json): ModelRequest {
  return {
    ...claudeTokens(usage),
    key,
    model: text(model),
    cacheWriteHour: tokenCount(object(usage.cache_creation).ephemeral_1h_input_tokens),
    searches: tokenCount(object(usage.server_tool_use).web_search_requests),
    tier: usage.speed === "fast" ? "fast" : undefined,
  };
}

/** The last request that was seen with a message id. */
interface LastRequest {
  /** How many earlier requests had the same id. */
  index: number;
  input: number;
  endedTurn: boolean;
  userRecords: number;
}

/** Finds the model requests in records. Give it every user and assistant record, in order. */
export class Requests {
  readonly #last = new Map<string, LastRequest>();
  #userRecords = 0;

  /** One reply is several records, which give the same keys. A record that `isRepeat` never starts a request. */
  read(record: Json, isRepeat = false): ModelRequest[] {
    if (record.type === "user") this.#userRecords++;
    const message = object(record.message);
    const id = text(message.id) ?? text(record.uuid);
    if (record.type !== "assistant" || !message.usage || !id) return [];
    const key = `${id} ${text(record.requestId) ?? this.#indexOf(id, message, isRepeat)}`;
    const usage = object(message.usage);
    const apart = objects(usage.iterations).filter(({ type }) => BILLED_APART.has(type));
    return [
      requestOf(key, message.model, usage),
      ...apart.map((each, index) => requestOf(`${key} ${index}`, each.model ?? message.model, each)),
    ];
  }

  /**
   * A relay can give every reply one id, so a user record between two replies starts a new request. The exception is
   * the result of a tool that ran while its reply was still streaming: the rest of that reply has the same input.
   */
  #indexOf(id: string, message: Json, isRepeat: boolean): number {
    const last = this.#last.get(id);
    if (last && isRepeat) return last.index;
    const { input } = claudeTokens(message.usage);
    const userRecords = this.#userRecords;
    const isNext = last && userRecords > last.userRecords && (input !== last.input || last.endedTurn || last.index > 0);
    const index = (last?.index ?? 0) + (isNext ? 1 : 0);
    this.#last.set(id, { index, input, endedTurn: message.stop_reason === "end_turn", userRecords });
    return index;
  }
}

/** Claude Code's own totals by model, which include subagents. */
export function modelTotals(modelUsage: unknown): Map<string, ModelTotal> {
  return new Map(
    Object.entries(object(modelUsage)).map(([model, value]) => {
      const usage = object(value);
      const tokens = tokensBesideCache({
        input: usage.inputTokens,
        cached: usage.cacheReadInputTokens,
        cacheWrite: usage.cacheCreationInputTokens,
        output: usage.outputTokens,
      });
      // The totals name a model with its context size, and the replies do not.
      return [model.replace(/\[\w+\]$/, ""), { ...tokens, costUsd: amount(usage.costUSD) }];
    }),
  );
}

export const totalSince = (total: ModelTotal, before: ModelTotal | undefined): ModelTotal =>
  before ? { ...tokensSince(total, before), costUsd: amount((total.costUsd ?? 0) - (before.costUsd ?? 0)) } : total;

/**
 * Meters a stream. A reply is printed before its output has been counted, so the totals in a `result` correct that.
 * After a resume, `modelUsage` includes earlier invocations; only recent versions say what is new.
 */
export function streamSpend(meter: Meter): (record: Json) => void {
  const sums = new Map<string, ModelTotal>();
  const requests = new Requests();
  let hasSubagents = false;
  return (record) => {
    for (const request of requests.read(record)) meter.note({ ...request, at: time(record.timestamp) });
    hasSubagents ||= record.subtype === "task_started" || !!record.parent_tool_use_id;
    if (record.type !== "result") return;

    const added = modelTotals(record.model_usage_since_last_result);
    for (const [model, total] of added) {
      const sum = sums.get(model);
      sums.set(model, sum ? { ...addTokens(sum, total), costUsd: (sum.costUsd ?? 0) + (total.costUsd ?? 0) } : total);
    }
    const running = modelTotals(record.modelUsage);
    const includesEarlier = [...running].some(([model, { input }]) => {
      const counted = meter.counted(model).input;
      return counted > 0 && input > counted && !hasSubagents;
    });
    const totals = record.model_usage_since_last_result ? sums : includesEarlier ? [] : running;
    for (const [model, total] of totals) meter.state(model, total);
  };
}
