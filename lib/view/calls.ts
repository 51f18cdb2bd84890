import type { RowOf, ToolCallCounts } from "../contract/rows.ts";
import { firstChars } from "../contract/text.ts";
import { duration, plural } from "../contract/words.ts";
import { readable, withRealControls } from "./text.ts";

export type CallRow = RowOf<"tool_start" | "tool_call">;
export type CallStatus = "ok" | "failed" | "unobserved" | "open";

const MAX_HEADLINE_CHARS = 300;

/** The arguments that say best what a call is about, best first. */
const TELLING_ARGUMENTS = ["command", "cmd", "pattern", "query", "url", "file_path", "path", "description", "prompt"];

export function callStatusOf(call: CallRow): CallStatus {
  if (call.type === "tool_start") return "open";
  return call.ok === null ? "unobserved" : call.ok ? "ok" : "failed";
}

/** Only a measured call "took" a time. One whose result was never seen was merely open for it. */
export function timingOf(receipt: RowOf<"tool_call">): { ms: number; verb: string; amount: string } | undefined {
  const [ms, verb] = receipt.settled === "synthetic" ? [receipt.openMs, "open for"] : [receipt.durationMs, "took"];
  return ms == null ? undefined : { ms, verb, amount: duration(ms) };
}

/** The arguments as an object, if they are one. Cut or printed arguments are only text. */
export function argumentsOf(args: string): Record<string, unknown> | undefined {
  try {
    return args.startsWith("{") ? JSON.parse(args) : undefined;
  } catch {
    return undefined;
  }
}

/** One line that says what a call is about. */
export function headlineOf(args: string | null): string {
  const named = argumentsOf(args ?? "");
  const telling = TELLING_ARGUMENTS.map((name) => named?.[name]).find((value) => value && isWords(value));
  const text = telling ? [telling].flat().join(" ") : args === "{}" ? "" : withRealControls(args ?? "");
  const line = readable(text).replace(/\s+/g, " ").trim();
  return line.length > MAX_HEADLINE_CHARS ? `${firstChars(line, MAX_HEADLINE_CHARS)}…` : line;
}

const isWords = (value: unknown): boolean => [value].flat().every((word) => typeof word === "string");

/** What a reader must know before trusting a call's row. */
export function caveatsOf(call: CallRow): string[] {
  const receipt = call.type === "tool_call" ? call : undefined;
  return [
    receipt?.settled === "synthetic" ? "no result observed" : receipt?.ok === null && "no verdict observed",
    receipt?.denied && "denied permission",
    receipt?.settled === "recovered" && "recovered",
    call.undeclared && "undeclared tool",
    call.source === "pane" && "read from the pane",
    call.bodies === "withheld" && "bodies withheld",
  ].filter((caveat) => typeof caveat === "string");
}

/** What is missing from a stored text, and who cut it. */
export function lossOf(dropped: number | undefined, isCutByRunner?: boolean): string | undefined {
  const losses = [dropped && `${plural(dropped, "character")} not stored`, isCutByRunner && "cut by the runner"];
  return losses.filter(Boolean).join("; ") || undefined;
}

export const CALLS_NOT_VISIBLE = "calls not visible";

/** `callsVisible` is the run's. Where a route cannot see calls, a count of none would be a claim. */
export function countsOf({ total, failed, unobserved, undeclared }: ToolCallCounts, callsVisible = true): string {
  if (!callsVisible) return CALLS_NOT_VISIBLE;
  const notable = Object.entries({ failed, unobserved, undeclared }).filter(([, count]) => count);
  return [plural(total, "call"), ...notable.map(([name, count]) => `${count} ${name}`)].join(", ");
}
