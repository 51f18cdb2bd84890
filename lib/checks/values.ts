// The kinds of value that checks take, as schemas and as the text of a flag.
import type * as z from "zod";

export const textSchema = (zod: typeof z, maxChars: number): z.ZodType<string, string> =>
  zod.string().max(maxChars).regex(/\S/, "expected some text");

export function parseText(text: string, maxChars: number): string {
  if (text.trim() && text.length <= maxChars) return text;
  throw new Error(`Expected some text, of at most ${maxChars} characters.`);
}

const UNIT_SECONDS: Record<string, number> = { "": 1, s: 1, m: 60, h: 3_600, d: 86_400 };
const LENGTH = /(\d+(?:\.\d+)?) ?([smhd]?)/g;

/** `90`, `90s`, `1.5h` or `1h30m`, in seconds. */
export function parseSeconds(value: string): number {
  const text = value.trim().toLowerCase();
  const parts = [...text.matchAll(LENGTH)];
  const seconds = parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0), 0);
  const isWhole = !text.replace(LENGTH, "").trim() && (parts.length === 1 || parts.every(([, , unit]) => unit));
  if (isWhole && seconds > 0 && Number.isFinite(seconds)) return seconds;
  throw new Error("Expected a length of time, such as 90s, 30m, 1h30m or 2d.");
}

/** In plain digits, since no flag takes an exponent. */
export const formatNumber = (amount: number): string[] => [amount.toFixed(9).replace(/\.?0+$/, "")];
