import { digest } from "../../contract/digest.ts";
import { MAX_CONTENT_CHARS, MAX_NAME_CHARS } from "../../contract/limits.ts";
import { firstChars } from "../../contract/text.ts";
import { REDACTED } from "../../scrub/scrub.ts";

const KEPT = 3;

/**
 * Memoises the last few results of `work`, by the identity of their arguments. One snapshot is read by every commit
 * that its calls fill, and by every later snapshot that is compared with it. Callers must not change a result.
 */
export function recent<A extends unknown[], R>(work: (...args: A) => R): (...args: A) => R {
  const known: { args: A; result: R }[] = [];
  return (...args) => {
    const at = known.findIndex((entry) => args.every((arg, index) => arg === entry.args[index]));
    const entry = (at >= 0 && known.splice(at, 1)[0]) || { args, result: work(...args) };
    known.length = Math.min(known.unshift(entry), KEPT);
    return entry.result;
  };
}

/**
 * `more` continues a result. `prose` has the runner's time stamp or is its notice of a clean exit; `other` has no mark
 * of the runner's, so it may be redrawn. `status` is a blank line, a spinner or a frame, which is never transcript.
 */
export type LineKind = "call" | "result" | "more" | "error" | "prose" | "other" | "status";

export interface Line {
  kind: LineKind;
  /** As printed, without its line break. */
  raw: string;
  /** What snapshots are compared by: `raw` without padding. */
  text: string;
  /** The arguments, the result or the message. */
  body: string;
  tool?: string;
  ok?: boolean | null;
  /** The runner cut the body. */
  cut: boolean;
  /** It is a hash, from `maskPane`. */
  masked: boolean;
  /** Its parts cannot be compared: a hash, or a secret that a cut may have hidden from the scrubber. */
  opaque: boolean;
  /** Characters of the body that scrolled out and were not kept. */
  dropped?: number;
  /** No line break follows, so the line may yet grow. */
  unfinished?: boolean;
  followsStatus?: boolean;
  /** Its place in the snapshot, counting every line. */
  index?: number;
}

const CALL = /^⚙\ufe0f? +([^\s{(]+) ?/;
const RESULT = /^ {2}↳([✓✗])? ?/;
const MORE = /^ {2}│ ?/;
const ERROR = /^\[error\] +(?=\S)/;
const EXIT = /^\[([^\s\]][^\]]{0,63} exited with code (-?\d{1,10}))\]$/;
const STAMP = /^\[(?:\d\d?:\d\d:\d\d|‹[\da-f]{8}›)\]/;
const STATUS =
  /^\s*(?:$|[\u2800-\u28ff✻✽✶✳✢◐◓◑◒⏳╭╰─━]|│.*│$|[>❯›]$|(?:[·•*|/\\-] )?[A-Z][a-z]+ing(?:…|\.{3}| \(\d+[ms])[^a-z]*(?:[ms]\b.*)?$)|\b(?:esc|ctrl\+c) to interrupt\b/;
const MAX_STATUS_CHARS = 400;
const CUT = /…(?:\[cut:[^\]]{0,60}\])?$/;
const MASKED_LINE = /^(?:⚙ \S+ | {2}↳[✓✗]? | {2}│ |⠿ |\[)?‹[\da-f]{8}›[…\]]?$/;

function lineOf(raw: string, kind: LineKind, body?: string, tool?: string, ok?: boolean | null): Line {
  const text = raw.trimEnd();
  const cut = CUT.test(text.slice(-80));
  const masked = text.includes("‹") && MASKED_LINE.test(text);
  return { kind, raw, text, body: body ?? text, tool, ok, cut, masked, opaque: masked || text.includes(REDACTED) };
}

export function parseLine(raw: string): Line {
  const text = raw.trimEnd();
  if (MORE.test(raw)) return lineOf(raw, "more", raw.replace(MORE, ""));
  const call = CALL.exec(text);
  if (call) return lineOf(raw, "call", text.slice(call[0].length), firstChars(call[1] ?? "", MAX_NAME_CHARS));
  const result = RESULT.exec(raw);
  if (result)
    return lineOf(raw, "result", raw.slice(result[0].length), undefined, result[1] ? result[1] === "✓" : null);
  if (ERROR.test(text)) return lineOf(raw, "error", text.replace(ERROR, ""));
  const exit = EXIT.exec(text);
  if (exit) return lineOf(raw, Number(exit[2]) === 0 ? "prose" : "error", exit[1]);
  if (STAMP.test(text)) return lineOf(raw, "prose");
  return lineOf(raw, STATUS.test(text.trimStart().slice(0, MAX_STATUS_CHARS)) ? "status" : "other");
}

const allLines = recent((text: string): readonly Line[] => {
  const lines = text.split("\n").map((raw) => parseLine(raw.endsWith("\r") ? raw.slice(0, -1) : raw));
  const [first, second] = lines;
  // Only a result is continued by `│` lines, so the first line is the cut middle of one, whatever it looks like.
  if (first && second?.kind === "more" && (first.kind === "call" || first.kind === "error")) {
    lines[0] = { ...first, kind: "other", body: first.text, tool: undefined };
  }
  return lines;
});

/** The lines that belong to the transcript. A cursor counts these. */
export const transcriptLines = recent((text: string): readonly Line[] => {
  const lines = allLines(text);
  return lines.filter((line, index) => {
    line.index = index;
    line.unfinished = index === lines.length - 1;
    line.followsStatus = lines[index - 1]?.kind === "status";
    return line.kind !== "status";
  });
});

export const isMarked = (line: Line): boolean => line.kind !== "other";
export const isEvent = (line: Line): boolean => line.kind === "call" || line.kind === "result" || line.kind === "error";

/** Whether `text` came from `maskPane`. The first line is ignored, since the size limit may have cut it. */
export function isMaskedPane(text: string): boolean {
  if (!text.includes("‹")) return false;
  const lines = allLines(text);
  return (
    lines.some((line) => line.masked) &&
    lines.slice(1).every((line) => line.masked || line.text === "" || line.kind === "error")
  );
}

function maskedText(line: Line): string {
  if (line.text === "" || line.kind === "error" || line.masked) return line.text;
  const body = line.body.trimEnd();
  const hash = `‹${digest([body], 8)}›`;
  const cut = line.cut ? "…" : "";
  switch (line.kind) {
    case "call":
      return `⚙ ${line.tool} ${hash}${cut}`;
    case "result":
      return `  ↳${line.ok === null ? "" : line.ok ? "✓" : "✗"} ${hash}${cut}`;
    case "more":
      return `  │ ${hash}${cut}`;
    case "prose":
      return `[${hash}]`;
    case "status":
      return `⠿ ${hash}`;
    default:
      return hash;
  }
}

export function maskLine(line: Line): Line {
  if (line.masked) return line;
  return { ...parseLine(maskedText(line)), unfinished: line.unfinished, followsStatus: line.followsStatus };
}

/**
 * The same pane with every argument, result and prose line replaced by a short hash. Line kinds, tool names, verdicts
 * and engine errors stay, so it can be aligned and read like the real text.
 */
export function maskPane(text: string): string {
  const whole = allLines(text).map(maskedText).join("\n");
  // A hash is longer than a short line, so masking can take a pane past the size that a row may have.
  const excess = whole.length - MAX_CONTENT_CHARS;
  const masked = excess > 0 ? whole.slice(whole.indexOf("\n", excess) + 1) : whole;
  // A pane that is blank, or all errors, must still show that it is masked.
  return isMaskedPane(masked) ? masked : `⠿ ‹${digest([], 8)}›\n${masked}`;
}
