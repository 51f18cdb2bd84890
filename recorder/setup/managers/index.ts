import { basename } from "node:path";
import type { JobName } from "../installation.ts";
import { installedFiles, isOwnFile, uninstallFile } from "../installed-files.ts";
import { endJobProcess, startDetachedJob } from "../job-process.ts";
import { launchd } from "./launchd.ts";
import type { Manager } from "./manager.ts";
import { systemd } from "./systemd.ts";

export const detached: Manager = {
  name: "detached",
  how: "as a detached process",
  isAvailable: () => true,
  start: startDetachedJob,
  stop() {},
};

const MANAGERS = [systemd, launchd, detached];

export const findManager = (): Manager => MANAGERS.find((manager) => manager.isAvailable()) ?? detached;

/** The files by which a job is installed. The ledger has those under a folder that this shell no longer names. */
export function jobFiles(name: JobName): { manager: Manager; path: string }[] {
  return MANAGERS.flatMap((manager) => {
    const usual = manager.file?.path(name);
    if (!usual) return [];
    const moved = Object.keys(installedFiles()).filter((path) => basename(path) === basename(usual));
    return [...new Set([usual, ...moved])].filter(isOwnFile).map((path) => ({ manager, path }));
  });
}

/** Stops a job, whatever runs it, and deletes its file. Where the manager cannot be reached, that is still done. */
export async function removeJob(name: JobName): Promise<void> {
  try {
    for (const { manager, path } of jobFiles(name)) {
      try {
        await manager.stop(name);
      } finally {
        uninstallFile(path, null);
      }
      manager.forget?.();
    }
  } finally {
    await endJobProcess(name);
  }
}
