import { type Joint, parseShell, type ShellCommand } from "./shell-syntax.ts";

/** One program that a script runs. */
export interface ShellStep {
  /** From the program on: without variables, keywords, and wrappers such as `time`. */
  words: string[];
  /** As `NAME=value`. */
  variables: string[];
  isNegated: boolean;
  writes: boolean;
  joint: Joint;
  /** If the whole script exits 0, this step ran and exited 0. */
  isVouchedFor: boolean;
}

const MAX_NESTED_SHELLS = 4;
const VARIABLE = /^[A-Za-z_]\w*=/;
const WRAPPERS = new Set("env time nice nohup command exec if elif then else while until do ! {".split(" "));
const PACKAGE_MANAGERS = new Set(["npm", "pnpm", "yarn"]);
const SHELL = /(?:^|\/)(?:ba|z|da|k)?sh$/;
/** With one of these in a script, its exit status need not be that of its last commands. */
const CONTROLS = new Set("if while until for case function ! { exit return exec trap alias eval".split(" "));

/** `npm run test` is `npm test`, wherever in a command it comes. */
export function withoutRun(words: string[]): string[] {
  if (!words.includes("run")) return words;
  const isAlias = (at: number): boolean => words[at + 1] === "test" && PACKAGE_MANAGERS.has(words[at - 1] ?? "");
  return words.filter((word, at) => word !== "run" || !isAlias(at));
}

function stepOf({ words, writes, joint }: ShellCommand): ShellStep {
  const variables: string[] = [];
  let isNegated = false;
  let at = 0;
  for (; at < words.length; at++) {
    const word = words[at] as string;
    if (WRAPPERS.has(word)) isNegated ||= word === "!";
    else if (word.includes("=") && VARIABLE.test(word)) variables.push(word);
    else if (word === "timeout" && /^\d/.test(words[at + 1] ?? "")) at++;
    else break;
  }
  return { words: withoutRun(at ? words.slice(at) : words), variables, isNegated, writes, joint, isVouchedFor: false };
}

const SCRIPT_OPTIONS = /^(?:(?:-[leux]+|-[eux]*o pipefail|--login|--noprofile|--norc) )*-[leux]*c[leux]*$/;

/** The script in `bash -lc SCRIPT`. */
const scriptIn = (words: readonly string[]): string | undefined =>
  words.at(-2)?.startsWith("-") && SHELL.test(words[0] as string) && SCRIPT_OPTIONS.test(words.slice(1, -1).join(" "))
    ? words.at(-1)
    : undefined;

const isControl = ({ words, group }: ShellCommand): boolean =>
  CONTROLS.has(words[0] ?? "") || (group !== undefined && words.length > 0 && words[0] !== "time");

const jointBefore = (commands: readonly ShellCommand[], at: number): Joint | undefined =>
  at > 0 ? commands[at - 1]?.joint : undefined;

/** Marks the steps that an exit status of 0 vouches for. There is one for each command. */
function vouchFor(steps: readonly ShellStep[], commands: readonly ShellCommand[]): void {
  if (commands.some(isControl) || commands.at(-1)?.joint !== ";") return;
  const setAt = commands.findLastIndex(({ words }) => words[0] === "set" && words.includes("pipefail"));
  const failsWithPipe = setAt >= 0 && !commands[setAt]?.words.some((word) => word.startsWith("+"));

  // Back from the end, a pipeline at a time, for as long as `&&` joins them.
  for (let last = commands.length - 1; last >= 0; ) {
    let first = last;
    while (jointBefore(commands, first) === "|") first--;
    const before = jointBefore(commands, first);
    if (before === "||") return;
    const from = failsWithPipe && setAt < first ? first : last;
    for (let at = from; at <= last; at++) (steps[at] as ShellStep).isVouchedFor = true;
    last = before === "&&" ? first - 1 : -1;
  }
}

function flatten(commands: readonly ShellCommand[], isVouchedFor: boolean, depth: number): ShellStep[] {
  const own = commands.map(stepOf);
  if (isVouchedFor) vouchFor(own, commands);
  const steps: ShellStep[] = [];
  own.forEach((step, index) => {
    const { writes, joint } = step;
    const group = commands[index]?.group;
    const script = depth < MAX_NESTED_SHELLS ? scriptIn(step.words) : undefined;
    const inner = group ?? (script === undefined ? undefined : parseShell(script));
    const within = inner && flatten(inner, step.isVouchedFor, depth + Number(!group));
    const end = within?.pop();
    if (within && end) steps.push(...within, { ...end, writes: end.writes || writes, joint });
    else steps.push(step);
  });
  return steps;
}

/** The steps of a script, or of a program given with its arguments. Undefined if it cannot be read. */
export function stepsOf(command: string | readonly string[]): ShellStep[] | undefined {
  const commands: ShellCommand[] | undefined =
    typeof command === "string"
      ? parseShell(command)
      : [{ words: [...command], group: undefined, writes: false, joint: ";" }];
  return commands && flatten(commands, true, 0);
}
