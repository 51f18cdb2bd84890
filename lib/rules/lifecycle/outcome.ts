import type { RunStatus } from "../../contract/terms.ts";

/** A driver writes its status word in lower case. A capitalised word counts only alone, or before a dash or colon. */
const STATUS_WORD = /^\s*([A-Za-z_]+)[ \t]*(?:[—–:\n]|-+\s|[.!]?\s*$)|^\s*([a-z_]+)\b/;

const STATUS_BY_WORD = new Map<string, RunStatus>([
  ["done", "succeeded"],
  ["succeeded", "succeeded"],
  ["success", "succeeded"],
  ["failed", "failed"],
  ["stuck", "failed"],
  ["max_steps", "failed"],
  ["needs_input", "failed"],
  ["waiting", "failed"],
  ["cancelled", "cancelled"],
]);

/** Words that the status already says. The others stay in the detail. */
const PLAIN_WORDS = new Set(["done", "succeeded", "success", "failed", "cancelled"]);

/** Reads a driver's `<word> — <detail>`. Anything else is a notice that the run was closed. */
export function readOutcome(content: string): { status: RunStatus; detail: string | null } {
  const [lead = "", setApart, runningOn = ""] = STATUS_WORD.exec(content) ?? [];
  const word = (setApart ?? runningOn).toLowerCase();
  const detail = (setApart && PLAIN_WORDS.has(word) ? content.slice(lead.length) : content).trim();
  return { status: STATUS_BY_WORD.get(word) ?? "cancelled", detail: detail || null };
}
