import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { fitChanges } from "../../lib/contract/fit-changes.ts";
import { TreeObserver } from "../../recorder/git/observer.ts";
import { Receipts } from "../../recorder/git/receipts.ts";
import { folderAt, testRepository } from "../support/repository.ts";

const lines = (count: number, word = "line") => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join("");
const FILES = { "a.txt": lines(5), "src/b.txt": lines(20, "b"), ".gitignore": "*.log\n" };

async function begin(repo, options = {}) {
  const observer = new TreeObserver({ cwd: repo.path, home: repo.home, session: randomUUID(), ...options });
  onTestFinished(() => observer.close());
  await observer.beforeStart(60_000);
  return observer;
}

async function observe(repo, script: string, options = {}) {
  const observer = await begin(repo, { timeoutMs: 60_000, ...options });
  repo.sh(script);
  const observation = await observer.end(new Receipts());
  expect(observation.unseen).toBeUndefined();
  await observer.close();
  return fitChanges(observation.changes);
}

const numstatOf = ({ files }) =>
  files.map(
    ({ added, removed, from, path }) => `${added ?? "-"}\t${removed ?? "-"}\t${from ? `\0${from}\0` : ""}${path}\0`,
  );

/** What git itself says once everything is staged. */
const gitSays = (repo, base: string) => repo.sh(`git add -A; git diff --cached --numstat -z -M ${base}`);

const subjects = ({ commits }) => commits.map(({ subject }) => subject);

