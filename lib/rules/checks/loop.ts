import { firstChars } from "../../contract/text.ts";
import type { Stored } from "../commit/state.ts";
import { commandOf, isEditSummary, waitingIn } from "./call-kinds.ts";
import type { Evidence } from "./evidence.ts";
import { isSame, type RecentCall } from "./recent-calls.ts";

export const LOOP_REPEATS = 5;
const MAX_CYCLE = 4;
const MAX_NAMED_CHARS = 80;

type Receipt = Stored<"tool_call">;

const FLAGS = { only: "~", partly: "^", cut: "!" };

/** Two calls that were cut may differ past the cut. A failure that is the same up to it, and as long, is taken as read. */
function flagsOf(receipt: Receipt): string {
  const isShort = receipt.argsDropped || (receipt.resultDropped && receipt.hidden?.resultTail === undefined);
  const isCut = isEditSummary(receipt) || (isShort && receipt.ok !== false);
  const waiting = waitingIn(receipt);
  return (waiting ? FLAGS[waiting] : "") + (isCut ? FLAGS.cut : "");
}

/** How many of the last calls follow a cycle of this length. */
function stretchOf(calls: readonly RecentCall[], cycle: number): number {
  let at = calls.length - 1;
  while (at >= cycle && isSame(calls[at] as RecentCall, calls[at - cycle] as RecentCall)) at--;
  return Math.min(calls.length - 1 - at + cycle, cycle * LOOP_REPEATS);
}

/** A cycle with a pause in it is polling, unless what it does between pauses fails. */
function judgeCycle(cycle: readonly RecentCall[]): "loop" | "polling" | "unsure" {
  const work = cycle.filter(({ flags }) => !flags.includes(FLAGS.only));
  const isPaced = work.length < cycle.length || work.some(({ flags }) => flags.includes(FLAGS.partly));
  const verdicts = work.map(({ ok }) => ok);
  if (isPaced && !verdicts.includes(false)) return verdicts.includes(null) ? "unsure" : "polling";
  return cycle.some(({ flags }) => flags.includes(FLAGS.cut)) ? "unsure" : "loop";
}

/** Compares a receipt with the calls before it, and leaves in `recent` those that the next one needs. */
export function noteForLoops(evidence: Evidence, recent: RecentCall[], receipt: Receipt): void {
  if (evidence.loop) return;
  if (receipt.args === null || receipt.result === null || receipt.inputCut || receipt.outputCut) {
    evidence.uncompared ??= receipt.seq;
    recent.length = 0;
    return;
  }
  const call: RecentCall = { seq: receipt.seq, ok: receipt.ok, flags: "", hash: undefined, receipt };
  recent.push(call);

  let kept = 0;
  for (let cycle = 1; cycle <= MAX_CYCLE; cycle++) {
    const stretch = stretchOf(recent, cycle);
    kept = Math.max(kept, stretch);
    // Only a cycle's last lap is judged.
    if (stretch > cycle * (LOOP_REPEATS - 1)) call.flags ||= flagsOf(receipt);
    const judged = stretch === cycle * LOOP_REPEATS && judgeCycle(recent.slice(-cycle));
    if (judged === "unsure") evidence.uncompared ??= receipt.seq;
    if (judged !== "loop") continue;
    const named = [commandOf(receipt) ?? receipt.tool].flat().join(" ").replace(/\s+/g, " ");
    evidence.loop = { seqs: recent.slice(-stretch).map(({ seq }) => seq), call: firstChars(named, MAX_NAMED_CHARS) };
    recent.length = 0;
    return;
  }
  while (recent.length > kept) recent.shift();
}
