import { lstatSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { quietly } from "../system/files.ts";

/** The folders of PATH that mean the same from anywhere. */
export const pathFolders = (): string[] => (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);

/**
 * A link such as `/usr/local/bin/runfeed` outlasts an upgrade, so it is kept. Its folder is resolved, because some
 * version managers give each shell a linked folder that is gone after a reboot.
 */
const lasting = (path: string): string =>
  quietly(() => lstatSync(path).isSymbolicLink()) ? join(realpathSync(dirname(path)), basename(path)) : path;

/** `process.execPath` is resolved, so under Homebrew it names a folder that each upgrade deletes. */
function nodePath(): string {
  const onPath = pathFolders()
    .map((folder) => lasting(join(folder, "node")))
    .find((path) => quietly(() => realpathSync(path)) === process.execPath && lstatSync(path).isSymbolicLink());
  return onPath ?? process.execPath;
}

export const scriptPath = (): string => lasting(resolve(process.argv[1] ?? ""));

/** The words that start this copy of runfeed with no PATH, now and after an upgrade in place. */
export const selfCommand = (): string[] => [nodePath(), ...process.execArgv, scriptPath()];
