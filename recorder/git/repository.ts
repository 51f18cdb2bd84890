import { execFile } from "node:child_process";
import { readFile, realpath } from "node:fs/promises";
import { join, relative, resolve, sep } from "node:path";

const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

/** A file's name need not be UTF-8, so what git prints is held as one character a byte until it is shown. */
export const decode = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
export const encode = (text: string): string => Buffer.from(text).toString("latin1");

/** The records of output that was asked for with `-z`. */
export const records = (output: string): string[] => output.split("\0").slice(0, -1);

export interface GitOptions {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  input?: string;
}

/** Runs git in `folder`. Input and output are one character a byte. */
export function git(folder: string, args: string[], { env, signal, input = "" }: GitOptions): Promise<string> {
  return new Promise((done, fail) => {
    const options = { env, signal, encoding: "latin1", maxBuffer: MAX_OUTPUT_BYTES, windowsHide: true } as const;
    const child = execFile("git", ["-C", folder, ...args], options, (error, stdout, stderr) => {
      if (!error) done(stdout);
      else fail(stderr ? new Error(`git ${args[0]}: ${decode(stderr).trim().split("\n").at(-1)}`) : error);
    });
    child.stdin?.on("error", () => {}).end(input, "latin1");
  });
}

/** Our environment, less the variables that would point git at another repository or index. */
export const plainEnvironment = (keep = /^$/): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("GIT_") || keep.test(name)));

/** Only `rev-parse`, `symbolic-ref` and `config` run in the user's repository. They write nothing and start nothing. */
function ask(folder: string, args: string[], signal: AbortSignal): Promise<string> {
  // A partial clone would fetch a missing object, through a program that its config names.
  const env = { ...plainEnvironment(/^GIT_(?:CONFIG_|CEILING_)/), GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };
  return git(folder, args, { env, signal }).then(decode);
}

/** For a question that git answers "no" to by failing. */
async function askIfAny(folder: string, args: string[], signal: AbortSignal): Promise<string | null> {
  const answer = await ask(folder, args, signal).catch(() => null);
  signal.throwIfAborted();
  return answer?.replace(/\n$/, "") ?? null;
}

export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** The folder that it was found from, relative to `top`, with forward slashes. */
  prefix: string;
  gitDir: string;
  /** What linked worktrees share. Otherwise the same as `gitDir`. */
  commonDir: string;
}

/** Undefined outside a working tree, in one that git does not trust, and where git is not installed. */
export async function findRepository(folder: string, signal: AbortSignal): Promise<Repository | undefined> {
  const [top, gitDir] = await Promise.all(
    ["--show-toplevel", "--absolute-git-dir"].map((what) => askIfAny(folder, ["rev-parse", what], signal)),
  );
  if (!top || !gitDir) return undefined;
  const steps = relative(top, await realpath(folder)).split(sep);
  // `core.worktree` can name any folder of the machine.
  if (steps[0] === "..") return undefined;
  const common = await readFile(join(gitDir, "commondir"), "utf8").catch(() => "");
  return { top: resolve(top), prefix: steps.join("/"), gitDir, commonDir: resolve(gitDir, common.trim()) };
}

/** Null before the first commit. */
export const headOf = ({ top }: Repository, signal: AbortSignal): Promise<string | null> =>
  askIfAny(top, ["rev-parse", "--quiet", "--verify", "HEAD"], signal);

export const branchOf = async ({ top }: Repository, signal: AbortSignal): Promise<string | null> =>
  (await askIfAny(top, ["symbolic-ref", "--quiet", "HEAD"], signal))?.replace(/^refs\/heads\//, "") ?? null;

/** What every branch and tag points at. */
export const tipsOf = async ({ top }: Repository, signal: AbortSignal): Promise<string[]> =>
  (await ask(top, ["rev-parse", "--branches", "--tags", "--remotes"], signal)).match(/\w+/g) ?? [];

/** The config by lower-case name, or that of one file. A name with no value is `true`. */
export async function configOf({ top }: Repository, signal: AbortSignal, file?: string): Promise<Map<string, string>> {
  const listed = await ask(top, ["config", "-z", "--list", ...(file ? ["--file", file] : [])], signal);
  return new Map(
    records(listed).map((record) => {
      const [name = "", value = "true"] = record.split(/\n(.*)/s);
      return [name, value];
    }),
  );
}
