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
const SHELL = /(?:^|\/)(?:ba|z|da|k)?sh$/;
/** With one of these in a script, its exit status need not be that of its last commands. */
const CONTROLS = new Set("if while until for case function ! { exit return exec trap alias eval".split(" "));

function stepOf({ words: all, writes, joint }: ShellCommand, isVouchedFor: boolean): ShellStep {
  const variables: string[] = [];
  let isNegated = false;
  let at = 0;
  for (let word = all[0]; word !== undefined; word = all[++at]) {
    if (word.includes("=") && VARIABLE.test(word)) variables.push(word);
    else if (WRAPPERS.has(word)) isNegated ||= word === "!";
    else if (word === "timeout" && /^\d/.test(all[at + 1] ?? "")) at++;
    else break;
  }
  return { words: at ? all.slice(at) : all, variables, isNegated, writes, joint, isVouchedFor };
}

const SCRIPT_OPTIONS = /^(?:(?:-[leux]+|-[eux]*o pipefail|--login|--noprofile|--norc) )*-[leux]*c[leux]*$/;

/** The script in `bash -lc SCRIPT`. */
const scriptIn = (words: readonly string[]): string | undefined =>
  words[0]?.endsWith("sh") && SHELL.test(words[0]) && SCRIPT_OPTIONS.test(words.slice(1, -1).join(" "))
    ? words.at(-1)
    : undefined;

const isControl = ({ words, group }: ShellCommand): boolean =>
  CONTROLS.has(words[0] ?? "") || (group !== undefined && words.length > 0 && words[0] !== "time");

/** Which commands an exit status of 0 vouches for. */
function vouchedFor(commands: readonly ShellCommand[]): boolean[] {
  const vouched = commands.map(() => false);
  if (commands.some(isControl) || commands.at(-1)?.joint !== ";") return vouched;
  const option = commands.findLast(({ words }) => words[0] === "set" && words.includes("pipefail"));
  const failsWithPipe = option !== undefined && !option.words.some((word) => word.startsWith("+"));
  const setAt = failsWithPipe ? commands.indexOf(option) : Infinity;

  // Back from the end, a pipeline at a time, for as long as `&&` joins them.
  for (let last = commands.length - 1; last >= 0; ) {
    let first = last;
    while (commands[first - 1]?.joint === "|") first--;
    const before = commands[first - 1]?.joint;
    if (before !== "||") for (let at = setAt < first ? first : last; at <= last; at++) vouched[at] = true;
    last = before === "&&" ? first - 1 : -1;
  }
  return vouched;
}

function flatten(commands: readonly ShellCommand[], isVouchedFor: boolean, depth: number): ShellStep[] {
  const vouched = vouchedFor(commands);
  const steps: ShellStep[] = [];
  commands.forEach((command, index) => {
    const { group, writes, joint } = command;
    const step = stepOf(command, isVouchedFor && vouched[index] === true);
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
