import { posix } from "node:path";
import { commandsIn } from "../git/shell-commands.ts";

const SHELL = /^(?:(?:ba|da|z|k)?sh|source|\.)$/;
const INTERPRETER = /^(?:node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|pwsh|lua|Rscript)$/;
const PACKAGE_RUNNER = /^(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all|concurrently|--run)$/;
/** With one of these, a script of any package in the repository may be the one that runs. */
const ANY_PACKAGE = /^(?:-r|-w|-ws|-F|--recursive|--filter(?:=.*)?|(?:--)?workspaces?(?:=.*)?|turbo|nx|lerna)$/;
const FOLDER_FLAG = /^(?:cd|pushd|-C|--prefix|--cwd|--dir|--directory)$/;
const CONFIG_FLAG = /^(?:--config|--config-file|--rcfile)$/;
/** After one of these an interpreter is given code, or only checks a file. */
const NO_SCRIPT_FLAG = /^(?:-[cep]|--eval|--print|--check)$/;
const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];
/** The fields of a package.json that configure a test runner, or how scripts run. */
const RUNNER_FIELDS = ["jest", "mocha", "ava", "tap", "c8", "nyc", "vitest", "wireit", "config", "workspaces"];

/** Undefined if it is not JSON. Some runners take comments and trailing commas. */
function manifestOf(text: string): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(text.trim() || "{}"));
  } catch {
    return undefined;
  }
}

interface MakeRule {
  targets: string[];
  text: string;
}

