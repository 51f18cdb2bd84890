import { crc32 } from "node:zlib";
import type { Stored } from "../commit/state.ts";

type Receipt = Stored<"tool_call">;

/** A call as the loop check compares it. One from an earlier commit has only its hash. */
export interface RecentCall {
  seq: number;
  ok: boolean | null;
  flags: string;
  hash: string | undefined;
  receipt: Receipt | undefined;
}

/** A loop takes at least four matches in a row, so 18 bits are enough. */
const HASH_CHARS = 3;
const [PASSED, FAILED, NO_VERDICT] = ["+", "-", "?"];

/** What a tool adds around a command's output, and changes on every call. */
const ENVELOPE = /^(?:Chunk ID|Wall time|Original token count|Process Group PGID):? .*|"duration_seconds":[\d.]+/gm;
/** Much quicker to rule out. */
const ENVELOPE_WORDS = ["Chunk ID", "Wall time", "Original token", "Process Group", "_seconds"];

function hashed({ tool, parentCallId, args, argsDropped, result, resultDropped, hidden }: Receipt): string {
  const isWrapped = result !== null && ENVELOPE_WORDS.some((words) => result.includes(words));
  const output = isWrapped ? result.replace(ENVELOPE, "") : (result ?? "");
  const sum = crc32(`${tool} ${parentCallId} ${argsDropped} ${resultDropped} ${hidden?.resultTail} ${args}${output}`);
  return String.fromCharCode(48 + (sum & 63), 48 + ((sum >> 6) & 63), 48 + ((sum >> 12) & 63));
}

function hashOf(call: RecentCall): string {
  call.hash ??= hashed(call.receipt as Receipt);
  return call.hash;
}

export function isSame(a: RecentCall, b: RecentCall): boolean {
  if (a.ok !== b.ok && a.ok !== null && b.ok !== null) return false;
  // Most calls in the middle of a commit are never hashed.
  if (a.receipt && b.receipt && a.receipt.args !== b.receipt.args) return false;
  return hashOf(a) === hashOf(b);
}

/** Every commit carries the last calls, so each is one short word: its hash, its verdict, its seq and its flags. */
function wordOf(call: RecentCall): string {
  const verdict = call.ok === null ? NO_VERDICT : call.ok ? PASSED : FAILED;
  return hashOf(call) + verdict + call.seq.toString(36) + call.flags;
}

export const encodeCalls = (calls: readonly RecentCall[]): string => calls.map(wordOf).join(" ");

export const decodeCalls = (text: string | undefined): RecentCall[] =>
  (text?.split(" ") ?? []).map((word) => {
    const [verdict, rest] = [word.charAt(HASH_CHARS), word.slice(HASH_CHARS + 1)];
    const seq = Number.parseInt(rest, 36);
    const ok = verdict === NO_VERDICT ? null : verdict === PASSED;
    return { seq, ok, flags: rest.slice(seq.toString(36).length), hash: word.slice(0, HASH_CHARS), receipt: undefined };
  });
