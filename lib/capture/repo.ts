import { readFileSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import type { Labels } from "../contract/terms.ts";

/** What an agent noted of the repository as it worked. It outranks what is on this machine now. */
export interface NotedRepo {
  remote?: string;
  branch?: string;
  /** When the run began. */
  at?: number;
}

const CHECKOUT = /> (\d+) [+-]\d{4}\tcheckout: moving from (\S+) to /g;
/** What stands in the place of a branch when there is none. */
const DETACHED = /^(?:HEAD|\.invalid|[0-9a-f]{40,64})$/;

/** Where agents make worktrees inside a checkout, such as `.claude/worktrees/<name>`. */
const AGENT_WORKTREE = /\/(?:\.\w+\/|\.)worktrees\/.*$/;

function readIfThere(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** In a worktree or a submodule, `.git` is a file that names the real folder. */
function findRepository(folder: string): { top: string; gitDir: string } | undefined {
  const dotGit = join(folder, ".git");
  const gitDir = resolve(folder, /^gitdir: (.+)$/m.exec(readIfThere(dotGit))?.[1] ?? dotGit);
  if (readIfThere(join(gitDir, "HEAD"))) return { top: folder, gitDir };
  return dirname(folder) === folder ? undefined : findRepository(dirname(folder));
}

/** The git folder that a worktree shares with the rest of its repository. */
const commonDirOf = (gitDir: string): string => resolve(gitDir, readIfThere(join(gitDir, "commondir")).trim());

/** A worktree is named after its repository: the main checkout, or the folder of a bare one. */
function mainFolderOf({ top, gitDir }: { top: string; gitDir: string }): string {
  const common = commonDirOf(gitDir);
  if (common === gitDir) return top;
  return basename(common).startsWith(".") ? dirname(common) : common.replace(/\.git$/, "");
}

/** The top of the checkout that holds a folder, and of the main checkout if that one is a worktree. */
export function checkoutOf(folder: string): { top: string; main: string } | undefined {
  const found = findRepository(folder);
  return found && { top: found.top, main: mainFolderOf(found) };
}

function originOf(gitDir: string): string | undefined {
  const config = readIfThere(join(commonDirOf(gitDir), "config"));
  return /^\s*\[remote "origin"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)/m.exec(config)?.[1]?.trim();
}

/** The first checkout after `at` says which branch it left. */
function branchOf(gitDir: string, at: number | undefined): string | undefined {
  const head = join(gitDir, "HEAD");
  const hasMoved = at !== undefined && (statSync(head, { throwIfNoEntry: false })?.mtimeMs ?? 0) > at;
  const moves = hasMoved ? [...readIfThere(join(gitDir, "logs", "HEAD")).matchAll(CHECKOUT)] : [];
  const left = moves.find(([, seconds]) => Number(seconds) * 1000 > (at ?? 0))?.[2];
  return left ?? /^ref: refs\/heads\/(.+)$/m.exec(readIfThere(head))?.[1];
}

/** `owner/name`, which leaves out any password in the URL. */
const shortName = (remote: string): string =>
  remote
    .replace(/(?:\.git)?\/*$/, "")
    .replace(/^(?:\w+:\/\/[^/]*\/|[^/]*:)/, "")
    .split("/")
    .slice(-2)
    .join("/");

/** The labels `repo` and `branch` for work in the folder `cwd`. There are none outside git. It starts no process. */
export function repoLabels(cwd: string | undefined, noted: NotedRepo = {}): Labels {
  const found = cwd && isAbsolute(cwd) ? findRepository(cwd) : undefined;
  const remote = noted.remote ?? (found && originOf(found.gitDir));
  const named = noted.branch ?? (found && branchOf(found.gitDir, noted.at));
  const branch = named && !DETACHED.test(named) ? named : undefined;
  // With a branch, the folder was in a repository, though it is gone now or on another machine.
  const folder = found ? mainFolderOf(found) : branch && cwd?.replaceAll("\\", "/").replace(AGENT_WORKTREE, "");
  const repo = (remote && shortName(remote)) || (folder && basename(folder));
  return { ...(repo && { repo }), ...(branch && { branch }) };
}
