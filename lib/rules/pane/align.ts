import type { PaneCursor, PaneFinding, Previous } from "./cursor.ts";
import { storable } from "./cursor.ts";
import { isEvent, isMarked, isMaskedPane, type Line, maskLine, transcriptLines } from "./lines.ts";
import { findOverlap, type Overlap, sharedChars } from "./overlap.ts";
import { linesOf, readingOf, readLines, step } from "./read.ts";

const ANCHOR_LINES = 12;
const MAX_ANCHOR_CHARS = 1_000;

export interface Alignment {
  cursor: PaneCursor;
  /** The snapshots do not overlap, or disagree, so calls may be missing. */
  gap: boolean;
  /** The transcript grew by a line. A redraw does not count. */
  addsLines: boolean;
  /** The snapshot shows nothing new. Later snapshots are still compared with the previous one. */
  stale?: true;
}

/** A cursor for text with no known predecessor. If it starts with more results than calls, those calls scrolled off. */
function freshCursor(lines: readonly Line[], next: number): PaneCursor {
  const line = lines[0]?.kind === "other" && lines.length > 1 ? 1 : 0;
  let [index, calls, results] = [line, 0, 0];
  for (; lines[index]?.kind === "call"; index++) calls++;
  for (; lines[index]?.kind === "result" || lines[index]?.kind === "more"; index++) {
    if (lines[index]?.kind === "result") results++;
  }
  const waiting = Math.max(0, results - calls);
  return { line, next: next + waiting, waiting };
}

/** Releases the unfinished call or result at the end of `lines`, marked as cut, when no snapshot will continue it. */
function breakOff(lines: readonly Line[], from: PaneCursor): PaneCursor {
  const { findings, rest } = readLines(lines, from, true);
  const owed = findings.map((finding): PaneFinding => {
    if (finding.kind === "result") return { ...finding, outputCut: true };
    if (finding.kind === "error") return finding;
    return { ...finding, tool: finding.args === "" ? "unknown" : finding.tool, inputCut: true };
  });
  return { ...rest, owed };
}

/**
 * Where to resume reading among redrawn lines: after the new copies of the calls, results and errors already stored.
 */
function afterRedraw(reported: readonly Line[], now: readonly Line[], start: number): number {
  let line = start;
  for (const old of reported.filter(isEvent)) {
    const index = now.findIndex((candidate, at) => at >= line && isEvent(candidate));
    const redrawn = now[index];
    if (redrawn?.kind !== old.kind || redrawn.tool !== old.tool) break;
    if (old.kind === "error" && !redrawn.text.startsWith(old.text)) break;
    line = index + 1;
  }
  return line;
}

/** Moves a position in the old snapshot to the new one, taking along unread text that has scrolled out. */
function carryOver(old: readonly Line[], now: readonly Line[], from: PaneCursor, overlap: Overlap): PaneCursor {
  const { shift, agreedTo } = overlap;
  if (from.line > agreedTo && from.line <= old.length) {
    return { ...from, line: afterRedraw(old.slice(agreedTo, from.line), now, agreedTo - shift) };
  }
  let cursor = from;
  // These lines are plain text or part of an unfinished result, so reading them yields no findings.
  for (const line of old.slice(from.line, Math.max(0, shift + 1))) {
    if (!line.unfinished) cursor = step(cursor, line, []);
  }
  return { ...cursor, line: cursor.line - shift };
}

/** What the new snapshot's first line lacks, when that line was still unfinished in the old one. */
function leadOf(last: Line, first: Line, earlier: PaneCursor["lead"]): PaneCursor["lead"] {
  const shared = sharedChars(last.raw, first.raw);
  const lost = shared > 0 ? last.raw.slice(0, -shared) : "";
  if (earlier?.dropped) return { text: earlier.text, dropped: earlier.dropped + lost.length };
  const text = (earlier?.text ?? "") + lost;
  return text === "" ? undefined : { text, dropped: 0 };
}

function anchorOf(lines: readonly Line[]): string {
  const tail = lines.slice(-ANCHOR_LINES).map((line) => maskLine(line).text + (line.unfinished ? "" : "\n"));
  return tail.join("").slice(-MAX_ANCHOR_CHARS);
}

