import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { tempFolder } from "./folders.ts";

export const GIT_ENV = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

export function folderAt(path: string) {
  const sh = (script: string) =>
    execFileSync("sh", ["-ec", script], {
      cwd: path,
      env: { PATH: process.env.PATH, ...GIT_ENV },
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  const write = (files: Record<string, string | Buffer>) => {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
    }
  };
  return { path, sh, write };
}

/** A repository with one commit of `files`, or with none. Its parent folder is the test's own too. */
export function testRepository(files?: Record<string, string | Buffer>) {
  const temp = tempFolder();
  onTestFinished(temp.remove);
  const root = realpathSync(temp.path);
  mkdirSync(join(root, "repo"));
  const repo = folderAt(join(root, "repo"));
  repo.write(files ?? {});
  repo.sh(`git init -q -b main${files ? "; git add -A; git commit -qm First" : ""}`);
  return { ...repo, root, home: join(root, "home") };
}
