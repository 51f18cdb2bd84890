/** A live process of an agent. */
export interface Running {
  pid: number;
  startedAt: number;
  /** Its own variables where the system shows them, else ours. They say where the agent keeps its files. */
  env: Record<string, string | undefined>;
  openFiles(): string[];
}

/** How to know an agent among processes, and which session one of them writes. */
export interface AgentProcess {
  /** Matches the path of its program, the script that an interpreter runs, or its package as `npx` is given it. */
  program: RegExp;
  /** Absent where a process leaves no sign of its session, which is then told by folder, time and prompt. */
  session?(running: Running): SessionSign | undefined;
  /** Matches the programs that it starts for its own use, as opposed to the commands that it runs. */
  helper?: RegExp;
  /** Whether these are the arguments of a server that runs the sessions of many of its processes. */
  isShared?(args: readonly string[]): boolean;
  /** Whether these arguments make it work without its interface. Given where its files do not say who typed a prompt. */
  isHeadless?(args: readonly string[]): boolean;
  /** The flag among these arguments that makes it save no session file. A budget then has only its output to go by. */
  noSessionFlag?(args: readonly string[]): string | undefined;
  /** Whether these arguments make it print each request's tokens in full. Absent if its stream has them late, or never. */
  streamsTokens?(args: readonly string[]): boolean;
  /** The variable in which it hands its session id to the commands that it runs. */
  sessionVariable?: string;
  /** What its arguments say of its session: the id, the file, or the folder that the file will be in. */
  sessionIn?(args: readonly string[]): { id?: string; path?: string; folder?: string };
}

export interface SessionSign {
  id?: string;
  /** Session files that the process has open, its subagents' among them. */
  paths?: string[];
  /** `waiting` is for a person to answer a question on its screen. */
  status?: "busy" | "waiting" | "idle";
  /** What it waits for, in its own words. */
  waitingFor?: string;
}

const INTERPRETER = /(?:^|[\\/])(?:node(?:js)?|bun|deno|(?:ba|da|z)?sh)(?:\.exe)?$/;

/** The program of a command line. For an interpreter, that is its script. */
export function programOf([first = "", ...rest]: readonly string[]): string {
  return INTERPRETER.test(first) ? (rest.find((word) => !word.startsWith("-")) ?? first) : first;
}

/** Matches `name` as a command on any system, and the npm packages that hold it, with or without a version. */
export const programNamed = (name: string, ...packages: string[]): RegExp =>
  new RegExp(
    String.raw`(?:^|[\\/])${name}(?:\.(?:exe|cmd|js))?$|(?:^|node_modules[\\/])(?:${packages.join("|")})(?:@[^\\/]*$|[\\/].*\.[cm]?js$|$)`,
  );

/** Whether `args` has any of `words`, which are flags or subcommands. */
export const hasWord = (args: readonly string[], ...words: string[]): boolean =>
  args.some((arg) => words.includes(arg.replace(/=.*/s, "")));

/** The value of the first of `flags` in `args`, written either as `--flag value` or as `--flag=value`. */
export function flagValue(args: readonly string[], ...flags: string[]): string | undefined {
  for (const [index, word] of args.entries()) {
    const flag = flags.find((each) => word === each || word.startsWith(`${each}=`));
    if (flag) return word === flag ? args[index + 1] : word.slice(flag.length + 1);
  }
}
