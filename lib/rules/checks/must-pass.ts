import type { Stored } from "../state.ts";
import { isEditStep, isEditTool, isInBackground, stepsRunBy } from "./call-kinds.ts";
import { type Evidence, isAfter, type Sighting } from "./evidence.ts";
import { remembered } from "./remembered.ts";
import { type ShellStep, stepsOf } from "./shell-steps.ts";

type Receipt = Stored<"tool_call">;

/** Steps that hardly ever fail, so that a failure beside them is the command's. */
const HARMLESS = /^(?:cd|pushd|echo|printf|export|set|source|\.|true|tail|head|tee|cat|)$/;
const RUNNER = /^(?:npx|pnpm|yarn|bunx?|uvx?|poetry|python[\d.]*|bundle|docker|sudo|timeout|xvfb-run|xargs|-.*)$/;

/** For these, `run test` is `test`. */
const PACKAGE_MANAGERS = ["npm", "pnpm", "yarn"];

const wordsOf = ({ words }: ShellStep): readonly string[] =>
  words[1] === "run" && words[2] === "test" && PACKAGE_MANAGERS.includes(words[0] as string)
    ? words.filter((_, index) => index !== 1)
    : words;

/** Where the words of `want` first come among those of `step`, or -1. */
function indexIn(step: ShellStep, want: ShellStep): number {
  const [words, wanted] = [wordsOf(step), wordsOf(want)];
  return words.findIndex((_, start) => wanted.every((word, index) => words[start + index] === word));
}

const wantedIn = remembered((command) => stepsOf(command) ?? []);

const isSame = (step: ShellStep | undefined, want: ShellStep, isLast: boolean): boolean =>
  step !== undefined &&
  step.words[0] === want.words[0] &&
  wordsOf(step).length === wordsOf(want).length &&
  (!want.words.length || indexIn(step, want) === 0) &&
  step.isNegated === want.isNegated &&
  want.variables.every((variable) => step.variables.includes(variable)) &&
  (isLast || step.joint === want.joint);

/** Where the wanted steps last come, with the same words, and joined in the same way. */
const lastRunIn = (steps: readonly ShellStep[], wanted: readonly ShellStep[]): number =>
  steps.findLastIndex((_, start) =>
    wanted.every((want, index) => isSame(steps[start + index], want, index === wanted.length - 1)),
  );

const unquoted = (text: string): string => text.replace(/['"\\]/g, "");

const substitutes = (word: string, want: ShellStep): boolean =>
  (word.includes("$(") || word.includes("`")) && unquoted(word).includes(unquoted(want.words.join(" ")));

function isSimilar(step: ShellStep, wanted: readonly ShellStep[]): boolean {
  const { words, variables } = step;
  if (words.includes("--version") || words.includes("--help")) return false;
  return wanted.some((want) => {
    const at = indexIn(step, want);
    const isRun = at === 0 || (at > 0 && RUNNER.test(words[0] ?? ""));
    const isFound =
      isRun || words.some((word) => substitutes(word, want)) || variables.some((word) => substitutes(word, want));
    return isFound && !HARMLESS.test(want.words[0] ?? "");
  });
}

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

function keepLatest<K extends "ran" | "edit" | "doubt" | "unread">(
  evidence: Evidence,
  kind: K,
  sighting: NonNullable<Evidence[K]>,
): void {
  const known = evidence[kind];
  if (!known || !isAfter(known.at, sighting.at)) evidence[kind] = sighting;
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
    const passed = passedIn(steps, wanted, found, isInBackground(receipt) ? null : ok);
    keepLatest(evidence, "ran", { seq, at: startOf(receipt).at, passed });
    // Where its own output is piped to is no edit.
    while (steps[rest - 1]?.joint === "|") rest++;
  }
  for (const step of steps.slice(rest)) {
    if (isEditStep(step)) noteEdit(evidence, receipt);
    if (!isSimilar(step, wanted)) continue;
    evidence.similar = Math.max(evidence.similar ?? 0, seq);
    if (!ok || !step.isVouchedFor || isInBackground(receipt)) keepLatest(evidence, "doubt", endOf(receipt));
  }
}
