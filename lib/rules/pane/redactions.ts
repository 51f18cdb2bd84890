import { REDACTED, scrub } from "../../scrub/scrub.ts";
import { type Line, transcriptLines } from "./lines.ts";
import { findOverlap, sharedChars } from "./overlap.ts";

/** Enough for the longest private key. The bound keeps the search linear. */
const MAX_COMPARED_LINES = 128;
/** With less text than this in common, a fit counts only if it redacts a line that looks like a generated token. */
const MIN_EVIDENCE_CHARS = 16;
const GENERATED = /^[^A-Za-z]{0,16}(?=\S{0,64}(?:\d|[a-z][A-Z]))[\w+/=.-]{16,128}…?$/;
const SECRET_WORD = /^(?!-{5}|\[redacted\])[^\s…]{8}[^\s…]*/;
const KEY_LINE = /^[^A-Za-z]*\[redacted\]$/;
const KEY_OPENING = "-BEGIN PRIVATE KEY-\n";

interface Fit {
  /** The redacted text of each line that exposes a secret. */
  mended: Map<Line, string>;
  /** The characters that the snapshots have in common. Redacted key lines are all alike, so they do not count. */
  evidence: number;
  /** The last line compared, if it is part of a key that may go on below. */
  openKey?: Line;
}

/** The redacted form of `cut`, a first line that starts inside a secret which `before` shows redacted. */
function mendedHead(before: Line, cut: Line): string | undefined {
  const [old, now] = [before.text, cut.text];
  let same = 0;
  while (same < now.length && old.at(-1 - same) === now.at(-1 - same)) same++;
  // The secret's last characters may happen to equal the marker's, so the search starts a marker's length earlier.
  let marker = old.indexOf(REDACTED, old.length - same - REDACTED.length);
  let growth = "";
  if (marker < 0 || marker >= old.length - same) {
    marker = old.lastIndexOf(REDACTED);
    const after = old.slice(marker + REDACTED.length);
    const found = marker >= 0 && before.unfinished && after.length >= MIN_EVIDENCE_CHARS ? now.indexOf(after) : -1;
    if (found <= 0) return undefined;
    growth = now.slice(found + after.length);
  }
  return old.slice(marker - sharedChars(old.slice(0, marker), now.slice(0, marker))) + growth;
}

/** `line` with its secrets taken out, if `before` can be the same line. */
function mendedLine(before: Line, line: Line): string | undefined {
  const [start = "", ...rest] = before.text.split(REDACTED);
  if (rest.length === 0 || !line.text.startsWith(start)) return undefined;
  if (!before.unfinished) return line.text.endsWith(rest.at(-1) ?? "") ? before.text : undefined;
  // The line may have gained more than the rest of its secret, or have turned out to hold none.
  const grown = line.text.slice(start.length);
  return SECRET_WORD.test(grown) ? start + grown.replace(SECRET_WORD, REDACTED) : undefined;
}

/** Compares the new snapshot with the old from line `shift`. Unless that shift `isKnown`, enough text must match. */
function fitAt(old: readonly Line[], now: readonly Line[], shift: number, isKnown: boolean): Fit | undefined {
  const fit: Fit = { mended: new Map(), evidence: 0 };
  for (const [at, before] of old.slice(shift, shift + Math.min(now.length, MAX_COMPARED_LINES)).entries()) {
    const line = now[at] as Line;
    if (at === 0 ? before.text.endsWith(line.text) : before.text === line.text) {
      if (!KEY_LINE.test(before.text)) fit.evidence += line.text.length;
      fit.openKey = undefined;
      continue;
    }
    const mended = at === 0 ? mendedHead(before, line) : mendedLine(before, line);
    if (mended === undefined) {
      if (isKnown || (at > 0 && (before.unfinished || before.kind === "other"))) break;
      return undefined;
    }
    const isKey = KEY_LINE.test(before.text);
    fit.mended.set(line, mended);
    if (!isKey) fit.evidence += mended.length - REDACTED.length;
    fit.openKey = isKey ? line : undefined;
  }
  const looksSecret = (line: Line): boolean => GENERATED.test(line.text);
  return isKnown || fit.evidence >= MIN_EVIDENCE_CHARS || [...fit.mended.keys()].some(looksSecret) ? fit : undefined;
}

function bestFit(old: readonly Line[], now: readonly Line[]): Fit | undefined {
  const overlap = findOverlap(old, now);
  if (overlap && overlap.shift < 0) return undefined;
  let best = overlap && fitAt(old, now, overlap.shift, true);
  for (let shift = 0; shift < old.length; shift++) {
    const fit = fitAt(old, now, shift, false);
    if (fit && (!best || fit.evidence > best.evidence)) best = fit;
  }
  return best;
}

/**
 * A window that starts inside a secret has lost the name, prefix or first line that the scrubber knew it by. This
 * redacts what the `previous` snapshot had redacted, and leaves all other text as it is.
 */
export function keepRedactions(previous: string, text: string): string {
  if (!previous.includes(REDACTED)) return text;
  const fit = bestFit(transcriptLines(previous), transcriptLines(text));
  if (!fit?.mended.size) return text;
  const lines = text.split("\n");
  for (const [{ index = 0, text: shown }, mended] of fit.mended) {
    lines[index] = mended + (lines[index] ?? "").slice(shown.length);
  }
  const below = fit.openKey ? lines.splice((fit.openKey.index ?? 0) + 1) : [];
  if (below.length > 0) lines.push(scrub(KEY_OPENING + below.join("\n")).slice(KEY_OPENING.length));
  return lines.join("\n");
}
