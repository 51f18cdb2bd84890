import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll } from "vitest";
import { runCli, startCli } from "./cli.ts";
import { tempFolder } from "./folders.ts";
import { shareAll } from "./sharing.ts";
import type { Stack } from "./stack.ts";

export const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export const ofType = (rows, type) => rows.filter((row) => row.type === type);

/** Makes users of `stack`, each with a runfeed folder of their own and a new session to record in. */
export function useUsers(stack: Stack) {
  const folders = [];
  afterAll(() => {
    for (const folder of folders) folder.remove();
  });
  return (env = {}) => {
    const folder = tempFolder();
    folders.push(folder);
    const session = stack.api.session();
    shareAll(folder.path, stack.url);
    const options = (more) => ({
      home: folder.path,
      cwd: folder.path,
      ...more,
      env: { RUNFEED_URL: stack.url, RUNFEED_KEY: stack.rootKey, ...env, ...more?.env },
    });
    return {
      home: folder.path,
      session,
      target: ["--instance", session.instanceId, "--session", session.sessionId],
      run: (args, more?) => runCli(args, options(more)),
      start: (args, more?) => startCli(args, options(more)),
      file(content, name = `${randomUUID()}.jsonl`) {
        writeFileSync(join(folder.path, name), Array.isArray(content) ? jsonLines(content) : content);
        return join(folder.path, name);
      },
    };
  };
}
