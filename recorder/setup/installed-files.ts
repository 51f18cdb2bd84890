import { mkdirSync, readFileSync, readlinkSync, realpathSync, rmdirSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { homePath } from "../home.ts";
import { quietly, readStamped, writeStamped } from "../system/files.ts";

/** In every file that is wholly runfeed's. A file without it is never replaced or deleted as one. */
export const OWN_FILE_MARK = "Written by runfeed, and removed by `runfeed uninstall`.";

/** A file outside runfeed's own folder that runfeed wrote, or wrote in. */
export interface InstalledFile {
  /** The agent that reads it. Absent for a service manager's file. */
  agent?: string;
  bySetup?: boolean;
  /** Present for a settings file, which is the user's. */
  undo?: {
    /** Its text before runfeed's hooks went in, or null if there was no file. */
    original: string | null;
    /** A digest of all in it but runfeed's hooks. While that holds, nobody else has changed the file. */
    rest: string;
  };
}

interface Ledger {
  files: Record<string, InstalledFile>;
  /** Those that had to be created for the files. */
  folders: string[];
}

const ledgerPath = (): string => homePath("installed.json");
const readLedger = (): Ledger => readStamped<Ledger>(ledgerPath()) ?? { files: {}, folders: [] };

/** By absolute path. */
export const installedFiles = (): Ledger["files"] => readLedger().files;

/** Where a path leads, even through a link to a file that does not exist yet. */
function targetOf(path: string): string {
  const link = quietly(() => readlinkSync(path));
  return link === undefined ? path : targetOf(resolve(realpathSync(dirname(path)), link));
}

/** Undefined if there is no such file. It refuses bytes that could not be written back the same. */
export function readText(path: string): string | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (stats.isDirectory()) throw new Error(`it is a folder. Name a file, such as ${join(path, "settings.json")}.`);
  if (!stats.isFile()) throw new Error("it is not a regular file");
  return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
}

/** Runs a read or edit of a file, and names the file in any error. */
export function withFile<T>(path: string, act: () => T): T {
  try {
    return act();
  } catch (error) {
    throw new Error(`${path} was left as it is: ${(error as Error).message}`);
  }
}

/** Keeps the file's mode and owner. A link, as into a dotfiles repository, stays a link. */
export function installFile(path: string, text: string, file: InstalledFile): void {
  const target = targetOf(path);
  const { files, folders } = readLedger();
  const first = mkdirSync(dirname(target), { recursive: true });
  for (let folder = dirname(target); first && folder.length >= first.length; folder = dirname(folder)) {
    folders.push(folder);
  }
  // The ledger comes first, so that no write is ever without its undo.
  writeStamped(ledgerPath(), { files: { ...files, [path]: file }, folders: [...new Set(folders)] });
  writeFileAtomic.sync(target, text);
}

/** Leaves `text` in the file, or with null deletes it and the folders made for it. Undefined only forgets the file. */
export function uninstallFile(path: string, text: string | null | undefined): void {
  if (text === null) rmSync(targetOf(path), { force: true });
  else if (text !== undefined) writeFileAtomic.sync(targetOf(path), text);
  const { files, folders } = readLedger();
  if (!files[path]) return;
  const { [path]: _, ...others } = files;
  const deepestFirst = folders.toSorted((a, b) => b.length - a.length);
  const inUse = deepestFirst.filter((folder) => !quietly(() => rmdirSync(folder) ?? true));
  writeStamped(ledgerPath(), { files: others, folders: inUse });
}

export const isOwnFile = (path: string): boolean => quietly(() => readText(path))?.includes(OWN_FILE_MARK) ?? false;

/** Whether a file of runfeed's own has yet to be given this text. Throws if someone else's file is in its place. */
export function needsWriting(path: string, text: string): boolean {
  return withFile(path, () => {
    const current = readText(path);
    if (current && !current.includes(OWN_FILE_MARK)) throw new Error("runfeed did not write it. Move it away first.");
    return current !== text;
  });
}
