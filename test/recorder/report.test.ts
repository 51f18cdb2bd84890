import { describe, expect, it } from "vitest";
import { createClient } from "../../lib/client/client.ts";
import { fitChanges } from "../../lib/contract/fit-changes.ts";
import { actionsLabels } from "../../recorder/report/actions.ts";
import { chooseRun } from "../../recorder/report/choose-run.ts";
import { markdownReport } from "../../recorder/report/markdown.ts";
import { runEnd, runStart } from "../support/events.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

const SHA = "3f9a2c1".padEnd(40, "0");
const RUN = {
  ...{ status: "succeeded", objective: "Fix add", detail: null, agent: "claude", durationMs: 65_000 },
  ...{ tokens: { input: 48_000, cached: 0, cacheWrite: 0, output: 1_200 }, costUsd: 0.42, costSource: "estimated" },
  url: "https://feed.example/#/sessions/ci/s/1",
  checks: [{ check: "verify", result: "met", detail: "It passed.", seqs: [9] }],
  changes: fitChanges({
    ...{ source: "git", base: "a".repeat(40), branch: "fix-add" },
    files: [{ path: "src/add.ts", status: "modified", added: 3, removed: 1 }],
    commits: [{ sha: SHA, subject: "Fix add" }],
    pullRequests: ["https://github.com/acme/app/pull/7"],
  }),
};

it("prints a run's task, outcome, checks, changes, cost and link", () => {
  const report = markdownReport(RUN);
  for (const line of [
    "### Run succeeded",
    "- **Task:** `Fix add`",
    "- **Outcome:** succeeded after 1m 05s",
    "- **Cost:** ~$0.42 at list prices; tokens: 48K in, 1.2K out",
    "**1 file, +3 −1, 1 commit** on `fix-add` from `aaaaaaa`.",
    "- `src/add.ts` modified +3 −1",
    "- Commit `3f9a2c1`: `Fix add`",
    "- Pull request `https://github.com/acme/app/pull/7`",
    "[The run's timeline](<https://feed.example/#/sessions/ci/s/1>)",
  ])
    expect(report.split("\n")).toContain(line);
  expect(report).toContain(": met.** `It passed.` [event 9](<https://feed.example/#/sessions/ci/s/9>)");
});

it.each(["broken", "unobserved"])("does not head a run as succeeded when a check is %s", (result) => {
  const report = markdownReport({ ...RUN, changes: null, checks: [{ ...RUN.checks[0], result }] });
  expect(report).toMatch(/^### Run ended: /);
  expect(report).toContain("#### Changes\n\nNot observed.");
});

it("keeps an agent's words as text, and within a comment's size", () => {
  const words = "EVIL` ``` @team #1 [a](http://evil.test) <img src=x>\n\n::error::EVIL\r##[error]EVIL\u001b[2J";
  const long = words + "`".repeat(4_000);
  const file = (n) => ({ path: n + long.slice(0, 150), from: words, status: "renamed", added: 1, removed: 1 });
  const report = markdownReport({
    ...{ ...RUN, status: "failed", objective: long, detail: long, agent: words, url: "javascript:EVIL" },
    checks: ["verify", "mustPass", "forbid"].map((check) => ({ check, result: "broken", detail: long, seqs: [] })),
    changes: fitChanges({
      ...{ source: "git", branch: words },
      files: Array.from({ length: 300 }, (_, n) => file(n)),
      commits: Array(200).fill({ sha: SHA, subject: long }),
    }),
  });
  const outsideCode = report.replace(/(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)/g, "");
  expect(outsideCode).not.toMatch(/EVIL|[@<`[]/);
  expect(report).not.toMatch(/^\s*::|##\[|[^\P{Cc}\n]/mu);
  expect(report).toContain("more files");
  expect(report.length).toBeLessThan(65_536);
});

it("labels a run only in GitHub Actions", () => {
  const env = { GITHUB_JOB: "fix", GITHUB_ACTOR: "octocat", GITHUB_REPOSITORY: "acme/app", GITHUB_RUN_ID: "42" };
  expect(actionsLabels(env)).toEqual({});
  expect(actionsLabels({ ...env, GITHUB_ACTIONS: "true" })).toEqual({
    job: "fix",
    actor: "octocat",
    workflowRun: "https://github.com/acme/app/actions/runs/42",
  });
});

describe("the run that is reported", () => {
  const stack = useStack();

  it("is this repository's or this workflow run's latest, unless one is named", async () => {
    const api = await newTenant(stack);
    const runs = [
      ["a", "in-ci", { repo: "acme/app", workflowRun: "1" }],
      ["b", "first", { repo: "acme/app" }],
      ["b", "second", { repo: "acme/app" }],
      ["c", "private", { repo: "acme/secret" }],
    ];
    for (const [n, [session, runId, labels]] of runs.entries()) {
      const at = Date.now() - 60_000 + n * 10_000;
      await api.session("ci", session).append(runStart({ runId, labels, at }), runEnd({ runId, at: at + 1 }));
    }
    const client = createClient({ url: stack.url, key: api.key });
    const chosen = async (choice, here = {}) => (await chooseRun(client, choice, here)).runId;
    expect(await chosen({})).toBe("private");
    expect(await chosen({}, { repo: "acme/app" })).toBe("second");
    expect(await chosen({}, { repo: "acme/app", workflowRun: "1" })).toBe("in-ci");
    expect(await chosen({ sessionId: "c" }, { repo: "acme/app" })).toBe("private");
    expect(await chosen({ sessionId: "b", runId: "first" })).toBe("first");
    await until(async () => (await client.runs()).runs.length === runs.length);
    expect(await chosen({ runId: "first" })).toBe("first");
    await expect(chosen({}, { repo: "acme/other" })).rejects.toThrow("No recent run is of this repository");
    await expect(chosen({}, { repo: "acme/app", workflowRun: "2" })).rejects.toThrow("this workflow run");
    await expect(chosen({ runId: "none" })).rejects.toThrow("No recent run has the id none");
  });
});
