import type { Changes, ChangeTotals } from "../contract/changes.ts";
import { plural } from "../contract/words.ts";

/** "+40 −7", or nothing where the lines are unknown. */
export const lineCounts = ({ added, removed }: Pick<ChangeTotals, "added" | "removed">): string =>
  added === null || removed === null ? "" : `+${added} −${removed}`;

/** "3 files, +40 −7, 1 commit". */
export function changesSummary({ source, totals }: Pick<Changes, "source" | "totals">): string {
  const parts = [
    totals.files > 0 && plural(totals.files, "file"),
    totals.files > 0 && lineCounts(totals),
    totals.commits > 0 && plural(totals.commits, "commit"),
  ].filter(Boolean);
  return parts.join(", ") || (source === "git" ? "no changes" : "no changes seen");
}

/** What a reader must know before trusting the list of files. */
export function changesCaveats({ source, overlaps }: Pick<Changes, "source" | "overlaps">): string[] {
  return [
    source === "receipts" && "Only what the run's calls show: a script may have changed more.",
    overlaps && "Another run worked in this tree meanwhile, so some of this may be its work.",
  ].filter((text) => typeof text === "string");
}
