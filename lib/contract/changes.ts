import * as z from "zod";
import { firstChars, itemsWithin, jsonBytes } from "./text.ts";

export const MAX_CHANGED_FILES = 200;
export const MAX_COMMITS = 100;
export const MAX_PULL_REQUESTS = 5;
export const MAX_SUBJECT_CHARS = 200;
export const MAX_BRANCH_CHARS = 255;
/** The whole of `changes`, as it is stored. */
export const MAX_CHANGES_BYTES = 24_000;
/** The whole of `changes` in a notification, or on a page that abridges its rows. */
export const MAX_BRIEF_CHANGES_BYTES = 3_000;

/** A pull request, or a GitLab merge request, with no credentials, query or fragment. */
export const PULL_REQUEST_URL =
  /^(?=.{0,256}$)https?:\/\/[\w.-]+(?::\d+)?(?:\/[\w.-]+){2,}\/(?:pull|merge_requests)\/[1-9]\d*$/;

const count = z.int().nonnegative();
const dropped = count.optional().describe("How many more there were");
const sha = z.string().regex(/^[0-9a-f]{7,64}$/, "expected 7 to 64 hex digits in lower case");
const lines = count.nullable().describe("Lines. Null for a binary file, and where the receipts do not show it");

export const changedFile = z.object({
  path: z.string().min(1).describe("From the top of the repository. In receipts, from the run's folder"),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  from: z.string().min(1).optional().describe("The earlier path of a renamed file"),
  added: lines,
  removed: lines,
});

export const commit = z.object({
  sha: sha.describe("Receipts may show only its start"),
  subject: z.string().nullable(),
  subjectDropped: count.optional().describe("How much of the subject was never stored"),
});

export const changeTotals = z.object({
  files: count,
  added: count.nullable().describe("Null where the receipts do not show every file's lines"),
  removed: count.nullable(),
  commits: count,
});

/** What a run changed. */
export const changes = z.object({
  source: z
    .enum(["git", "receipts"])
    .describe("`git` compares the working tree at the run's start and end. `receipts` has only what the calls show"),
  base: sha.nullable().describe("The commit that was checked out at the start"),
  branch: z.string().max(MAX_BRANCH_CHARS).nullable().describe("The branch at the end"),
  files: z.array(changedFile),
  filesDropped: dropped,
  commits: z.array(commit).describe("Those that the run made, oldest first"),
  commitsDropped: dropped,
  pullRequests: z.array(z.string().regex(PULL_REQUEST_URL, "expected a pull request's URL")),
  pullRequestsDropped: dropped,
  overlaps: z.literal(true).optional().describe("Another run worked in that tree meanwhile"),
  totals: changeTotals.describe("Includes what the lists leave out"),
});

/** The same, as a producer may state it. */
export const statedChanges = changes.partial().required({ source: true });

export type ChangedFile = z.infer<typeof changedFile>;
export type Commit = z.infer<typeof commit>;
export type ChangeTotals = z.infer<typeof changeTotals>;
export type Changes = z.infer<typeof changes>;
export type StatedChanges = z.infer<typeof statedChanges>;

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
