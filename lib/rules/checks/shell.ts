import { type Command, forEachChild, parse, type Redirection, type Statement, type SyntaxNode } from "unbash";
import { isHarmlessVariable } from "../../checks/must-pass/commands.ts";
import type { Cd, Script, ShellStep } from "../../checks/script.ts";

/** Substitutions and `bash -c` are parsed again at each level, so deeper ones are not read. */
const MAX_NESTED_SCRIPTS = 8;
const SYSTEM_FOLDER = /^\/(?:usr\/(?:local\/)?|opt\/homebrew\/)?bin\/(?=[^/]+$)/;
const VARIABLE = /^[A-Za-z_]\w*=/;
const WRAPPER = /^(?:env|time|nice|nohup|command|builtin)$/;
const SHELL = /^(?:ba|z|da|k)?sh$/;
const SCRIPT_OPTIONS = /^(?:(?:-[leux]+|-[eux]*o pipefail|--login|--noprofile|--norc) )*-[leux]*c[leux]*$/;
/** After one of these, a script may end early, or a command may not be the program that it names. */
const CHANGES_SHELL = /^(?:exit|return|exec|trap|alias|eval|source|\.|shopt|enable|hash|unset|declare|typeset|read)$/;
const DEVICE = /^\/dev\/(?:null|stdout|stderr|tty|fd\/\d)$/;

/** What a shell remembers from one command to the next. A subshell gets a copy. */
interface Shell {
  cds: readonly Cd[];
  pipefail: boolean;
  isAltered: boolean;
}

/** What the surrounding syntax says of the steps inside it. */
interface Context extends Pick<ShellStep, "joint" | "isNegated" | "isBackground" | "isVouchedFor"> {
  depth: number;
}

function outputsOf(redirects: readonly Redirection[]): ShellStep["outputs"] {
  return redirects.flatMap((redirect) => {
    if (redirect.type !== "Redirect" || !redirect.operator.includes(">")) return [];
    const path = redirect.target?.value ?? "";
    const isFile = !DEVICE.test(path) && !(redirect.operator === ">&" && /^(?:\d+|-)$/.test(path));
    return isFile ? [{ path, appends: redirect.operator.endsWith(">>") }] : [];
  });
}

/** Takes wrappers, such as `env A=1 timeout 60`, off the front of a command. `export` only sets variables too. */
function unwrap(given: readonly string[], assigned: readonly string[]): Pick<ShellStep, "words" | "variables"> {
  const variables = [...assigned];
  let at = 0;
  for (; at < given.length; at++) {
    const word = (given[at] as string).replace(SYSTEM_FOLDER, "");
    if (at > 0 && VARIABLE.test(word)) variables.push(word);
    else if (word === "timeout" && /^\d/.test(given[at + 1] ?? "")) at++;
    else if (word === "export" && given.slice(at + 1).every((each) => VARIABLE.test(each))) continue;
    else if (!WRAPPER.test(word) || given[at + 1]?.startsWith("-"))
      return { words: [word, ...given.slice(at + 1)], variables };
  }
  return { words: [], variables };
}

/** The script in `bash -lc SCRIPT`. */
const scriptIn = (words: readonly string[]): string | undefined =>
  SHELL.test(words[0] ?? "") && SCRIPT_OPTIONS.test(words.slice(1, -1).join(" ")) ? words.at(-1) : undefined;

/** Marks the changes of folder since `before` as ones that may have failed or been skipped. */
function doubtCds(shell: Shell, before: readonly Cd[]): void {
  shell.cds = [...before, ...shell.cds.slice(before.length).map(({ path }) => ({ path, isCertain: false }))];
}

/** Applies a step to the shell that runs it. */
function execute(shell: Shell, { words, variables }: ShellStep): void {
  const [program = "", ...args] = words;
  const isVirtualEnv = /^(?:source|\.)$/.test(program) && /\/bin\/activate$/.test(args[0] ?? "");
  const isAltering = CHANGES_SHELL.test(program) && !isVirtualEnv;
  if (isAltering || (!words.length && !variables.every(isHarmlessVariable))) shell.isAltered = true;
  if (program === "set") {
    if (args.includes("pipefail")) shell.pipefail = !args.some((arg) => arg.startsWith("+"));
    if (args.some((arg) => /^-\w*[nt]|noexec|onecmd/.test(arg))) shell.isAltered = true;
  }
  const isCd = /^(?:cd|pushd)$/.test(program);
  if (isCd || program === "popd" || (isAltering && /^(?:eval|source|\.)$/.test(program))) {
    const path = isCd && args.length === 1 && !/^[-+]/.test(args[0] as string) ? args[0] : undefined;
    shell.cds = [...shell.cds, { path, isCertain: true }];
  }
}

/** Flattens a syntax tree into the steps that it may run. */
class StepCollector {
  readonly steps: ShellStep[] = [];
  isUnreadable = false;

