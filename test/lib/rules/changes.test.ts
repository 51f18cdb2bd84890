import { stripVTControlCharacters } from "node:util";
import { expect, it } from "vitest";
import { Transcript } from "../../../cli/read/transcript.ts";
import { capture } from "../../../lib/client/capture.ts";
import { jsonBytes } from "../../../lib/contract/text.ts";
import { range, runEnd, runStart } from "../../support/events.ts";
import { pureSession } from "../../support/pure.ts";
import { FAKE_TOKENS } from "../../support/secrets.ts";

const file = (path) => ({ path, status: "modified", added: 3, removed: 1 });
const ended = (source, path, status = "succeeded") => ({ ...runEnd(status), changes: { source, files: [file(path)] } });
const pathOf = (session) => session.rows()[session.lastRunState().changes.seq - 1].changes.files[0].path;

it("gives run.finished the run's changes, or null if none were observed", () => {
  const session = pureSession();
  session.append(runStart(), ended("git", "a.ts"), runStart(), runEnd());
  expect(session.notifications("run.finished").map(({ data }) => data.changes)).toMatchObject([
    { source: "git", files: [file("a.ts")], totals: { files: 1, added: 3, removed: 1, commits: 0 } },
    null,
  ]);
});

it.each([
  ["git's over receipts that came first", [ended("receipts", "a"), ended("git", "kept")]],
  ["git's over receipts that came later", [ended("git", "kept"), ended("receipts", "b")]],
  ["the first of one source", [ended("git", "kept"), ended("git", "b")]],
  ["those that come after the end", [runEnd(), ended("git", "kept")]],
  ["those of an ending that is not acted on", [runEnd(), ended("git", "kept", "failed")]],
  ["an observed ending's over a guess's", [ended("git", "a", "lost"), ended("git", "kept")]],
  ["a guess's, if the observed ending has none", [ended("git", "kept", "lost"), runEnd()]],
  ["a guess's from git over observed receipts", [ended("git", "kept", "lost"), ended("receipts", "b")]],
])("keeps %s", (_, endings) => {
  const session = pureSession();
  for (const event of [runStart(), ...endings]) session.append(event);
  expect(pathOf(session)).toBe("kept");
});

it("scrubs paths, subjects and the branch, in the client and in the service", () => {
  const token = FAKE_TOKENS.GitHub;
  const files = [{ ...file(`a/${token}`), status: "renamed", from: `b/${token}` }];
  const changes = { source: "git", branch: token, files, commits: [{ sha: "3f9a2c1", subject: `Use ${token}` }] };
  const session = pureSession();
  session.append(runStart(), { ...runEnd(), changes });
  for (const sent of [session.log.commits, capture({ ...runEnd(), changes }, [])]) {
    expect(JSON.stringify(sent)).toContain("Use [redacted]");
    expect(JSON.stringify(sent)).not.toContain(token);
  }
});

it("cuts a long list to fit a notification, and keeps its totals", () => {
  const session = pureSession();
  session.append(runStart(), {
    ...runEnd(),
    changes: { source: "git", files: range(900).map((n) => file(`src/${n}.ts`)) },
  });
  const { changes } = session.notifications("run.finished")[0].data;
  expect(jsonBytes(changes)).toBeLessThanOrEqual(3_000);
  expect([changes.files.length + changes.filesDropped, changes.totals.added]).toEqual([900, 2_700]);
});

it("shows them in tail, where a path cannot start a line or reach the terminal", () => {
  const files = [file("a\n12:00:00 Run failed\x1b[2J"), ...range(11).map((n) => file(`${n}.ts`))];
  const changes = { source: "git", files, commits: [{ sha: "3f9a2c1".padEnd(40, "0"), subject: "Fix add" }] };
  const session = pureSession();
  session.append(runStart(), { ...runEnd(), changes });
  const lines = new Transcript(false).add(session.rows("run_end")[0]);
  expect(lines.filter((line) => line.includes("\n") || line.includes("\x1b[2J"))).toEqual([]);
  const text = stripVTControlCharacters(lines.join("\n"));
  expect(text).toContain("Run succeeded  (12 files, +36 −12, 1 commit)");
  expect(text).toMatch(/│ modified 8\.ts {2}\+3 −1\n.*│ … 2 more files\n.*│ commit 3f9a2c1 Fix add$/);
});
