import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import { object, parseJson } from "../../lib/capture/json.ts";
import { namesIn } from "../../lib/capture/sessions/json-lines.ts";

/** For a read of a process, or of another process's file, which can be gone or forbidden at any moment. */
export function quietly<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Undefined if the file is missing, damaged or of another format version. */
export function readStamped<T>(path: string, expectedVersion = 1): T | undefined {
  const { version, ...content } = object(parseJson(quietly(() => readFileSync(path, "utf8")) ?? ""));
  return version === expectedVersion ? (content as T) : undefined;
}

/** Replaces a private JSON file atomically, and stamps it with its format version. */
export function writeStamped(path: string, content: object, version = 1): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, JSON.stringify({ version, ...content }), { mode: 0o600, fsync: false });
}

/** Removes the entries of a folder that have not changed for `ageMs`, unless `isInUse` holds for their name. */
export function removeOld(folder: string, ageMs: number, isInUse = (_name: string) => false): void {
  for (const name of namesIn(folder)) {
    const path = join(folder, name);
    quietly(() => Date.now() - statSync(path).mtimeMs > ageMs && !isInUse(name) && rmSync(path, { recursive: true }));
  }
}
