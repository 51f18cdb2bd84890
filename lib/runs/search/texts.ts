import type { SearchHit } from "../../contract/search.ts";
import type { StoredRow } from "../../rules/commit/state.ts";
import { readable } from "../../view/text.ts";

/** What is searched, and how it is folded, are part of the stored format: each run's gram filter is built on them. */
export type Text = [field: SearchHit["field"], text: string];

const LOOKS_LIKE_JSON = /^\s*[{[]\s*["{[]/;
const STRING = String.raw`"(?:[^"\\]|\\.)*`;
/** A list of strings, or one string, which may be cut short. */
const STRINGS = new RegExp(String.raw`\[\s*${STRING}"(?:\s*,\s*${STRING}")+\s*\]|${STRING}"?`, "g");
const ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;

const unescaped = (literal: string): string => literal.replace(ESCAPE, (code) => JSON.parse(`"${code}"`));

/**
 * Serialised JSON with its strings as they were written, and a list of them, such as a command's words, as one line.
 */
function asWritten(body: string): string {
  if (!LOOKS_LIKE_JSON.test(body)) return body;
  return body.replace(STRINGS, (found) => {
    if (found.startsWith('"')) return unescaped(found);
    const words = found.match(new RegExp(`${STRING}"`, "g")) ?? [];
    return `[${words.map((word) => unescaped(word.slice(1, -1))).join(" ")}]`;
  });
}

/** In lower case, and as long as before, so that a place in it is a place in the text. */
export const folded = (text: string): string => text.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

type Stored = [field: Text[0], text: string | null | false];

function storedTexts(row: StoredRow, withResults: boolean): Stored[] {
  switch (row.type) {
    case "run_start":
      return [["objective", row.objective]];
    case "brain":
    case "command":
    case "chat_user":
      return [["content", row.content]];
    case "tool_start":
      return [["args", row.args]];
    case "tool_call":
      return [
        ["args", row.args],
        ["result", withResults && row.result],
      ];
    case "engine_error":
      return [["message", row.message]];
    case "run_end":
      return [["detail", (withResults || row.status !== "succeeded") && row.detail]];
    case "waiting":
      return [["detail", withResults && row.detail]];
    default:
      return "content" in row ? [["content", withResults && row.content]] : [];
  }
}

/** A row's searchable texts, as a person sees them. */
export const textsOf = (row: StoredRow, withResults: boolean): Text[] =>
  storedTexts(row, withResults).flatMap(([field, text]): Text[] =>
    text ? [[field, readable(field === "args" || field === "result" ? asWritten(text) : text)]] : [],
  );