describe("the files equal git's own diff", () => {
  it.each([
    ["an edit by a script", `node -e 'fs.appendFileSync("a.txt", "x\\n")'; sed -i.log 1,3d src/b.txt`, 2],
    ["an edit that keeps the size and the time", "cp -p a.txt t.log; tr l L <t.log >a.txt; touch -r t.log a.txt", 1],
    ["an edit that was committed, and one that was not", "echo x >>a.txt; git commit -qam One; echo y >>src/b.txt", 2],
    ["an untracked file, and an ignored one", "echo new >new.txt; echo x >x.log", 1],
    ["an ignored file that was added by force", "echo x >x.log; git add -f x.log", 1],
    ["a deletion", "rm a.txt", 1],
    ["a rename with an edit", "mv src/b.txt c.txt; echo x >>c.txt; echo y >>a.txt", 2],
    ["a binary file", "printf 'a\\0b' >image.bin", 1],
    ["a file that became a folder, and the reverse", "rm -r a.txt src; mkdir a.txt; echo x >a.txt/y; echo z >src", 4],
    ["a folder that became a link", "mv src lib; ln -s lib src", 2],
    ["a mode", "chmod +x a.txt", 1],
    ["odd names", `for n in 'a b' 'é"\\' -rf ':(top)*' "$(printf 'x\\ty\\nz')" '$(id)'; do echo "$n" >"./$n"; done`, 6],
    ["an edit that was undone", "cp a.txt t.log; echo x >a.txt; cp t.log a.txt", 0],
  ])("after %s", async (_, script, count) => {
    const repo = testRepository(FILES);
    const base = repo.sh("git rev-parse HEAD");
    const changes = await observe(repo, script);
    expect(changes).toMatchObject({ source: "git", base, branch: "main", totals: { files: count } });
    expect(numstatOf(changes).join("")).toBe(gitSays(repo, base));
  });

  it.each([
    ["a split index", "git update-index --split-index"],
    ["a sparse index", "git sparse-checkout set --sparse-index none"],
    ["line endings that git converts", "git config core.autocrlf true"],
    ["a detached head", "git checkout -q --detach"],
  ])("with %s", async (_, setUp) => {
    const repo = testRepository({ ...FILES, "crlf.txt": "a\r\nb\r\n" });
    repo.sh(setUp);
    const changes = await observe(repo, "printf 'x\\r\\n' >>a.txt; printf 'c\\r\\n' >>crlf.txt");
    expect(changes.totals).toMatchObject({ files: 2, added: 2, removed: 0 });
    expect(numstatOf(changes).join("")).toBe(gitSays(repo, "HEAD"));
  });

  it("in a linked worktree, from a subfolder, whatever GIT_DIR says", async () => {
    const repo = testRepository(FILES);
    repo.sh("git worktree add -q -b side '../wt:1'");
    const tree = { ...folderAt(join(repo.root, "wt:1")), home: repo.home };
    vi.stubEnv("GIT_DIR", join(repo.path, ".git"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const script = "echo x >>a.txt; git commit -qam Side; cd ../repo; echo y >>src/b.txt; git commit -qam Main";
    const changes = await observe(tree, script, { cwd: join(tree.path, "src") });
    expect([changes.branch, subjects(changes)]).toEqual(["side", ["Side"]]);
    expect(numstatOf(changes).join("")).toBe(gitSays(tree, changes.base));
  });

  it.each([
    ["a commit in it", "cd sub; echo x >>a.txt; git commit -qam Inner"],
    ["an edit in it", "echo x >>sub/a.txt"],
    ["no change in it", "echo x >>a.txt"],
  ])("with a submodule and %s", async (_, script) => {
    const repo = testRepository(FILES);
    repo.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib sub; git commit -qm Sub");
    const changes = await observe(repo, script);
    expect(changes).toMatchObject({ commits: [], totals: { files: 1 } });
    expect(numstatOf(changes).join("")).toBe(repo.sh("git diff --numstat -z"));
  });
});

it("leaves out what was already dirty, and counts only what was added to it", async () => {
  const repo = testRepository(FILES);
  repo.sh("echo mine >>a.txt; echo staged >>src/b.txt; git add src; echo note >note.txt; echo gone >gone.txt");
  const { files } = await observe(repo, "echo theirs >>a.txt; rm gone.txt; git add -A; git commit -qm All");
  expect(files).toEqual([
    { path: "a.txt", status: "modified", added: 1, removed: 0 },
    { path: "gone.txt", status: "deleted", added: 0, removed: 1 },
  ]);
});

it("shows a dirty file that the run reverted", async () => {
  const repo = testRepository(FILES);
  repo.sh("echo mine >>a.txt");
  expect(numstatOf(await observe(repo, "git checkout -q a.txt"))).toEqual(["0\t1\ta.txt\0"]);
});

it("sees an edit that the run hid from git", async () => {
  const script = `git update-index --assume-unchanged a.txt; : >a.txt; echo new >>.git/info/exclude; echo x >new
    git update-index --skip-worktree src/b.txt; rm src/b.txt`;
  const changes = await observe(testRepository(FILES), script);
  expect(numstatOf(changes)).toEqual(["0\t5\ta.txt\0", "1\t0\tnew\0", "0\t20\tsrc/b.txt\0"]);
});

it.runIf(process.platform === "linux")("reads a name that is not UTF-8", async () => {
  const changes = await observe(testRepository(FILES), `echo x >"$(printf 'caf\\351')"`);
  expect(numstatOf(changes)).toEqual(["1\t0\tcaf\ufffd\0"]);
});

it("works before the first commit", async () => {
  const repo = testRepository();
  repo.write({ "old.txt": "old\n" });
  const changes = await observe(repo, "echo x >new.txt; git add -A; git commit -qm Root");
  expect(changes).toMatchObject({ base: null, branch: "main", files: [{ path: "new.txt", status: "added" }] });
  expect(changes.commits).toEqual([{ sha: repo.sh("git rev-parse HEAD"), subject: "Root" }]);
});

it("leaves out runfeed's own folder, and leaves no snapshot in it", async () => {
  const repo = testRepository(FILES);
  const home = join(repo.path, "home");
  expect((await observe(repo, "echo x >home/spool", { home })).files).toEqual([]);
  expect(readdirSync(join(home, "trees"))).toEqual([expect.stringMatching(/\.json$/)]);
});

describe("a run's commits", () => {
  const commit = (name: string) => `echo ${name} >${name}; git add ${name}; git commit -qm ${name}`;
  const upstream = `cd ../up; ${commit("Theirs")}; cd ../repo`;

  it.each([
    ["an amend", `${commit("One")}; ${commit("Two")}; git commit -q --amend -m Better`, ["One", "Better"]],
    ["an amend of an earlier commit", "git commit -q --amend --allow-empty -m Better", ["Better"]],
    ["a reset", `${commit("One")}; ${commit("Two")}; git reset -q --hard HEAD~`, ["One"]],
    ["a commit on a branch that it left", `git checkout -qb side; ${commit("One")}; git checkout -q main`, ["One"]],
    ["a pull", `${upstream}; git reset -q --hard HEAD~; git pull -q ../up main`, []],
    ["a checkout", `${upstream}; git fetch -q ../up main:theirs; git checkout -q theirs`, []],
    [
      "a merge",
      `${upstream}; ${commit("One")}; git fetch -q ../up main:theirs; git merge -qm Merged theirs`,
      ["One", "Merged"],
    ],
    ["a rebase", `${upstream}; ${commit("One")}; git pull -q --rebase ../up main`, ["One"]],
  ])("after %s", async (_, script, expected) => {
    const repo = testRepository(FILES);
    repo.sh(`git clone -q . ../up; ${commit("Earlier")}`);
    const changes = await observe(repo, script);
    expect(subjects(changes)).toEqual(expected);
    for (const { sha } of changes.commits) expect(repo.sh("git log --branches --format=%H")).toContain(sha);
  });

  it("come from its calls where no reflog is kept", async () => {
    const repo = testRepository(FILES);
    repo.sh("git config core.logAllRefUpdates false; rm -r .git/logs");
    const observer = await begin(repo);
    const receipts = new Receipts();
    const command = "git commit --allow-empty -m One";
    const result = `${repo.sh(command)}\n[main 1234567] Not in this repository`;
    receipts.see({ type: "tool_call", callId: "1", kind: "shell", command, result, ok: true });
    expect((await observer.end(receipts)).changes.commits).toEqual([
      { sha: repo.sh("git rev-parse HEAD"), subject: "One" },
    ]);
  });
});

it("says which runs overlapped in one tree", async () => {
  const repo = testRepository(FILES);
  repo.sh("git worktree add -q ../other");
  const overlaps = async (observer) => (await observer.end(new Receipts())).changes.overlaps;
  const long = await begin(repo);
  const elsewhere = await begin({ ...repo, path: join(repo.root, "other") });
  expect(await overlaps(await begin(repo))).toBe(true);
  expect([await overlaps(long), await overlaps(elsewhere)]).toEqual([true, undefined]);
  expect(await overlaps(await begin(repo))).toBeUndefined();
});

describe("with no comparison to give", () => {
  function edited() {
    const receipts = new Receipts();
    receipts.see({ type: "tool_call", callId: "1", kind: "edit", paths: ["a.txt"], ok: true });
    return receipts;
  }

  it("has only the receipts outside a repository, and where git is not installed", async () => {
    const repo = testRepository(FILES);
    const outside = await begin({ ...repo, path: repo.root });
    expect(await outside.end(new Receipts())).toEqual({ unseen: expect.stringContaining("no working tree") });
    vi.stubEnv("PATH", repo.root);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await (await begin(repo)).end(edited())).changes.source).toBe("receipts");
  });

  it("has nothing past its time limit", async () => {
    const observer = await begin(testRepository(FILES), { timeoutMs: 1 });
    expect(await observer.end(edited())).toEqual({ unseen: "a look at the tree took over 1ms" });
  });

  it.each(["echo x >>a.txt", "rm a.txt", "echo x >>a.txt; git add a.txt", "echo x >>a.txt; git commit -qam Early"])(
    "has only the receipts if `%s` came before the first look",
    async (script) => {
      const repo = testRepository(FILES);
      const startedAt = statSync(join(repo.path, ".git/logs/HEAD")).mtimeMs;
      await vi.waitUntil(
        () => repo.sh("touch ../clock") === "" && statSync(`${repo.root}/clock`).ctimeMs > startedAt + 2,
      );
      repo.sh(script);
      const { changes, unseen } = await (await begin(repo, { startedAt })).end(edited());
      expect([changes.source, unseen]).toEqual(["receipts", expect.stringContaining("before the first look")]);
    },
  );

  it("has only the receipts if files changed after the run's end", async () => {
    const repo = testRepository(FILES);
    const observer = await begin(repo);
    repo.sh("echo later >>src/b.txt");
    expect((await observer.end(edited(), Date.now() - 60_000)).changes.source).toBe("receipts");
  });
});

