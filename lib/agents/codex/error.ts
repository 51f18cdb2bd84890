import { amount, isObject, type Json, object, parseJson, text, time } from "../../capture/json.ts";

/** Codex passes a provider's JSON reply on as its message. The sentence in it goes first, for people to read. */
export function codexErrorText(error: unknown): string {
  const raw = (text(error) ?? text(object(error).message))?.trim() || "The turn failed";
  const reply = parseJson(raw);
  const sentence = isObject(reply) && (text(object(reply.error).message) ?? text(reply.message) ?? text(reply.detail));
  return sentence ? `${sentence}\n${raw}` : raw;
}

/** When the last of the usage windows that are full starts again. The error's own text gives a time with no zone. */
export function fullWindowsResetAt({ primary, secondary }: Json): number | undefined {
  const full = [primary, secondary].map(object).filter(({ used_percent }) => (amount(used_percent) ?? 0) >= 100);
  return Math.max(0, ...full.map(({ resets_at }) => time(resets_at) ?? 0)) || undefined;
}
