// Compares the steps of a script with the command that must pass.
import type { ShellStep } from "../script.ts";

/** Variables that change how a command prints or what it takes the time zone to be, but not which tests it runs. */
const HARMLESS_VARIABLE =
  /^(?:CI|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_ALL|TZ|DEBUG|NODE_ENV|RUST_BACKTRACE|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE)=/;
const PACKAGE_MANAGER = /^(?:npm|pnpm|yarn)$/;
/** Words that many unrelated commands share. */
const COMMON_WORD = /^(?:npm|npx|pnpm|yarn|bun|node|python\d*|uv|poetry|cargo|go|dotnet|make|run|exec|cd)$/;
const TEST_WORD = /test|spec|check|^(?:t|tst|jest|mocha|ava|tox|nox|phpunit)$/i;
/** A program that runs commands which the call does not show: a shell, a script, or one named by a variable. */
const RUNS_UNSEEN = /^(?:(?:ba|z|da|k)?sh|eval|source|\.|pwsh|powershell|cmd|just|task|make)$|[/$`]/;

export const isHarmlessVariable = (variable: string): boolean => HARMLESS_VARIABLE.test(variable);

/** `npm run test` is `npm test`. */
function canonical(words: readonly string[]): string {
  const isAlias = PACKAGE_MANAGER.test(words[0] ?? "") && words[1] === "run" && words[2] === "test";
  return (isAlias ? words.toSpliced(1, 1) : words).join("\0");
}

const isSame = (step: ShellStep, want: ShellStep, isFirst: boolean): boolean =>
  canonical(step.words) === canonical(want.words) &&
  step.isNegated === want.isNegated &&
  (isFirst || step.joint === want.joint) &&
  want.variables.every((variable) => step.variables.includes(variable)) &&
  step.variables.every((variable) => want.variables.includes(variable) || isHarmlessVariable(variable));

/** Whether the wanted steps come at `start`, with the same words and joined in the same way. */
export const isRunAt = (steps: readonly ShellStep[], wanted: readonly ShellStep[], start: number): boolean =>
  start + wanted.length <= steps.length &&
  wanted.every((want, index) => isSame(steps[start + index] as ShellStep, want, index === 0));

const tokensOf = (words: readonly string[]): string[] =>
  words.filter((word) => !word.startsWith("-")).flatMap((word) => word.match(/[\p{L}\p{N}_]+/gu) ?? []);

/** Whether a step may be the wanted command in another form. A wrong yes only turns `broken` into `unobserved`. */
export function resembles({ words }: ShellStep, wanted: readonly ShellStep[]): boolean {
  if (words.includes("--version") || words.includes("--help")) return false;
  const all = tokensOf(wanted.flatMap((want) => want.words));
  const telling = all.filter((token) => !COMMON_WORD.test(token));
  const sought = telling.length ? telling : all;
  return (
    RUNS_UNSEEN.test(words[0] ?? "") ||
    words.includes("--test") ||
    tokensOf(words).some((token) => sought.includes(token) || TEST_WORD.test(token))
  );
}
