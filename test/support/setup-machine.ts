import { execFile } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { readProcesses } from "../../recorder/system/processes.ts";
import { BIN } from "./cli.ts";
import { tempFolder } from "./folders.ts";
import { newTenant } from "./subscriber.ts";

const STAND_IN = fileURLToPath(new URL("service-manager.mjs", import.meta.url));
const TOOLS = { systemctl: "systemd", loginctl: "systemd", launchctl: "launchd" };

export function writeProgram(folder: string, name: string, line: string) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
}

/** Fills `folder` with stand-ins for all the service managers' tools, of which only those of `manager` answer. */
export function standInManagers(folder: string, manager: string) {
  for (const [tool, owner] of Object.entries(TOOLS)) {
    const line = `exec '${process.execPath}' '${STAND_IN}' '${folder}' ${tool} "$@"`;
    writeProgram(folder, tool, owner === manager ? line : "exit 1");
  }
}

/** Every file, link and folder below `folder`, with its mode and bytes. */
export const snapshotOf = (folder: string) =>
  Object.fromEntries(
    readdirSync(folder, { recursive: true }).map((name: string) => {
      const path = join(folder, name);
      const stats = lstatSync(path);
      return [
        name,
        [stats.mode, stats.isFile() ? readFileSync(path, "latin1") : stats.isDirectory() || readlinkSync(path)],
      ];
    }),
  );

/** A machine with an empty home, whose name needs quoting everywhere. Its PATH has the stand-ins and nothing else. */
export function newMachine(onTestFinished, manager = "none", variables = {}) {
  const folder = tempFolder();
  const [home, own, bin] = ["a 100% $HOME & <é>", "runfeed", "bin"].map((name) => join(folder.path, name));
  mkdirSync(home);
  standInManagers(bin, manager);
  const env = { HOME: home, RUNFEED_HOME: own, PATH: bin, ...variables };
  const text = (path: string) => (existsSync(path) ? readFileSync(path, "utf8") : "");

  const exec = (program: string, args: string[], more = {}, cwd = home) =>
    new Promise<{ code: number; stdout: string; stderr: string }>((resolve) => {
      const done = (error, stdout, stderr) => resolve({ code: error?.code ?? 0, stdout, stderr });
      execFile(program, args, { cwd, env: { ...env, ...more } }, done).stdin.end();
    });
  const job = (name: string) => JSON.parse(text(join(own, "jobs", name)) || "null");
  const isRunning = (process) => process !== null && readProcesses().isRunning(process);
  onTestFinished(() => {
    for (const { pid } of ["watch", "serve"].map(job).filter(isRunning)) process.kill(pid, "SIGKILL");
    folder.remove();
  });

  return {
    ...{ path: folder.path, home, own, bin, env, exec, job, isRunning },
    run: (args: string[], more?, cwd?) => exec(process.execPath, [BIN, ...args], more, cwd),
    calls: () => text(join(bin, "calls")).split("\n").filter(Boolean),
    log: (name: string) => text(join(own, "logs", `${name}.log`)),
    local: () => JSON.parse(text(join(own, "local.json"))),
    program: (name: string, line: string) => writeProgram(bin, name, line),
    file(name: string, content: string | Buffer) {
      const path = join(home, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      return path;
    },
  };
}

/** A machine whose shell names a tenant of its own on a shared service. */
export async function sharedMachine(stack, onTestFinished, manager?: string, fields?) {
  const api = await newTenant(stack);
  const { key } = fields ? await api.withKey(fields) : api;
  return { api, key, ...newMachine(onTestFinished, manager, { RUNFEED_URL: stack.url, RUNFEED_KEY: key }) };
}
