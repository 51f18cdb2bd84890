import { expect, it } from "vitest";
import { Receipts } from "../../../recorder/git/receipts.ts";

const URL = "https://github.com/acme/app/pull/7";

function changesOf(calls: object[], cwd = "/work/app") {
  const receipts = new Receipts();
  receipts.see({ type: "run_start", cwd });
  for (const [n, { result, ok = true, files, ...start }] of calls.entries()) {
    receipts.see({ type: "tool_start", callId: `${n}`, tool: "tool", ...start });
    receipts.see({ type: "tool_call", callId: `${n}`, result, ok, files });
  }
  return receipts.changes;
}

const shell = (command: string, result: unknown, ok = true) => ({ kind: "shell", command, result, ok });
const edit = (path: string, status: string, added: number, from?: string) => ({
  kind: "edit",
  files: [{ path, status, from, added, removed: 0 }],
});

it("lists the files of the edits that succeeded, from the run's folder", () => {
  const paths = ["/work/app/src/a.ts", "b.ts", "/tmp/scratch", "/home/me/.agent/plan.md", "/work/lib/c.ts"];
  const { files } = changesOf([
    { kind: "edit", paths },
    { kind: "edit", paths: ["a.ts"], cwd: "/work/app/src" },
    { kind: "edit", paths: ["failed.ts"], ok: false },
    { kind: "edit", paths: ["unseen.ts"], ok: null },
  ]);
  expect(files.map(({ path }) => path).sort()).toEqual(["/work/lib/c.ts", "b.ts", "src/a.ts"]);
  expect(files[0]).toMatchObject({ status: "modified", added: null, removed: null });
  expect(changesOf([{ kind: "edit", paths: ["C:\\app\\src\\a.ts"] }], "C:\\app").files[0].path).toBe("src/a.ts");
});

it("combines the edits of one file", () => {
  const { files } = changesOf([
    edit("new", "added", 3),
    edit("new", "modified", 1),
    edit("brief", "added", 1),
    edit("brief", "deleted", 0),
    edit("old", "modified", 2),
    edit("moved", "renamed", 0, "old"),
  ]);
  expect(files).toEqual([
    { path: "new", status: "added", added: 4, removed: 0 },
    { path: "moved", status: "renamed", from: "old", added: 2, removed: 0 },
  ]);
});

it("reads commits from what git printed, less those that were amended", () => {
  const changes = changesOf([
    shell("git add -A && git -C . commit -m One && git push", "[fix (root-commit) 1111111] One\nrejected", false),
    shell("git commit -m Two", { stdout: "[fix 2222222] Two\n 1 file changed" }),
    shell("git commit --amend -m Better", "[fix 3333333] Better"),
  ]);
  expect(changes).toMatchObject({
    branch: "fix",
    commits: [
      { sha: "1111111", subject: "One" },
      { sha: "3333333", subject: "Better" },
    ],
  });
});

it.each([
  shell(`git push && gh pr create --title x --body "$(cat <<'EOF'\nSee ${URL}0\nEOF\n)"`, `Creating…\n${URL}\n`),
  { tool: "mcp__github__create_pull_request", kind: "other", result: JSON.stringify({ id: 1, url: URL }) },
])("reads the pull request that a call opened", (call) => expect(changesOf([call]).pullRequests).toEqual([URL]));

it.each([
  shell("gh pr view 7", URL),
  shell("gh pr create || true", `a pull request for branch "x" into branch "main" already exists:\n${URL}`),
  shell("gh pr create", URL, false),
  shell("grep -r 'gh pr create' docs", URL),
  shell("cat notes # git commit", "[main 1111111] One"),
])("claims nothing from `$command`", (call) => expect(changesOf([call])).toBeUndefined());
