import { amount, type Json, object, text } from "../../capture/json.ts";
import type { ModelRequest } from "../../capture/spend/prices.ts";
import { tokenCount, tokensBesideCache } from "../../capture/spend/tokens.ts";
import { describeCalls } from "../../capture/tools.ts";

export const describePiCall = describeCalls({
  shell: "bash powershell",
  edit: "edit write",
  read: "read grep find ls",
});

/** A stream and a saved session begin alike. */
export const isHeader = (record: Json): boolean => record.type === "session" && "id" in record && "cwd" in record;

export const errorIn = (message: Json): string | undefined =>
  message.stopReason === "error" ? (text(message.errorMessage) ?? "The model call failed") : undefined;

export function requestIn(message: Json): Omit<ModelRequest, "key"> {
  const usage = object(message.usage);
  return {
    ...tokensBesideCache({ ...usage, cached: usage.cacheRead }),
    cacheWriteHour: tokenCount(usage.cacheWrite1h),
    model: text(message.model),
    provider: text(message.provider),
    costUsd: amount(object(usage.cost).total),
  };
}
