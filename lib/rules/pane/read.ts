import { MAX_BODY_CHARS } from "../../contract/limits.ts";
import { firstChars } from "../../contract/text.ts";
import type { Pane, PaneCursor, PaneFinding, PaneResult } from "./cursor.ts";
import { type Line, parseLine, recent, transcriptLines } from "./lines.ts";

/** A snapshot's lines, with the start of the first one put back. */
export function linesOf({ text, cursor: { lead } }: Pane): readonly Line[] {
  const lines = transcriptLines(text);
  const first = lines[0];
  if (!lead || !first) return lines;
  const whole = parseLine(lead.dropped > 0 ? lead.text : lead.text + first.raw);
  const dropped = lead.dropped > 0 ? lead.dropped + first.raw.length : 0;
  return lines.with(0, { ...whole, dropped, cut: whole.cut || first.cut, unfinished: first.unfinished });
}

function extended(held: PaneResult, text: string, line: Line): PaneResult {
  const kept = held.resultDropped ? "" : firstChars(text, MAX_BODY_CHARS - held.result.length);
  const dropped = (held.resultDropped ?? 0) + text.length - kept.length + (line.dropped ?? 0);
  return {
    kind: "result",
    call: held.call,
    ok: held.ok,
    result: held.result + kept,
    ...(dropped > 0 && { resultDropped: dropped }),
    ...(line.cut && { outputCut: true }),
  };
}

function startOf(call: number, line: Line): PaneFinding {
  const args = firstChars(line.body, MAX_BODY_CHARS);
  const dropped = line.body.length - args.length + (line.dropped ?? 0);
  return {
    kind: "start",
    call,
    tool: line.tool ?? "",
    args,
    ...(dropped > 0 && { argsDropped: dropped }),
    ...(line.cut && { inputCut: true }),
  };
}

function release(cursor: PaneCursor, findings: PaneFinding[]): PaneCursor {
  if (!cursor.held && !cursor.heldPartly) return cursor;
  const { held, heldPartly, ...rest } = cursor;
  if (held) findings.push(heldPartly ? { ...held, outputCut: true } : held);
  return rest;
}

/** Reads one line, and adds any call, result or error that it completes to `findings`. */
export function step(before: PaneCursor, line: Line, findings: PaneFinding[]): PaneCursor {
  const cursor = { ...(line.kind === "more" ? before : release(before, findings)), line: before.line + 1 };
  if (line.kind === "more") {
    if (cursor.held) cursor.held = extended(cursor.held, `\n${line.body}`, line);
  } else if (line.kind === "call") {
    findings.push(startOf(cursor.next++, line));
    cursor.waiting = cursor.abandoned ? 1 : cursor.waiting + 1;
    cursor.abandoned = undefined;
  } else if (line.kind === "result") {
    const call = cursor.waiting > 0 ? cursor.next - cursor.waiting-- : cursor.next++;
    cursor.held = extended({ kind: "result", call, ok: line.ok ?? null, result: "" }, line.body, line);
  } else {
    if (line.kind === "error") findings.push({ kind: "error", message: line.body });
    cursor.abandoned = true;
  }
  return cursor;
}

export interface Reading {
  findings: PaneFinding[];
  /** Where the next snapshot resumes. Nothing from here on is in `findings`. */
  rest: PaneCursor;
}

/** Reads on from `start`. Unless `final`, it stops short of an unfinished line and of a result that may gain lines. */
export function readLines(lines: readonly Line[], start: PaneCursor, final: boolean): Reading {
  const { owed, lead, anchor, ...position } = start;
  const findings: PaneFinding[] = [];
  // Unmarked lines at the end may be redrawn, or grow into marked ones, so they are read again each time.
  const end = lines.findLastIndex((line) => line.kind !== "other") + 1;
  let cursor: PaneCursor = position;
  let rest = cursor;
  for (const line of lines.slice(cursor.line, end)) {
    if (line.kind !== "more") rest = cursor = release(cursor, findings);
    if (line.unfinished && !final && line.kind !== "error") return { findings, rest };
    cursor = step(cursor, line, findings);
    if (!cursor.held) rest = cursor;
  }
  if (final || Math.max(end, cursor.line) < lines.length) rest = release(cursor, findings);
  return { findings, rest };
}

/** Reads a snapshot from its own cursor. */
export const readingOf = recent(
  (text: string, cursor: PaneCursor, final: boolean): Reading => readLines(linesOf({ text, cursor }), cursor, final),
);

/** The findings that are new in this snapshot, in order. With `final`, they include its unfinished end. */
export function readPane({ text, cursor }: Pane, final: boolean): PaneFinding[] {
  return (cursor.owed ?? []).concat(readingOf(text, cursor, final).findings);
}
