import { crc32 } from "node:zlib";
import { firstChars } from "../../contract/text.ts";
import type { Stored } from "../state.ts";
import { commandOf, isEditSummary, waitingIn } from "./call-kinds.ts";
import type { Evidence } from "./evidence.ts";

export const LOOP_REPEATS = 5;
const CYCLES = [1, 2, 3, 4];
const MAX_NAMED_CHARS = 80;

type Receipt = Stored<"tool_call">;

/**
 * Every commit carries the last calls, so each is one short word: three characters of hash, its verdict, its seq, and
 * in the last lap of a cycle its flags. A loop takes at least four matches in a row, so 18 bits are enough.
 */
const HASH_CHARS = 3;
const [PASSED, FAILED, NO_VERDICT] = ["+", "-", "?"];
const FLAGS = { only: "~", partly: "^", cut: "!" };

/** What a tool adds around a command's output, and changes on every call. */
const ENVELOPE = /^(?:Chunk ID|Wall time|Original token count|Process Group PGID):? .*|"duration_seconds":[\d.]+/gm;
/** Much quicker to rule out. */
const ENVELOPE_WORDS = ["Chunk ID", "Wall time", "Original token", "Process Group", "_seconds"];

function hashOf({ tool, parentCallId, args, argsDropped, result, resultDropped, hidden }: Receipt): string {
  const isWrapped = result !== null && ENVELOPE_WORDS.some((words) => result.includes(words));
  const output = isWrapped ? result.replace(ENVELOPE, "") : (result ?? "");
  const about = `${tool} ${parentCallId} ${argsDropped} ${resultDropped} ${hidden?.resultTail} ${args}`;
  const sum = crc32(about + output);
  return String.fromCharCode(48 + (sum & 63), 48 + ((sum >> 6) & 63), 48 + ((sum >> 12) & 63));
}

const verdictIn = (word: string): string => word.charAt(HASH_CHARS);
const seqIn = (word: string): number => Number.parseInt(word.slice(HASH_CHARS + 1), 36);
const isFlagged = (word: string, flag: string): boolean => word.includes(flag, HASH_CHARS);

function isSame(a: string, b: string): boolean {
  if (!a.startsWith(b.slice(0, HASH_CHARS))) return false;
  return verdictIn(a) === verdictIn(b) || verdictIn(a) === NO_VERDICT || verdictIn(b) === NO_VERDICT;
}

/** Two calls that were cut may differ past the cut. A failure that is the same up to it, and as long, is taken as read. */
function flagsOf(receipt: Receipt): string {
  const isShort = receipt.argsDropped || (receipt.resultDropped && receipt.hidden?.resultTail === undefined);
  const isCut = isEditSummary(receipt) || (isShort && receipt.ok !== false);
  const waiting = waitingIn(receipt);
  return (waiting ? FLAGS[waiting] : "") + (isCut ? FLAGS.cut : "");
}

/** How many of the last calls follow a cycle of this length. */
function stretchOf(words: readonly string[], cycle: number): number {
  let at = words.length - 1;
  while (at >= cycle && isSame(words[at] as string, words[at - cycle] as string)) at--;
  return Math.min(words.length - 1 - at + cycle, cycle * LOOP_REPEATS);
}

/** A cycle with a pause in it is polling, unless what it does between pauses fails. */
function judgeCycle(cycle: readonly string[]): "loop" | "polling" | "unsure" {
  const work = cycle.filter((word) => !isFlagged(word, FLAGS.only));
  const isPaced = work.length < cycle.length || work.some((word) => isFlagged(word, FLAGS.partly));
  const verdicts = work.map(verdictIn);
  if (isPaced && !verdicts.includes(FAILED)) return verdicts.includes(NO_VERDICT) ? "unsure" : "polling";
  return cycle.some((word) => isFlagged(word, FLAGS.cut)) ? "unsure" : "loop";
}

export function noteForLoops(evidence: Evidence, receipt: Receipt): void {
  if (evidence.loop) return;
  if (receipt.args === null || receipt.result === null || receipt.inputCut || receipt.outputCut) {
    evidence.uncompared ??= receipt.seq;
    delete evidence.last;
    return;
  }
  const hash = hashOf(receipt);
  const word = hash + (receipt.ok === null ? NO_VERDICT : receipt.ok ? PASSED : FAILED) + receipt.seq.toString(36);
  const { last } = evidence;
  if (!last) evidence.last = word;
  else if (last.includes(hash)) noteRepeat(evidence, receipt, [...last.split(" "), word]);
  else evidence.last = `${lastWords(last, CYCLES.length - 1)} ${word}`;
}

function lastWords(text: string, count: number): string {
  for (let at = text.length - 1, spaces = 0; at >= 0; at--) {
    if (text[at] === " " && ++spaces === count) return text.slice(at + 1);
  }
  return text;
}

/** The last of `words` is the receipt's, and may be the same as an earlier one. */
function noteRepeat(evidence: Evidence, receipt: Receipt, words: string[]): void {
  const stretches = CYCLES.map((cycle) => stretchOf(words, cycle));
  const isInLastLap = CYCLES.some((cycle) => (stretches[cycle - 1] as number) > cycle * (LOOP_REPEATS - 1));
  if (isInLastLap) words[words.length - 1] += flagsOf(receipt);

  let kept = 0;
  for (const cycle of CYCLES) {
    const stretch = stretches[cycle - 1] as number;
    kept = Math.max(kept, stretch);
    const judged = stretch === cycle * LOOP_REPEATS && judgeCycle(words.slice(-cycle));
    if (judged === "unsure") evidence.uncompared ??= receipt.seq;
    if (judged !== "loop") continue;
    const named = [commandOf(receipt) ?? receipt.tool].flat().join(" ").replace(/\s+/g, " ");
    evidence.loop = { seqs: words.slice(-stretch).map(seqIn), call: firstChars(named, MAX_NAMED_CHARS) };
    delete evidence.last;
    return;
  }
  evidence.last = words.slice(-kept).join(" ");
}
