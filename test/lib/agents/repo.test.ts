import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { repoLabels } from "../../../lib/capture/repo.ts";
import { claude, rollout, transcript } from "../../support/records.ts";
import { codexRow, follow, geminiRow, piRow, piSession, useFolders } from "../../support/sessions.ts";

const newFolder = useFolders();

function checkout(url = "git@github.com:acme/app.git") {
  const folder = newFolder();
  folder.append("app/.git/HEAD", "ref: refs/heads/fix/login\n");
  folder.append("app/.git/config", `[core]\n[remote "origin"]\n\turl = ${url}\n`);
  return { ...folder, cwd: join(folder.path, "app/src") };
}

describe("the labels repo and branch", () => {
  it.each([
    "git@github.com:acme/app.git",
    "https://me:secret@github.com/acme/app",
    "ssh://git@host:22/x/acme/app.git/",
  ])("come from a checkout of %s", (url) =>
    expect(repoLabels(checkout(url).cwd)).toEqual({ repo: "acme/app", branch: "fix/login" }),
  );

  it("name the branch of the run's own time", () => {
    const { cwd, append } = checkout();
    append("app/.git/logs/HEAD", "a b Me <me@example.com> 2000 +0000\tcheckout: moving from main to fix/login\n");
    expect([1e6, 3e6].map((at) => repoLabels(cwd, { at }).branch)).toEqual(["main", "fix/login"]);
  });

  it.each([
    ["a checkout", "app/.git", "app"],
    ["a bare repository", "shop.git", "shop"],
    ["a bare repository beside its worktrees", "shop/.bare", "shop"],
  ])("name the repository in a worktree of %s that has no remote", (_kind, gitDir, repo) => {
    const { path, append } = newFolder();
    append(`${gitDir}/worktrees/fix/HEAD`, "ref: refs/heads/fix\n");
    append(`${gitDir}/worktrees/fix/commondir`, "../..\n");
    append("elsewhere/fix/.git", `gitdir: ${join(path, gitDir, "worktrees/fix")}\n`);
    expect(repoLabels(join(path, "elsewhere/fix"))).toEqual({ repo, branch: "fix" });
  });

  it.each(["/gone/app/.claude/worktrees/fix", "/gone/app/.worktrees/fix/src"])("name the checkout of %s", (cwd) => {
    expect(repoLabels(cwd, { branch: "fix" })).toEqual({ repo: "app", branch: "fix" });
  });

  it("are left out where there is no repository", () => {
    expect(repoLabels("/nowhere/app", { branch: "HEAD" })).toEqual({});
  });

  it("are on the runs of each agent's file, with what the agent noted ahead of what is there now", () => {
    const { cwd, append } = checkout();
    const labels = (agent, name, records) => follow(agent, append(name, records)).end()[0].labels;
    const git = { branch: "old", repository_url: "https://github.com/acme/other.git" };
    append("g/.project_root", cwd);
    expect([
      labels("claude", "a.jsonl", transcript([claude.prompt("Go", { cwd, gitBranch: "old" })])),
      labels("claude", "b.jsonl", transcript([claude.prompt("Go", { cwd: "C:\\gone\\app", gitBranch: "old" })])),
      labels("codex", "c.jsonl", rollout([codexRow.meta("c", { git }), codexRow.begin("t")])),
      labels("pi", "d.jsonl", piSession([piRow.prompt("Go")], { cwd })),
      labels("gemini", "g/chats/session-e.jsonl", [geminiRow.header(), geminiRow.prompt("u", "Go")]),
    ]).toMatchObject([
      { repo: "acme/app", branch: "old" },
      { repo: "app", branch: "old" },
      { repo: "acme/other", branch: "old" },
      { repo: "acme/app", branch: "fix/login" },
      { repo: "acme/app", branch: "fix/login" },
    ]);
  });
});
