import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { dirname } from "node:path";

const MAX_BYTES = 16 * 1024 * 1024;
const SLICES = 4;

export const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;

/** A file that holds disk space back. SQLite needs room even to start or to delete, and a full disk has none. */
export class Reserve {
  private readonly slice: number;

  constructor(private readonly path: string) {
    const { blocks, bsize } = statfsSync(dirname(path));
    // It takes at most a quarter of a very small disk.
    this.slice = Math.ceil(Math.min(MAX_BYTES, (blocks * bsize) / 4 || MAX_BYTES) / SLICES);
  }

  /** Gives one slice back to the disk. False if none is left. */
  release(): boolean {
    const bytes = sizeOf(this.path);
    if (bytes) truncateSync(this.path, Math.max(bytes - this.slice, 0));
    return Boolean(bytes);
  }

  /** True if the reserve is now whole, with room to spare beside it. */
  refill(): boolean {
    const missing = Math.max(SLICES * this.slice - (sizeOf(this.path) ?? 0), 0);
    try {
      const { blocks, bavail, bsize } = statfsSync(dirname(this.path));
      if (blocks && bavail * bsize < missing + this.slice / 4) return false;
      // Random, or a file system that compresses would hold no space for it.
      if (missing) appendFileSync(this.path, randomBytes(missing), { mode: 0o600 });
      return true;
    } catch {
      return false;
    }
  }
}
