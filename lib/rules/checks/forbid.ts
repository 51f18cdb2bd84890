import { REDACTED } from "../../scrub/scrub.ts";
import type { CallRow } from "../commit/state.ts";
import { areArgsWhole } from "./call-kinds.ts";
import type { Evidence } from "./evidence.ts";
import { remembered } from "./remembered.ts";

const spaced = (text: string): string => text.replace(/(?:\s|\\\n)+/g, " ");

/** Arguments may be cut, so they are read as text and not parsed. The strings of a list read as words. */
function asTyped(args: string): string {
  if (!/^\s*[[{]/.test(args)) return args;
  return args.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])|"\s*,\s*"(?![^"]*"\s*:)/g, (found) =>
    found.startsWith("\\") ? JSON.parse(`"${found}"`) : " ",
  );
}

/** A text that held a secret was scrubbed like any other, and would match every secret. */
export const isSearchable = (text: string): boolean => !text.includes(REDACTED);

const sought = remembered((text) => ({
  phrase: spaced(text),
  longestWord: text.split(/[^\w-]/).reduce((longest, word) => (word.length > longest.length ? word : longest)),
}));

function contains(args: string, text: string, mayHide: boolean): boolean {
  const { phrase, longestWord } = sought(text);
  if (!mayHide && !args.includes(longestWord)) return false;
  return isSearchable(text) && spaced(asTyped(args)).includes(phrase);
}

export function noteForbidden(evidence: Evidence, texts: readonly string[], call: CallRow): void {
  if (evidence.forbidden) return;
  const args = call.args ?? "";
  // Only a \u escape can hide a word, so most arguments need no decoding to be ruled out.
  const mayHide = args.includes("\\u");
  const index = texts.findIndex((text) => contains(args, text, mayHide));
  if (index >= 0) evidence.forbidden = { seq: call.seq, index };
  // A start may leave its arguments to its receipt.
  else if (call.type === "tool_call" && !areArgsWhole(call)) evidence.unsearched ??= call.seq;
}
