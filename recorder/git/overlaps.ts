import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import writeFileAtomic from "write-file-atomic";

/** A recorder can learn of a run some time after it began, and must still find those that ended meanwhile. */
const KEEP_ENDED_MS = 60_000;

interface Visit {
  top: string;
  /** Two routes that report one session are not two runs. */
  session: string;
  pid: number;
  startedAt: number;
  endedAt?: number;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function readVisits(folder: string): (Visit & { id: string })[] {
  return readdirSync(folder).flatMap((name) => {
    if (!name.endsWith(".json")) return [];
    try {
      return { ...(JSON.parse(readFileSync(join(folder, name), "utf8")) as Visit), id: name.slice(0, -".json".length) };
    } catch {
      // Another recorder removed it since the listing.
      return [];
    }
  });
}

/** A run's stay in a working tree, noted in a folder that all of this machine's recorders share. */
export class TreeVisit {
  readonly #id = randomUUID();
  readonly #visit: Visit;
  /** For the run's snapshot. If this process dies, the next visit removes it. */
  readonly scratch: string;

  constructor(
    private readonly folder: string,
    visit: Pick<Visit, "top" | "session" | "startedAt">,
  ) {
    this.#visit = { ...visit, pid: process.pid };
    this.scratch = join(folder, this.#id);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#save();
    this.#removeStale();
  }

  /** Notes the run's end, and says whether another run was in the tree during it. */
  end(endedAt: number): boolean {
    const own = this.#visit;
    own.endedAt = endedAt;
    this.#save();
    return readVisits(this.folder).some(
      (other) =>
        other.top === own.top &&
        other.session !== own.session &&
        other.startedAt < endedAt &&
        (other.endedAt === undefined ? isAlive(other.pid) : other.endedAt > own.startedAt),
    );
  }

  #save(): void {
    writeFileAtomic.sync(`${this.scratch}.json`, JSON.stringify({ format: 1, ...this.#visit }), { fsync: false });
  }

  #removeStale(): void {
    const visits = readVisits(this.folder);
    const open = visits.filter(({ endedAt, pid }) => endedAt === undefined && isAlive(pid));
    const neededSince = Math.min(Date.now() - KEEP_ENDED_MS, ...open.map(({ startedAt }) => startedAt));
    for (const { id, pid, endedAt } of visits) {
      const isAbandoned = !isAlive(pid);
      if (isAbandoned) rmSync(join(this.folder, id), { recursive: true, force: true });
      const isInUse = !isAbandoned && existsSync(join(this.folder, id));
      const isStale = endedAt === undefined ? isAbandoned : endedAt < neededSince && !isInUse;
      if (isStale) rmSync(join(this.folder, `${id}.json`), { force: true });
    }
  }
}
