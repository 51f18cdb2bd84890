// Apart from the schemas, so that a hook can cut and scrub changes without loading zod.
import {
  MAX_BRANCH_CHARS,
  MAX_CHANGED_FILES,
  MAX_CHANGES_BYTES,
  MAX_COMMITS,
  MAX_PULL_REQUESTS,
  MAX_SUBJECT_CHARS,
} from "./change-limits.ts";
import type { Changes, ChangeTotals, Commit, StatedChanges } from "./changes.ts";
import { firstChars, itemsWithin, jsonBytes } from "./text.ts";

function totalsOf({
  source,
  files = [],
  filesDropped = 0,
  commits = [],
  commitsDropped = 0,
}: StatedChanges): ChangeTotals {
  // To git, a binary file has no lines. In receipts, null means that the lines are unknown.
  const sum = (field: "added" | "removed"): number | null =>
    filesDropped > 0 || (source === "receipts" && files.some((file) => file[field] === null))
      ? null
      : files.reduce((total, file) => Math.min(total + (file[field] ?? 0), Number.MAX_SAFE_INTEGER), 0);
  return {
    files: files.length + filesDropped,
    added: sum("added"),
    removed: sum("removed"),
    commits: commits.length + commitsDropped,
  };
}

function withShortSubject(whole: Commit): Commit {
  if (whole.subject === null || whole.subject.length <= MAX_SUBJECT_CHARS) return whole;
  const subject = firstChars(whole.subject, MAX_SUBJECT_CHARS);
  return { ...whole, subject, subjectDropped: (whole.subjectDropped ?? 0) + whole.subject.length - subject.length };
}

/** Room for the three counts of what was dropped. */
const DROPPED_FIELDS_BYTES = 120;

/** Fills in what was left out, and cuts the lists to their limits and to `maxBytes`. Every cut is counted. */
export function fitChanges(stated: StatedChanges, maxBytes = MAX_CHANGES_BYTES): Changes {
  const { source, base = null, branch = null, files = [], commits = [], pullRequests = [], overlaps } = stated;
  const fitted: Changes = {
    source,
    base,
    branch,
    files: [],
    commits: [],
    pullRequests: pullRequests.slice(0, MAX_PULL_REQUESTS),
    ...(overlaps && { overlaps }),
    totals: stated.totals ?? totalsOf(stated),
  };
  const room = (): number => maxBytes - DROPPED_FIELDS_BYTES - jsonBytes(fitted);
  const someFiles = files.slice(0, MAX_CHANGED_FILES);
  // The newest commits are the ones that people look up. They get half of the room, or all that the files leave.
  const newestFirst = commits.slice(-MAX_COMMITS).map(withShortSubject).reverse();
  fitted.commits = itemsWithin(newestFirst, Math.max(room() / 2, room() - jsonBytes(someFiles))).reverse();
  fitted.files = itemsWithin(someFiles, room());

  const given = { files, commits, pullRequests };
  for (const list of ["files", "commits", "pullRequests"] as const) {
    const left = (stated[`${list}Dropped`] ?? 0) + given[list].length - fitted[list].length;
    if (left > 0) fitted[`${list}Dropped`] = left;
  }
  return fitted;
}

/** Applies `change`, such as a scrubber, to each text that an agent could have chosen. */
export function mapChangesText<T extends StatedChanges>(stated: T, change: (text: string) => string): T {
  const { branch, files, commits, pullRequests } = stated;
  // A URL that would be altered is no longer a pull request's, so it is dropped.
  const intact = pullRequests?.filter((url) => change(url) === url) ?? [];
  const altered = (pullRequests?.length ?? 0) - intact.length;
  return {
    ...stated,
    branch: branch && firstChars(change(branch), MAX_BRANCH_CHARS),
    files: files?.map((file) => ({ ...file, path: change(file.path), ...(file.from && { from: change(file.from) }) })),
    commits: commits?.map((each) => ({ ...each, subject: each.subject && change(each.subject) })),
    ...(altered > 0 && { pullRequests: intact, pullRequestsDropped: (stated.pullRequestsDropped ?? 0) + altered }),
  };
}