/** Finds where a new snapshot continues the previous one. */
export function alignPane(previous: Previous | undefined, text: string): Alignment {
  const lines = transcriptLines(text);
  if (!previous) return { cursor: freshCursor(lines, 1), gap: false, addsLines: lines.length > 0 };

  const { anchor } = previous.cursor;
  const shown = transcriptLines(anchor ?? previous.text);
  const [wasMasked, isNowMasked] = [isMaskedPane(anchor ?? previous.text), isMaskedPane(text)];
  const keepBodies = wasMasked === isNowMasked;
  const oldLines = anchor === undefined ? linesOf(previous) : shown;
  const { rest } =
    anchor === undefined
      ? readingOf(previous.text, previous.cursor, previous.settled)
      : readLines(shown, previous.cursor, previous.settled);
  const from: PaneCursor = previous.settled ? { ...rest, abandoned: true } : rest;
  const placed = (cursor: PaneCursor, gap: boolean, addsLines: boolean): Alignment => ({
    cursor: storable(cursor, keepBodies),
    gap,
    addsLines,
  });

  if (lines.length === 0) {
    const cursor = breakOff(oldLines, from);
    if (shown.length === 0) return placed(cursor, false, false);
    const tail = anchorOf(shown);
    const line = Math.max(0, cursor.line - shown.length + transcriptLines(tail).length);
    return placed({ ...cursor, line, anchor: tail }, false, false);
  }
  if (shown.length === 0) return placed(freshCursor(lines, from.next), false, true);

  const [old, now] = wasMasked || isNowMasked ? [shown.map(maskLine), lines.map(maskLine)] : [shown, lines];
  const overlap = findOverlap(old, now);
  if (!overlap || hasRestarted(previous, old, now, overlap)) {
    const { next, owed } = breakOff(oldLines, from);
    return placed({ ...freshCursor(lines, next), owed }, true, true);
  }
  const { shift, agreedTo } = overlap;
  if (overlap.stale) return { cursor: previous.cursor, gap: false, addsLines: false, stale: true };

  const moved = (position: PaneCursor): PaneCursor => {
    const cursor = carryOver(oldLines, lines, position, overlap);
    const [last, first] = [shown[shift], lines[0]];
    if (cursor.line !== 0 || !last || !first || wasMasked || isNowMasked) return cursor;
    return { ...cursor, lead: leadOf(last, first, shift === 0 ? previous.cursor.lead : undefined) };
  };
  let cursor = moved(from);
  // An error is stored at once, even from an unfinished line. If the line has grown, the same run reads it again.
  const end = oldLines.at(-1);
  if (end?.kind === "error" && end.unfinished && agreedTo === old.length && !previous.inherited) {
    const again = moved({ ...from, line: old.length - 1 });
    const grown = linesOf({ text, cursor: again })[again.line];
    if (grown?.kind === "error") cursor = grown.body === end.body ? { ...cursor, lead: again.lead } : again;
  }
  const [gone, added] = [old.slice(agreedTo), now.slice(Math.max(agreedTo, previous.cursor.line) - shift)];
  const addsLines = added.length > gone.length || added.filter(isMarked).length > gone.filter(isMarked).length;
  return placed(cursor, rewritesHistory(old, now, overlap), addsLines);
}

/** The calls, results and errors that the new snapshot has put other text in place of. */
function replacedEvents(old: readonly Line[], now: readonly Line[], { shift, agreedTo }: Overlap): Line[] {
  const shown = now.slice(agreedTo - shift).filter(isEvent);
  const gone = old.slice(agreedTo).filter(isEvent);
  const differs = gone.findIndex((line, at) => !shown[at]?.text.startsWith(line.text));
  return differs < 0 ? [] : gone.slice(differs);
}

/** A runner may redraw a call while it runs, but not once its result or an error follows. */
function rewritesHistory(old: readonly Line[], now: readonly Line[], overlap: Overlap): boolean {
  return replacedEvents(old, now, overlap).some((line) => line.kind !== "call" && !line.unfinished);
}

/** Whether the text that two snapshots share was printed twice, by a pane that started again in the same way. */
function hasRestarted(previous: Previous, old: readonly Line[], now: readonly Line[], overlap: Overlap): boolean {
  const { shift, agreedTo, stale } = overlap;
  if (previous.inherited) {
    const wasCleared = previous.cursor.anchor !== undefined;
    const shrank = stale || (agreedTo - shift >= now.length && old.slice(agreedTo).some(isMarked));
    if (wasCleared || shrank || rewritesHistory(old, now, overlap)) return true;
  }
  return previous.shrank === true && !stale && replacedEvents(old, now, overlap).length > 0;
}
