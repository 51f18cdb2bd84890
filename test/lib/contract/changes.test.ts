import fc from "fast-check";
import { expect, it } from "vitest";
import { MAX_BRIEF_CHANGES_BYTES, MAX_CHANGES_BYTES } from "../../../lib/contract/change-limits.ts";
import { changes, statedChanges } from "../../../lib/contract/changes.ts";
import { fitChanges, mapChangesText } from "../../../lib/contract/fit-changes.ts";
import { jsonBytes } from "../../../lib/contract/text.ts";

const file = (path: string, added: number | null = 2) => ({ path, status: "modified" as const, added, removed: added });
const sha = (n: number) => n.toString(16).padStart(40, "0");

it("counts what it cuts, and fits its room, however often it is cut", () => {
  const text = fc.tuple(fc.constantFrom("a", "é", "\u0001", "😀"), fc.integer({ min: 1, max: 600 }));
  const sizes = fc.tuple(fc.nat(400), fc.nat(200), fc.nat(9), text);
  fc.assert(
    fc.property(sizes, ([files, commits, pulls, [character, length]]) => {
      const stored = fitChanges({
        source: "git",
        files: Array.from({ length: files }, (_, n) => file(character.repeat(length) + n)),
        commits: Array.from({ length: commits }, (_, n) => ({ sha: sha(n), subject: character.repeat(length) })),
        pullRequests: Array.from({ length: pulls }, (_, n) => `https://github.com/acme/app/pull/${n + 1}`),
      });
      const brief = changes.parse(fitChanges(stored, MAX_BRIEF_CHANGES_BYTES));
      expect(jsonBytes(stored)).toBeLessThanOrEqual(MAX_CHANGES_BYTES);
      expect(jsonBytes(brief)).toBeLessThanOrEqual(MAX_BRIEF_CHANGES_BYTES);
      expect(brief.totals).toEqual({ files, added: 2 * files, removed: 2 * files, commits });
      expect(brief.files.length + (brief.filesDropped ?? 0)).toBe(files);
      expect(brief.commits.length + (brief.commitsDropped ?? 0)).toBe(commits);
      expect(brief.pullRequests.length + (brief.pullRequestsDropped ?? 0)).toBe(pulls);
      expect(stored.commits.at(-1)?.sha).toBe(commits ? sha(commits - 1) : undefined);
    }),
    { seed: 1, numRuns: 40 },
  );
});

it("gives no total of lines that receipts do not show", () => {
  const files = [file("a"), file("b", null)];
  expect(fitChanges({ source: "git", files }).totals).toMatchObject({ files: 2, added: 2, removed: 2 });
  expect(fitChanges({ source: "receipts", files }).totals).toMatchObject({ files: 2, added: null, removed: null });
});

it("maps every text, and drops a URL that the mapping would alter", () => {
  const stated = statedChanges.parse({
    source: "git",
    branch: "secret",
    files: [{ ...file("secret"), from: "secret" }],
    commits: [{ sha: sha(1), subject: "secret" }],
    pullRequests: ["https://github.com/acme/secret/pull/1"],
  });
  const mapped = mapChangesText(stated, (text) => text.replace("secret", "[x]"));
  expect(JSON.stringify(mapped)).not.toContain("secret");
  expect(mapped.pullRequestsDropped).toBe(1);
});

it.each(["javascript:alert(1)//a/b/pull/1", "https://u:p@github.com/a/b/pull/1", "https://github.com/a/b/pull/1)x"])(
  "refuses %s as a pull request",
  (url) => expect(statedChanges.safeParse({ source: "git", pullRequests: [url] }).success).toBe(false),
);
