import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Position } from "../../../lib/agents/follow.ts";
import { namesIn, statIfThere } from "../../../lib/capture/sessions/json-lines.ts";
import type { SessionRef } from "../../../lib/capture/sessions/store.ts";
import { sessionRefKey } from "../../../lib/capture/sessions/subagents.ts";
import { digest } from "../../../lib/contract/digest.ts";
import { homePath } from "../../home.ts";
import { quietly, readStamped, writeStamped } from "../../system/files.ts";

const FORMAT_VERSION = 2;

/** How much of a session the service has. */
export interface Bookmark extends SessionRef {
  agent: string;
  /** Of the session, when it was last read. */
  modifiedAt: number;
  position?: Position;
  /** Present while the service has a run of it open. */
  open?: { isLive: boolean; hadWriter: boolean };
  /** Some of what was read was not sent, since it was not shared. */
  hasUnshared?: boolean;
}

/** Format 1 has offsets and no fingerprints. Those cannot be checked, so a file that has changed is read again whole. */
function readBookmark(file: string): Bookmark | undefined {
  const current = readStamped<Bookmark>(file, FORMAT_VERSION);
  const first = current ? undefined : readStamped<Bookmark>(file, 1);
  return current ?? (first && { ...first, position: undefined });
}

/** One file for each session. Losing one costs only a second reading, since the service stores nothing twice. */
export class Bookmarks {
  readonly #folder: string;
  readonly #bookmarks = new Map<string, Bookmark>();

  /** Another key or instance has been sent nothing, so each has its own. `asksForHistory` reads again what was left out. */
  constructor(key: string, instance: string | undefined, asksForHistory: boolean) {
    this.#folder = homePath("watch", digest([key, instance]));
    for (const name of namesIn(this.#folder).filter((each) => each.endsWith(".json"))) {
      const file = join(this.#folder, name);
      const bookmark = readBookmark(file);
      const isWanted = bookmark && !(asksForHistory && bookmark.hasUnshared);
      if (isWanted && statIfThere(bookmark.path)) this.#bookmarks.set(sessionRefKey(bookmark), bookmark);
      else rmSync(file, { force: true });
    }
  }

  /** When a folder was first watched. What changed after that is recorded, however long `watch` was stopped. */
  firstWatchedAt(folder: string): number {
    const file = join(this.#folder, `${digest([folder])}.started`);
    const known = readStamped<{ at: number }>(file, FORMAT_VERSION);
    if (known) return known.at;
    // Format 1 has one time for all folders.
    const wasWatched = [...this.#bookmarks.keys()].some((path) => path.startsWith(folder));
    const at = (wasWatched && Number(quietly(() => readFileSync(join(this.#folder, "started"), "utf8")))) || Date.now();
    writeStamped(file, { at }, FORMAT_VERSION);
    return at;
  }

  get(ref: SessionRef): Bookmark | undefined {
    return this.#bookmarks.get(sessionRefKey(ref));
  }

  set(bookmark: Bookmark): void {
    const key = sessionRefKey(bookmark);
    if (JSON.stringify(bookmark) === JSON.stringify(this.#bookmarks.get(key))) return;
    this.#bookmarks.set(key, bookmark);
    writeStamped(join(this.#folder, `${digest([key])}.json`), bookmark, FORMAT_VERSION);
  }
}
