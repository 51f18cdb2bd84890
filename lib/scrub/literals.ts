import { REDACTED } from "../contract/text.ts";
import { matchAt, type Span } from "./span.ts";

/** A shorter value is too likely to be an ordinary word or number as well. */
const MIN_LITERAL_CHARS = 8;
/** What images and tutorials set. Everyone knows these, and they are the names of other things. */
const WELL_KNOWN =
  /^(?:postgres(?:ql)?|password|changeme|changeit|minioadmin|rabbitmq|keycloak|wordpress|localhost|localstack|elasticsearch|development|production|placeholder|undefined|disabled|required|optional)$/i;
const JOINED_BEFORE = /(?<=[A-Za-z\d][-_./])./y;
const JOINED_AFTER = /[-_./][A-Za-z\d]/y;

/** A value that may as well be part of a repository's or a branch's name, or an issue's number. */
export const isWordLike = (value: string): boolean =>
  /^(?:[A-Za-z][a-z]{0,15}(?:[-_][a-z]{1,8})?|\d{1,12})$/.test(value);

/** Whether a secret-named variable's value gives nothing away, as in `POSTGRES_PASSWORD=postgres`. */
export const isNoSecret = (name: string, value: string): boolean =>
  WELL_KNOWN.test(value) || name.toLowerCase().split("_").includes(value.toLowerCase());

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Each line of each literal: as it is, in a URL, and serialised once or twice. */
export function spellings(literals: readonly string[]): Set<string> {
  return new Set(
    literals
      .flatMap((literal) => literal.split("\n").map((line) => line.trim()))
      .filter((line) => line.length >= MIN_LITERAL_CHARS && !REDACTED.includes(line) && !line.includes(REDACTED))
      .flatMap((line) => [line, encodeURIComponent(line.toWellFormed()), inJson(line), inJson(inJson(line))]),
  );
}

export function findLiterals(text: string, literals: Iterable<string>): Span[] {
  const spans: Span[] = [];
  for (const literal of literals) {
    for (let start = text.indexOf(literal); start >= 0; start = text.indexOf(literal, start + literal.length)) {
      const end = start + literal.length;
      const isInName = isWordLike(literal) && (matchAt(JOINED_BEFORE, text, start) || matchAt(JOINED_AFTER, text, end));
      if (!isInName) spans.push({ start, end });
    }
  }
  return spans;
}
