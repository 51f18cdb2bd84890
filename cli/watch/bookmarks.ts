import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";
import type { Position } from "../../lib/agents/follow.ts";
import { object, parseJson } from "../../lib/capture/json.ts";
import { namesIn, statIfThere } from "../../lib/capture/sessions/json-lines.ts";
import type { SessionRef } from "../../lib/capture/sessions/store.ts";
import { keyOf } from "../../lib/capture/sessions/subagents.ts";
import { digest } from "../../lib/contract/digest.ts";
import { homePath } from "../../recorder/home.ts";

const FORMAT_VERSION = 1;
const STARTED_FILE = "started";

/** How much of a session the service has. */
export interface Bookmark extends SessionRef {
  agent: string;
  /** Of the session, when it was last read. */
  modifiedAt: number;
  position: Position;
  /** Present while the service has a run of it open. */
  open?: { isLive: boolean; hadWriter: boolean };
}

/** One file for each session. Losing one costs only a second reading, since the service stores nothing twice. */
export class Bookmarks {
  /** When `watch` first ran for this destination. What came before is history. */
  readonly firstStartedAt: number;
  readonly #folder: string;
  readonly #bookmarks = new Map<string, Bookmark>();

  /** Another key or instance has been sent nothing, so each has its own. */
  constructor(key: string, instance: string | undefined) {
    this.#folder = homePath("watch", digest([key, instance]));
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const started = join(this.#folder, STARTED_FILE);
    if (!statIfThere(started)) writeFileAtomic.sync(started, String(Date.now()), { fsync: false });
    this.firstStartedAt = Number(readFileSync(started, "utf8")) || Date.now();

    for (const name of namesIn(this.#folder).filter((each) => each.endsWith(".json"))) {
      const file = join(this.#folder, name);
      const { version, ...stored } = object(parseJson(readFileSync(file, "utf8")));
      const bookmark = stored as unknown as Bookmark;
      if (version === FORMAT_VERSION && statIfThere(bookmark.path)) this.#bookmarks.set(keyOf(bookmark), bookmark);
      else rmSync(file, { force: true });
    }
  }

  get(ref: SessionRef): Bookmark | undefined {
    return this.#bookmarks.get(keyOf(ref));
  }

  set(bookmark: Bookmark): void {
    const key = keyOf(bookmark);
    if (JSON.stringify(bookmark) === JSON.stringify(this.#bookmarks.get(key))) return;
    this.#bookmarks.set(key, bookmark);
    const content = JSON.stringify({ version: FORMAT_VERSION, ...bookmark });
    writeFileAtomic.sync(join(this.#folder, `${digest([key])}.json`), content, { mode: 0o600, fsync: false });
  }
}
