import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { dueMark } from "../table/due.ts";
import { contended, isErasure } from "../table/errors.ts";
import { KeyedMutex } from "../table/keyed-mutex.ts";
import { type Commit, type Content, encodeCommit, nextCommitKey } from "./commit.ts";
import { IdPages, PAGE_AT_ENTRIES } from "./id-pages.ts";
import { absorb, emptyIds, type IdSet, sizeOf } from "./id-set.ts";
import { LogReader, type Tip } from "./log-reader.ts";

const GIVE_UP_AFTER_MS = 15_000;
const MAX_JITTER_MS = 200;

/** A writer's view of the log, which may come from a stale cache. The conditional put detects that. */
export interface LogView<C extends Content> {
  head?: Commit<C>;
  hasId(hash: string): boolean;
  pointer(hash: string): number | undefined;
}

export interface Change<C extends Content> {
  /** Its rows carry on from the head's last seq. */
  content: C;
  added: IdSet;
  /** Lists the commit as owed work, in the same write. */
  dueAt?: number;
  /** Drops the ids that the head carries, so that the commit is a single write with nothing of earlier rows in it. */
  dropsIds?: boolean;
  /** Further attributes of the commit's item, such as an index's keys. */
  attributes?: object;
}

/** Decides what to write, if anything, and what to return once the view is known to have been current. */
export type Plan<C extends Content, T> = (view: LogView<C>) => Promise<{ change?: Change<C>; result: T }>;

export interface Appended<C extends Content, T> {
  result: T;
  head?: Commit<C>;
  /** The head is this call's commit. */
  wrote: boolean;
  conflicts: number;
  /** The last read of the log, if the call needed one. */
  tip?: Tip<C>;
}

/** Append-only logs. Each commit is put, if absent, at the one key that follows the head, so there can be no gap. */
export class Log<C extends Content> extends LogReader<C> {
  private readonly idPages = new IdPages(this.table);
  private readonly mutex = new KeyedMutex();

  /** Runs `plan`, and runs it again whenever its view turns out to be stale. Writes at most one commit. */
  append<T>(pk: string, plan: Plan<C, T>): Promise<Appended<C, T>> {
    const deadline = performance.now() + GIVE_UP_AFTER_MS;
    return this.mutex.run(pk, async () => {
      let tip = this.cachedHead(pk) ? undefined : await this.tip(pk);
      let head = tip ? tip.head : this.cachedHead(pk);
      for (let conflicts = 0; performance.now() < deadline; ) {
        const planned = await plan(await this.view(pk, head)).catch((error: Error) => {
          // A cached head can point at rows that retention has erased since, in a session that takes events again.
          if (tip || !isErasure(error)) throw error;
        });
        if (!planned) {
          tip = await this.tip(pk);
          head = tip.head;
          continue;
        }
        const { change, result } = planned;
        if (change) {
          const commit = await this.put(pk, head, change);
          if (commit) return { result, head: commit, wrote: true, conflicts, tip };
          // The first conflict is most often just a stale cache.
          if (conflicts++) await sleep(Math.random() * Math.min(2 ** conflicts, MAX_JITTER_MS));
        } else if (tip) return { result, head, wrote: false, conflicts, tip };

        // With nothing to write there is no put to detect a stale view, so the head is read again.
        tip = await this.tip(pk);
        if (!change && tip.head?.sk === head?.sk) return { result, head, wrote: false, conflicts, tip };
        head = tip.head;
      }
      throw contended();
    });
  }

  /** The first id page that still counts. */
  protected firstIdPage(_head: Commit<C>): number {
    return 0;
  }

  private async view(pk: string, head: Commit<C> | undefined): Promise<LogView<C>> {
    const paged = await this.idPages.load(pk, head ? this.firstIdPage(head) : 0, head?.pages ?? 0);
    return {
      head,
      hasId: (hash) => head?.carried.ids.has(hash) || paged.ids.has(hash),
      pointer: (hash) => head?.carried.pointers.get(hash) ?? paged.pointers.get(hash),
    };
  }

  private async put(pk: string, head: Commit<C> | undefined, change: Change<C>): Promise<Commit<C> | undefined> {
    // Dropping the ids skips a page number too, since a stale writer may yet put them under that number.
    const turnsPage = head !== undefined && (change.dropsIds || sizeOf(head.carried) >= PAGE_AT_ENTRIES);
    if (turnsPage && !change.dropsIds) await this.idPages.put(pk, head.pages, head.carried);

    const [commit, item] = encodeCommit({
      pk,
      sk: nextCommitKey(head),
      last: (head?.last ?? 0) + change.content.rows.length,
      token: randomBytes(9).toString("base64url"),
      content: change.content,
      carried: absorb(absorb(emptyIds(), turnsPage ? undefined : head?.carried), change.added),
      pages: (head?.pages ?? 0) + Number(turnsPage),
    });
    const isStored = await this.table.put(
      { ...item, ...change.attributes, ...(change.dueAt !== undefined && dueMark(item, change.dueAt)) },
      // The SDK repeats a put whose reply was lost, and the repeat finds its own commit.
      { condition: "attribute_not_exists(pk) OR #token = :token", values: { ":token": commit.token } },
    );
    return isStored ? this.remember(commit) : undefined;
  }
}
