import * as z from "zod";
import { MAX_BRANCH_CHARS, PULL_REQUEST_URL } from "./change-limits.ts";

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