  visit(node: SyntaxNode, shell: Shell, context: Context): void {
    switch (node.type) {
      case "Script":
        if (node.errors?.length || context.depth > MAX_NESTED_SCRIPTS) this.isUnreadable = true;
        else this.visitList(node.commands, shell, { ...context, depth: context.depth + 1 });
        break;
      case "CompoundList":
        this.visitList(node.commands, shell, context);
        break;
      case "AndOr": {
        const before = shell.cds;
        node.commands.forEach((command, index) => {
          const joint = node.operators[index - 1] ?? context.joint;
          const isAlternative = index > 0 && joint === "||";
          const isVouchedFor = context.isVouchedFor && !node.operators.includes("||", Math.max(index - 1, 0));
          if (isAlternative) doubtCds(shell, before);
          this.visit(command, shell, { ...context, joint, isVouchedFor });
          if (isAlternative) doubtCds(shell, before);
        });
        break;
      }
      case "Pipeline": {
        const isNegated = node.prefixes.some(({ type }) => type === "Negation");
        const before = shell.cds;
        node.commands.forEach((command, index, all) => {
          this.visit(command, all.length > 1 ? { ...shell } : shell, {
            ...context,
            joint: index ? "|" : context.joint,
            isNegated: context.isNegated || isNegated,
            isVouchedFor: context.isVouchedFor && !isNegated && (shell.pipefail || index === all.length - 1),
          });
        });
        if (isNegated) doubtCds(shell, before);
        break;
      }
      case "Subshell":
        this.visit(node.body, { ...shell }, context);
        break;
      case "BraceGroup":
        this.visit(node.body, shell, context);
        break;
      case "Redirected":
        for (const redirect of node.redirects) this.visitChildren(redirect, shell, context);
        this.add([], [], outputsOf(node.redirects), shell, context);
        this.visit(node.command, shell, context);
        break;
      case "Command":
        this.visitChildren(node, shell, context);
        this.addCommand(node, shell, context);
        break;
      case "CommandExpansion":
        this.visitChildren(node, { ...shell }, context);
        break;
      case "ProcessSubstitution":
      case "Coproc":
        this.visitChildren(
          node,
          { ...shell },
          { ...context, isBackground: context.isBackground || node.type === "Coproc" },
        );
        break;
      default:
        if (node.type === "Function") shell.isAltered = true;
        this.visitChildren(node, shell, context);
    }
  }

  /** The parts of a branch, a loop or a word may not run, and their exit statuses are lost. */
  private visitChildren(node: SyntaxNode, shell: Shell, context: Context): void {
    forEachChild(node, (child) => this.visit(child, shell, { ...context, isVouchedFor: false }));
  }

  private visitList(statements: readonly Statement[], shell: Shell, context: Context): void {
    statements.forEach(({ command, background = false }, index) => {
      const before = shell.cds;
      this.visit(command, background ? { ...shell } : shell, {
        ...context,
        joint: index ? ";" : context.joint,
        isBackground: context.isBackground || background,
        isVouchedFor: context.isVouchedFor && !background && index === statements.length - 1,
      });
      doubtCds(shell, before);
    });
  }

  private addCommand({ name, prefix, args, redirects }: Command, shell: Shell, context: Context): void {
    const textOf = (part: Command["args"][number]): string =>
      part.type === "Word" ? part.value : `${part.name}=${part.value.type === "Word" ? part.value.value : part.text}`;
    const variables = prefix.filter((part) => part.type === "Assignment").map(textOf);
    this.add([...(name ? [name] : []), ...args].map(textOf), variables, outputsOf(redirects), shell, context);
  }

  add(
    given: readonly string[],
    assigned: string[],
    outputs: ShellStep["outputs"],
    shell: Shell,
    context: Context,
  ): void {
    const { words, variables } = unwrap(given, assigned);
    const { depth, ...position } = context;
    const isVouchedFor = context.isVouchedFor && !shell.isAltered;
    const script = variables.every(isHarmlessVariable) ? scriptIn(words) : undefined;
    if (script === undefined) {
      const step = { words, variables, outputs, cds: shell.cds, ...position, isVouchedFor };
      this.steps.push(step);
      execute(shell, step);
      return;
    }
    if (outputs.length) this.add([], [], outputs, shell, context);
    const inner = { ...shell, pipefail: words.includes("pipefail") };
    this.visit(parse(script), inner, context);
  }
}

/** The steps of a script, or of a program given with its arguments. Undefined if it has a syntax error. */
export function parseScript(command: string | readonly string[]): Script | undefined {
  const collector = new StepCollector();
  const shell: Shell = { cds: [], pipefail: false, isAltered: false };
  const context: Context = { joint: ";", isNegated: false, isBackground: false, isVouchedFor: true, depth: 0 };
  if (typeof command === "string") collector.visit(parse(command), shell, context);
  else collector.add(command, [], [], shell, context);
  return collector.isUnreadable ? undefined : { steps: collector.steps, cds: shell.cds };
}
