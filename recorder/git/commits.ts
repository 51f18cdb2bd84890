import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Commit } from "../../lib/contract/changes.ts";
import { decode, headOf, type Repository, records, tipsOf } from "./repository.ts";
import { readIfFile, type Shadow } from "./shadow.ts";

/** How the reflog words a step that made a commit. A fast-forward, a checkout and a reset only move to one. */
const MADE =
  /^(?:commit(?: \(\w+\))?: |(?:revert|am): |cherry-pick: (?!fast-forward$)|(?:merge|pull)\b.*: Merge made by |(?:rebase|pull)\b[^:]*\((?:reword|squash|fixup)\): )/;
/** A step that copied a commit to a new base. The copy is the run's only if the original was. */
const REPLAYED = /^(?:rebase|pull)\b.*\((?:pick|edit|continue)\): /;

export const reflogPath = ({ gitDir }: Repository): string => join(gitDir, "logs", "HEAD");

/** The lines of this worktree's log of where HEAD has been, oldest first. */
export const readReflog = async (repository: Repository): Promise<string[]> =>
  (await readIfFile(reflogPath(repository))).toString().split("\n").filter(Boolean);

export interface CommitClues {
  /** The reflog's lines that the run added. */
  steps: string[];
  /** What the run's `git commit` calls printed. It finds commits in another worktree, and where no reflog is kept. */
  printed: Commit[];
  startedAt: number;
}

/** The commits that the run made and did not replace or abandon, oldest first. */
export async function ownCommits(shadow: Shadow, clues: CommitClues, signal: AbortSignal): Promise<Commit[]> {
  const { repository } = shadow;
  const madeBy = (pattern: RegExp): string[] =>
    clues.steps.flatMap((line) => (pattern.test(line.slice(line.indexOf("\t") + 1)) && line.split(" ")[1]) || []);
  const made = new Set(madeBy(MADE));
  const replayed = new Set(madeBy(REPLAYED));
  const named = [...made, ...replayed, ...clues.printed.map(({ sha }) => sha)];
  if (named.length === 0) return [];

  const shallow = await readIfFile(join(repository.commonDir, "shallow"));
  if (shallow.length > 0) await writeFile(join(shadow.folder, "shallow"), shallow);
  const list = (args: string[], revisions: string[]): Promise<string> =>
    shadow.read([...args, "--ignore-missing", "--stdin"], { signal, input: `${revisions.join("\n")}\n` });
  const logged = await list(["log", "-z", "--no-walk=unsorted", "--format=%H%n%ct%n%ae %at%n%s"], named);
  const commits = records(decode(logged)).map((record) => {
    const [sha = "", seconds, author, subject = ""] = record.split("\n");
    return { sha, subject, identity: `${author} ${subject}`, isNew: (Number(seconds) + 1) * 1000 > clues.startedAt };
  });
  const originals = commits.filter(({ sha, isNew }) => made.has(sha) || (isNew && !replayed.has(sha)));
  const identities = new Set(originals.map(({ identity }) => identity));
  const own = commits.filter(({ identity }) => identities.has(identity));

  const [head, tips] = await Promise.all([headOf(repository, signal), tipsOf(repository, signal)]);
  const kept = [...tips, ...(head ? [head] : [])].map((tip) => `^${tip}`);
  const abandoned = await list(["rev-list"], [...own.map(({ sha }) => sha), ...kept]);
  return own.filter(({ sha }) => !abandoned.includes(sha)).map(({ sha, subject }) => ({ sha, subject }));
}
