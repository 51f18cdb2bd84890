import type { Stored } from "../commit/state.ts";
import { isEditStep, isEditTool, isInBackground, stepsRunBy } from "./call-kinds.ts";
import { type Evidence, isAfter, type Moment, type Sighting } from "./evidence.ts";
import { remembered } from "./remembered.ts";
import { type ShellStep, stepsOf, withoutRun } from "./shell-steps.ts";

type Receipt = Stored<"tool_call">;

/** Steps that hardly ever fail, so that a failure beside them is the command's. */
const HARMLESS = /^(?:cd|pushd|echo|printf|export|set|source|\.|true|tail|head|tee|cat|)$/;
const ABOUT_ITSELF = /^--(?:version|help)$/;
const SUBSTITUTION = /\$\(|`/;
const RUNNER = /^(?:npx|pnpm|yarn|bunx?|uvx?|poetry|python[\d.]*|bundle|docker|sudo|timeout|xvfb-run|xargs|-.*)$/;

/** Whether `words` has all of `wanted`, in a row from `start`. */
function hasAt(words: readonly string[], wanted: readonly string[], start: number): boolean {
  for (let index = 0; index < wanted.length; index++) if (words[start + index] !== wanted[index]) return false;
  return true;
}

const wantedIn = remembered((command) => stepsOf(command) ?? []);

const isSame = (step: ShellStep, want: ShellStep, isLast: boolean): boolean =>
  step.words.length === want.words.length &&
  hasAt(step.words, want.words, 0) &&
  step.isNegated === want.isNegated &&
  want.variables.every((variable) => step.variables.includes(variable)) &&
  (isLast || step.joint === want.joint);

/** Where the wanted steps last come, with the same words, and joined in the same way. */
function lastRunIn(steps: readonly ShellStep[], wanted: readonly ShellStep[]): number {
  const last = wanted.length - 1;
  for (let start = steps.length - wanted.length; start >= 0; start--) {
    if (wanted.every((want, index) => isSame(steps[start + index] as ShellStep, want, index === last))) return start;
  }
  return -1;
}

const plain = (text: string): string => withoutRun(text.replace(/['"\\]/g, "").split(/[\s()`;&|]+/)).join(" ");

const substitutes = (word: string, want: ShellStep): boolean =>
  SUBSTITUTION.test(word) && plain(word).includes(plain(want.words.join(" ")));

function isRunBy({ words, variables }: ShellStep, want: ShellStep): boolean {
  const at = words.findIndex((_, start) => hasAt(words, want.words, start));
  if (at === 0 || (at > 0 && RUNNER.test(words[0] as string))) return true;
  return words.some((word) => substitutes(word, want)) || variables.some((word) => substitutes(word, want));
}

const isSimilar = (step: ShellStep, wanted: readonly ShellStep[]): boolean =>
  wanted.some((want) => isRunBy(step, want) && !HARMLESS.test(want.words[0] ?? "")) &&
  !step.words.some((word) => ABOUT_ITSELF.test(word));

/** What the call's verdict says of the wanted steps, which it ran from `start`. */
function passedIn(
  steps: readonly ShellStep[],
  wanted: readonly ShellStep[],
  start: number,
  ok: boolean | null,
): boolean | null {
  const own = steps.slice(start, start + wanted.length);
  const isWhole = own.length === steps.length && own.at(-1)?.joint === ";";
  // A command with a branch or a loop of its own vouches for none of its steps, so it must be all that the call ran.
  const isShown = wanted.some((want) => want.isVouchedFor)
    ? wanted.every((want, index) => !want.isVouchedFor || own[index]?.isVouchedFor)
    : isWhole;
  if (!isShown || ok !== false) return isShown ? ok : null;
  const chain = steps.slice(steps.slice(0, start).findLastIndex(({ joint }) => joint === ";") + 1);
  return chain.every((step) => own.includes(step) || HARMLESS.test(step.words[0] ?? "")) ? false : null;
}

const isLatest = (known: Sighting | undefined, at: Moment): boolean => !known || !isAfter(known.at, at);

function keepLatest(evidence: Evidence, kind: "edit" | "doubt" | "unread", sighting: Sighting): void {
  if (isLatest(evidence[kind], sighting.at)) evidence[kind] = sighting;
}

const endOf = ({ seq, endedAt, at }: Receipt): Sighting => ({ seq, at: [Date.parse(endedAt ?? at), seq] });

const startOf = ({ seq, startSeq, startedAt, endedAt, at }: Receipt): Sighting => ({
  seq,
  at: [Date.parse(startedAt || (endedAt ?? at)), startSeq ?? seq],
});

function noteEdit(evidence: Evidence, receipt: Receipt): void {
  if (receipt.ok === true) keepLatest(evidence, "edit", startOf(receipt));
  keepLatest(evidence, "doubt", endOf(receipt));
}

export function noteForMustPass(evidence: Evidence, command: string, receipt: Receipt): void {
  const { seq, ok } = receipt;
  if (isEditTool(receipt) && ok !== false) noteEdit(evidence, receipt);
  const steps = stepsRunBy(receipt);
  if (steps?.length === 0) return;
  const wanted = wantedIn(command);
  if (!steps || !wanted.length) {
    keepLatest(evidence, "unread", endOf(receipt));
    return;
  }

  const found = lastRunIn(steps, wanted);
  let rest = found < 0 ? 0 : found + wanted.length;
  if (found >= 0) {
    const { at } = startOf(receipt);
    if (isLatest(evidence.ran, at)) {
      evidence.ran = { seq, at, passed: passedIn(steps, wanted, found, isInBackground(receipt) ? null : ok) };
    }
    // Where its own output is piped to is no edit.
    while (steps[rest - 1]?.joint === "|") rest++;
  }
  for (const step of steps.slice(rest)) {
    if (isEditStep(step)) noteEdit(evidence, receipt);
    if (!isSimilar(step, wanted)) continue;
    evidence.similar = seq;
    if (!ok || !step.isVouchedFor || isInBackground(receipt)) keepLatest(evidence, "doubt", endOf(receipt));
  }
}
