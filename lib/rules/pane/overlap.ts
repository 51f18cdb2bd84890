import type { Line } from "./lines.ts";

/** Two parts of a line must share this much, since less matches by chance: `"}⏎⚙ Bash {"command":"`. */
const MIN_SHARED_CHARS = 32;
/**
 * How many whole lines must match if the overlap's first or last line cannot be compared (one more if neither can), and
 * if one of them plainly differs.
 */
const MIN_LINES_UNCHECKED = 2;
const MIN_LINES_DIFFERING = 6;
const MAX_REDRAWN_LINES = 8;
/** An inexact fit must share this many times as much text as an exact one to be preferred. */
const INEXACT_DISCOUNT = 4;

export interface Overlap {
  /** Line `i` of the old snapshot is line `i - shift` of the new. Negative if the new one reaches further back. */
  shift: number;
  /** The first old line that the new snapshot shows neither unchanged nor extended. */
  agreedTo: number;
  /** The new snapshot ends before the old one does: it arrived out of order. */
  stale: boolean;
}

type Fit = "exact" | "unchecked" | "differs";

/** The two snapshots, and what is worked out once for all the ways that they might fit. */
interface Pair {
  old: readonly Line[];
  now: readonly Line[];
  /** The characters before each old line. */
  offsets: number[];
}

/** How well the first shared line matches, and in how many characters. Either copy may have lost its start. */
function headFit({ old, now }: Pair, shift: number): [Fit, number] {
  const before = old[Math.max(shift, 0)] as Line;
  const after = now[Math.max(-shift, 0)] as Line;
  if (shift >= 0 && before.text.endsWith(after.text)) return ["exact", after.text.length];
  if (shift <= 0 && after.text.endsWith(before.text)) return ["exact", before.text.length];
  if (shift === old.length - 1 && before.unfinished) {
    const shared = sharedChars(before.raw, after.raw);
    if (shared >= Math.min(MIN_SHARED_CHARS, before.raw.length)) return ["exact", shared];
  }
  const mayBeStatus = after.kind === "other" && old[shift + 1]?.followsStatus;
  return [before.opaque || after.opaque || mayBeStatus ? "unchecked" : "differs", 0];
}

/** Whether `long` can be what the line `short` became. */
function growthFit(short: Line, long: Line | undefined): Fit {
  if (!long) return "differs";
  if (long.text.startsWith(short.text)) return short.unfinished ? "exact" : "unchecked";
  const isAlike =
    short.kind === "other" || (short.kind === long.kind && (long.tool ?? "").startsWith(short.tool ?? ""));
  return short.unfinished && isAlike && (short.opaque || long.opaque) ? "unchecked" : "differs";
}

/** Scores one shift, given how many lines after the first are equal. A score of 0 rejects it. */
function weigh(pair: Pair, shift: number, equal: number): Overlap & { score: number } {
  const { old, now, offsets } = pair;
  const first = Math.max(shift, 0);
  const [head, headChars] = headFit(pair, shift);
  const isHeadWhole = old[first]?.text === now[first - shift]?.text;
  const isAnchored = shift === 0 && isHeadWhole;
  const lines = equal + Number(isHeadWhole);
  let agreedTo = first + 1 + equal;
  let chars = headChars + (offsets[agreedTo] ?? 0) - (offsets[first + 1] ?? 0);
  let tail: Fit = agreedTo === old.length ? "exact" : "differs";
  const [before, after] = [old[agreedTo], now[agreedTo - shift]];
  if (before && agreedTo === old.length - 1) {
    tail = growthFit(before, after);
    if (tail === "exact") chars += before.text.length;
    if (tail !== "differs") agreedTo++;
  }
  const left = old.length - agreedTo;
  const isRedrawable = (line: Line): boolean => line.kind === "other" || (isAnchored && line.kind === "prose");
  if (tail === "differs" && left <= MAX_REDRAWN_LINES && old.slice(agreedTo).every(isRedrawable)) tail = "unchecked";
  const endsEarly = !after || (after === now.at(-1) && !!before && growthFit(after, before) !== "differs");
  const stale = tail === "differs" && endsEarly;

  const isExact = head === "exact" && tail === "exact";
  const isMost = lines >= Math.max(MIN_LINES_DIFFERING, Math.min(old.length, now.length) / 2);
  let isCredible = isMost && (stale || left <= MAX_REDRAWN_LINES);
  if (isExact) isCredible = lines > 0 || chars >= MIN_SHARED_CHARS || (shift === 0 && chars >= (offsets.at(-1) ?? 0));
  else if (stale) isCredible ||= isAnchored && lines >= MIN_LINES_UNCHECKED;
  else if (head !== "differs" && tail !== "differs") {
    isCredible = isAnchored || lines >= MIN_LINES_UNCHECKED + Number(head === tail);
  }
  const score =
    isCredible && (shift >= 0 || lines >= MIN_LINES_UNCHECKED)
      ? chars / (isExact && shift >= 0 ? 1 : INEXACT_DISCOUNT)
      : 0;
  return { shift, agreedTo, stale, score };
}

/** How two snapshots fit together, if they do. Of several fits, the one that shares the most text wins. */
export function findOverlap(old: readonly Line[], now: readonly Line[]): Overlap | undefined {
  const offsets = [0];
  for (const line of old) offsets.push((offsets.at(-1) ?? 0) + line.text.length);
  const pair = { old, now, offsets };
  const oldTexts = old.slice(1).map((line) => line.text);
  const nowTexts = now.slice(1).map((line) => line.text);
  const [ahead, behind] = [prefixLengths(nowTexts, oldTexts), prefixLengths(oldTexts, nowTexts)];
  let best: (Overlap & { score: number }) | undefined;
  const consider = (shift: number, equal = 0): void => {
    // A fit that leaves much of the old snapshot unmatched needs a long stretch of equal lines.
    const left = old.length - Math.max(shift, 0) - 1 - equal;
    if (shift !== 0 && left > MAX_REDRAWN_LINES && equal + 1 < MIN_LINES_DIFFERING) return;
    const fit = weigh(pair, shift, equal);
    if (fit.score > (best?.score ?? 0)) best = fit;
  };
  for (let shift = 0; shift < old.length; shift++) consider(shift, ahead[shift]);
  for (let back = 1; back < now.length; back++) consider(-back, behind[back]);
  if (best) return best;
  // The old snapshot may be one unfinished line that is too short to have scored.
  const [only] = old;
  const hasGrown = only?.unfinished && growthFit(only, now[0]) !== "differs";
  return hasGrown ? { shift: 0, agreedTo: 1, stale: false } : undefined;
}

/** For each position in `text`, how many items from there on equal the start of `pattern`. The Z algorithm: linear. */
function prefixLengths(pattern: ArrayLike<string>, text: ArrayLike<string>): Int32Array {
  const used = Math.min(pattern.length, text.length);
  const total = used + 1 + text.length;
  const at = (index: number): string | undefined =>
    index < used ? pattern[index] : index === used ? undefined : text[index - used - 1];
  const lengths = new Int32Array(total);
  for (let index = 1, left = 0, right = 0; index < total; index++) {
    let length = index < right ? Math.min(right - index, lengths[index - left] ?? 0) : 0;
    while (index + length < total && at(length) === at(index + length)) length++;
    lengths[index] = length;
    if (index + length > right) [left, right] = [index, index + length];
  }
  return lengths.subarray(used + 1);
}

/** The length of the longest end of `before` that `after` starts with. */
export function sharedChars(before: string, after: string): number {
  const start = prefixLengths(after, before).findIndex((length, index) => index + length === before.length);
  return start < 0 ? 0 : before.length - start;
}