it("writes nothing to the repository, and runs nothing that it configures", async () => {
  const repo = testRepository({ ...FILES, ".gitattributes": "* filter=trap diff=trap\n" });
  repo.sh("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib sub; git commit -qm Sub");
  const observer = await begin(repo);
  repo.sh("echo x >>a.txt; git commit -qam One; git gc -q; echo y >>src/b.txt; cp a.txt copy; echo z >>sub/a.txt");

  const trap = join(repo.root, "trap");
  writeFileSync(trap, `#!/bin/sh\ntouch ${trap}.sprung\ncat\n`, { mode: 0o755 });
  const settings = "core.fsmonitor filter.trap.clean diff.external diff.trap.textconv diff.trap.command core.pager";
  repo.sh(`for d in . sub; do for s in ${settings} gpg.program; do git -C $d config $s ${trap}; done; done
    git config log.showSignature true; cp ${trap} .git/hooks/post-index-change; cp ${trap} .git/hooks/reference-transaction`);
  const fingerprint = () =>
    readdirSync(join(repo.path, ".git"), { recursive: true }).map((name) => {
      const path = join(repo.path, ".git", name);
      const info = statSync(path);
      return [name, info.mtimeMs, info.isFile() && readFileSync(path, "hex")];
    });
  const before = fingerprint();

  const { changes } = await observer.end(new Receipts());
  expect([changes.files.length, subjects(changes)]).toEqual([4, ["One"]]);
  expect((await observe(repo, "echo more >>a.txt", { startedAt: Date.now() })).totals.files).toBe(1);
  expect(fingerprint()).toEqual(before);
  expect(existsSync(`${trap}.sprung`)).toBe(false);
  repo.sh("git status </dev/null");
  expect(existsSync(`${trap}.sprung`)).toBe(true);
});
