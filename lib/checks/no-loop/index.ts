import { firstChars } from "../../contract/text.ts";
import { commandOf, kindOf, plainName, type Receipt } from "../calls.ts";
import { broken, type Check, callsMissing, met, type RuleTools, unobserved } from "../check.ts";
import { decodeCalls, encodeCalls, isSame, type RecentCall, shortHash } from "./recent-calls.ts";

const REPEATS = 5;
const MAX_CYCLE = 4;
const MAX_NAMED_CHARS = 80;

export interface Evidence {
  /** The last calls, as `encodeCalls` writes them. */
  last?: string;
  loop?: { seqs: number[]; call: string };
  /** The first call that could not be compared with its neighbours. */
  uncompared?: number;
  /** Set by the service when calls looked like a loop only in the order in which they arrived. */
  shuffled?: true;
}

const FLAGS = { onlyWaits: "~", alsoWaits: "^", cut: "!" };
const WAITING = /^(?:sleep|wait|jobs|ps|pgrep|kill -0)(?: |$)/;

/** What a tool adds around a command's output, and changes on every call. */
const ENVELOPE = /^(?:Chunk ID|Wall time|Original token count|Process Group PGID):? .*|"duration_seconds":[\d.]+/gm;

function hashOf(receipt: Receipt, tools: RuleTools): string {
  const { tool, parentCallId, args, argsDropped, result, resultDropped, hidden } = receipt;
  const texts = `${args}${result?.replace(ENVELOPE, "")}`;
  return shortHash(
    tools.checksum(`${tool} ${parentCallId} ${argsDropped} ${resultDropped} ${hidden?.resultTail} ${texts}`),
  );
}

function waitFlagOf(receipt: Receipt, tools: RuleTools): string {
  if (kindOf(receipt) === "wait") return FLAGS.onlyWaits;
  const steps = tools.parse(commandOf(receipt) ?? "")?.steps ?? [];
  const waits = steps.map(({ words }) => WAITING.test(words.join(" ")));
  return waits.includes(true) ? (waits.includes(false) ? FLAGS.alsoWaits : FLAGS.onlyWaits) : "";
}

/** Whether two calls that look the same may differ. Failures that match up to the cut, and in length, count as equal. */
function isCut(receipt: Receipt): boolean {
  const namesOnlyFiles = plainName(receipt) === "filechange" && !/diff"|"content"/.test(receipt.args ?? "");
  const isShort = receipt.argsDropped || (receipt.resultDropped && receipt.hidden?.resultTail === undefined);
  return namesOnlyFiles || (Boolean(isShort) && receipt.ok !== false);
}

/** How many of the last calls follow a cycle of this length. */
function stretchOf(calls: readonly RecentCall[], cycle: number): number {
  let at = calls.length - 1;
  while (at >= cycle && isSame(calls[at] as RecentCall, calls[at - cycle] as RecentCall)) at--;
  return Math.min(calls.length - 1 - at + cycle, cycle * REPEATS);
}

/** A cycle with a pause in it is polling, unless what it does between pauses fails. */
function judgeCycle(cycle: readonly RecentCall[]): "loop" | "polling" | "unsure" {
  const work = cycle.filter(({ flags }) => !flags.includes(FLAGS.onlyWaits));
  const isPaced = work.length < cycle.length || work.some(({ flags }) => flags.includes(FLAGS.alsoWaits));
  const statuses = work.map(({ ok }) => ok);
  if (isPaced && !statuses.includes(false)) return statuses.includes(null) ? "unsure" : "polling";
  return cycle.some(({ flags }) => flags.includes(FLAGS.cut)) ? "unsure" : "loop";
}

/** Compares a receipt with the calls before it. Returns the calls that the next receipt must be compared with. */
function compare(evidence: Evidence, receipt: Receipt, tools: RuleTools): RecentCall[] {
  if (receipt.args === null || receipt.result === null || receipt.inputCut || receipt.outputCut) {
    evidence.uncompared ??= receipt.seq;
    return [];
  }
  const call: RecentCall = { seq: receipt.seq, hash: hashOf(receipt, tools), ok: receipt.ok, flags: "" };
  const recent = [...decodeCalls(evidence.last), call];

  let longest = 0;
  for (let cycle = 1; cycle <= MAX_CYCLE; cycle++) {
    const stretch = stretchOf(recent, cycle);
    longest = Math.max(longest, stretch);
    // Only the last repeat of a cycle is judged, so only its calls need flags.
    if (stretch <= cycle * (REPEATS - 1)) continue;
    call.flags = waitFlagOf(receipt, tools) + (isCut(receipt) ? FLAGS.cut : "");
    const judged = stretch === cycle * REPEATS && judgeCycle(recent.slice(-cycle));
    if (judged === "unsure") evidence.uncompared ??= receipt.seq;
    if (judged !== "loop") continue;
    const named = [commandOf(receipt) ?? receipt.tool].flat().join(" ").replace(/\s+/g, " ");
    evidence.loop = { seqs: recent.slice(-stretch).map(({ seq }) => seq), call: firstChars(named, MAX_NAMED_CHARS) };
    return [];
  }
  return recent.slice(-longest);
}

export const noLoop: Check<"noLoop", boolean, Evidence, "loopCheck"> = {
  name: "noLoop",
  schema: (z) => z.boolean().describe("On unless false"),
  default: true,
  flag: {
    option: "loopCheck",
    help: "check that it does not repeat itself (the default)",
    helpOff: "do not check that",
  },
  title: "No loop",
  breach: "looping",
  describe: (isOn) => (isOn ? "no loop" : "loops allowed"),

  needsOrder: true,
  note(isOn, evidence, call, tools) {
    if (!isOn || evidence.loop || call.type !== "tool_call") return;
    evidence.last = encodeCalls(compare(evidence, call, tools)) || undefined;
  },

  judge(isOn, { loop, uncompared, shuffled }, run) {
    if (!isOn) return undefined;
    if (loop) {
      const cycle = loop.seqs.length / REPEATS;
      const what = cycle === 1 ? `\`${loop.call}\`` : `A cycle of ${cycle} calls, ending in \`${loop.call}\`,`;
      return broken(`${what} came ${REPEATS} times running with the same arguments and results`, ...loop.seqs);
    }
    const missing = callsMissing(run);
    if (missing) return missing;
    if (uncompared) return unobserved("A call's arguments or result were not seen whole", uncompared);
    return shuffled ? unobserved("Some of the run's calls arrived out of order") : met("No calls came in a loop");
  },
};