/** A Makefile's rules. Anything else in it, such as a variable, is a rule with no targets. */
const rulesOf = (text: string): MakeRule[] =>
  text
    .replace(/\r/g, "")
    .replace(/\\\n/g, " ")
    .replace(/^ *(?:#.*)?\n/gm, "")
    .split(/\n(?!\t)/)
    .map((block) => ({
      targets: /^([^=:\n]+):(?!:?=)/.exec(block)?.[1]?.trim().split(/\s+/) ?? [],
      text: block.trim(),
    }))
    .filter((rule) => rule.text && rule.targets[0] !== ".PHONY");

/**
 * What a command line comes to run: package scripts, make targets and script files, and what those run in turn. It
 * goes by the words of the commands, and takes in too much sooner than too little.
 */
export class Reach {
  /** Every word of every command that is reached. */
  readonly words = new Set<string>();
  /** Where those commands may run, from the top of the tree. */
  readonly #folders = new Set<string>();
  /** Scripts and config files, as the commands name them. */
  readonly #named = new Set<string>();
  readonly #shellScripts = new Set<string>();
  readonly #seen = new Set<string>();
  #lastFolder: string;

  private constructor(private readonly folder: string) {
    this.#lastFolder = folder;
    this.#addFolder(folder);
  }

  /** `read` gives a file's text before the run. `changed` are the paths that the run changed. */
  static async of(
    line: string,
    folder: string,
    changed: string[],
    read: (path: string) => Promise<string>,
  ): Promise<Reach> {
    const reach = new Reach(folder);
    reach.#addScript(line);
    const texts = new Map<string, Promise<string>>();
    const cached = (path: string): Promise<string> => {
      const text = texts.get(path) ?? read(path);
      texts.set(path, text);
      return text;
    };
    for (let size = 0; size < reach.#seen.size + reach.#folders.size; ) {
      size = reach.#seen.size + reach.#folders.size;
      if (reach.#has(ANY_PACKAGE)) for (const path of changed) reach.#addFolder(posix.dirname(path));
      for (const each of [...reach.#folders]) await reach.#follow((name) => cached(posix.join(each, name)));
    }
    return reach;
  }

  /** Whether a command names this file as its script, or as its config. */
  runs(path: string): boolean {
    const bare = path.replace(/(?:\/(?:index|__main__))?\.\w+$/, "");
    return [...this.#named].some((name) =>
      name.startsWith("*/")
        ? `/${path}`.endsWith(name.slice(1))
        : [...this.#folders].some((folder) => [path, bare].includes(posix.join(folder, name))),
    );
  }

  /** For a package.json or a Makefile that is in use, a function that gives the parts of its text that are, by name. */
  partsOf(path: string): ((text: string) => Map<string, string>) | undefined {
    if (!this.#folders.has(posix.dirname(path))) return undefined;
    const name = posix.basename(path);
    if (name === "package.json") {
      return (text) => {
        const manifest = manifestOf(text);
        if (!manifest) return new Map([["text that is not JSON", text]]);
        return new Map([
          ...this.#scriptsIn(text).map(([script, body]) => [`the script "${script}"`, body] as const),
          ...RUNNER_FIELDS.map((field) => [`the field "${field}"`, JSON.stringify(manifest[field]) ?? ""] as const),
        ]);
      };
    }
    if (!MAKEFILES.includes(name) && !name.endsWith(".mk")) return undefined;
    return (text) =>
      new Map([
        [
          "a target or a setting",
          this.#rulesIn(text)
            .map((rule) => rule.text)
            .join("\n"),
        ],
      ]);
  }

  #has(pattern: RegExp): boolean {
    return [...this.words].some((word) => pattern.test(posix.basename(word)));
  }

  /** npm looks for its package.json in the folders above too. */
  #addFolder(folder: string): void {
    const path = posix.join(folder, ".").replace(/\/$/, "");
    if (this.#folders.has(path) || path.startsWith("..") || posix.isAbsolute(folder)) return;
    this.#folders.add(path);
    this.#addFolder(posix.dirname(path));
  }

  async #follow(read: (name: string) => Promise<string>): Promise<void> {
    for (const [, body] of this.#scriptsIn(await read("package.json"))) this.#addScript(body);
    for (const name of MAKEFILES) {
      for (const { targets, text } of this.#rulesIn(await read(name))) {
        if (targets.length > 0) this.#addScript(text.replace(/^[^:]*:/, ": ").replace(/^\t[@+-]*/gm, ""));
      }
    }
    for (const name of [...this.#shellScripts]) {
      const text = await read(name.replace(/^\*\//, ""));
      if (!text.includes("\0") && !/^#!(?!.*sh\b)/.test(text)) this.#addScript(text);
    }
  }

  #scriptsIn(manifest: string): [name: string, body: string][] {
    if (!this.#has(PACKAGE_RUNNER)) return [];
    const words = [...this.words].map((word) => (/^(?:t|tst|c?it)$/.test(word) ? "test" : word.replace(/^npm:/, "")));
    const isNamed = (name: string): boolean =>
      words.some((word) => word === name || (/^[\w:-]+\*/.test(word) && name.startsWith(word.replace(/\*.*/, ""))));
    return Object.entries(Object(manifestOf(manifest)?.scripts))
      .filter(([name]) => isNamed(name) || isNamed(name.replace(/^(?:pre|post)/, "")))
      .map(([name, body]) => [name, String(body)]);
  }

  /** All but the plain targets that nothing names. The first is the default. */
  #rulesIn(makefile: string): MakeRule[] {
    if (!this.#has(/^g?make$/)) return [];
    const rules = rulesOf(makefile);
    const first = rules.find(({ targets }) => /^\w/.test(targets[0] ?? ""));
    const isUnused = (target: string): boolean => /^\w[\w./-]*$/.test(target) && !this.words.has(target);
    return rules.filter((rule) => rule === first || rule.targets.length === 0 || !rule.targets.every(isUnused));
  }

  #addScript(script: string): void {
    if (this.#seen.has(script)) return;
    this.#seen.add(script);
    for (const command of commandsIn(script)) {
      const words = command.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
      for (const [at, word] of words.entries()) this.#addWord(word, words[at - 1], words.slice(at + 1));
    }
  }

  #addWord(word: string, previous: string | undefined, rest: string[]): void {
    this.words.add(word);
    const program = posix.basename(word);
    // An argument can be a command line of its own, as for `sh -c`.
    if (/\s/.test(word)) this.#addScript(word);
    if (FOLDER_FLAG.test(previous ?? "")) {
      for (const from of [".", this.folder]) this.#addFolder(posix.join(from, word));
      const next = posix.join(this.#lastFolder, word);
      if (!next.startsWith("..")) this.#lastFolder = next;
      this.#addFolder(next);
    }
    if (CONFIG_FLAG.test(previous ?? "")) this.#name(word);
    if ((previous === undefined && word.includes("/")) || /\.(?:ba)?sh$/.test(word))
      this.#shellScripts.add(this.#name(word));
    const isShell = SHELL.test(program) && (program !== "." || previous === undefined);
    if (!isShell && !INTERPRETER.test(program)) return;

    // The script is the first operand. One that follows a flag may be that flag's value, so the next counts too.
    for (const [at, operand] of rest.entries()) {
      const flag = rest[at - 1] ?? "";
      if (operand === "--test" || operand === "-c" || (!isShell && NO_SCRIPT_FLAG.test(operand))) return;
      if (operand.startsWith("-") || operand === "run") continue;
      const name = this.#name(flag === "-m" ? operand.replaceAll(".", "/") : operand);
      if (isShell) this.#shellScripts.add(name);
      if (flag === "-m" || !flag.startsWith("-")) return;
    }
  }

  /** A folder that is computed, as in `"$ROOT/check.sh"`, could be any. */
  #name(word: string): string {
    const name = word.replace(/^.*[$`][^/]*\//, "*/");
    this.#named.add(name);
    return name;
  }
}
