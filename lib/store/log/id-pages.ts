import { LRUCache } from "lru-cache";
import { ID_WINDOW } from "../../contract/limits.ts";
import type { Table } from "../table/table.ts";
import {
  absorb,
  countIds,
  countPointers,
  decodeIds,
  emptyIds,
  encodeIds,
  type IdAttributes,
  type IdSet,
  sizeOf,
} from "./id-set.ts";

export const ID_PAGE_PREFIX = "ids#";
/** A commit that carries this many hashes has them moved to a page by the next writer. */
export const PAGE_AT_ENTRIES = 32;
/** Ends a cold load in a log whose events bring many pointers and few ids. */
const POINTER_WINDOW = 3 * ID_WINDOW;
const CACHED_LOGS = 500;
/** Room for one log's whole window twice over. A log that outgrows it is dropped, and loads cold. */
const CACHED_ENTRIES = 2 * (ID_WINDOW + POINTER_WINDOW);

interface Loaded extends IdSet {
  pages: number;
}

const pageKey = (page: number): string => ID_PAGE_PREFIX + String(page).padStart(10, "0");

/** The numbered, immutable pages that hold a log's older ids and pointers. One caller a log at a time. */
export class IdPages {
  private readonly cache = new LRUCache<string, Loaded>({
    max: CACHED_LOGS,
    maxSize: CACHED_ENTRIES,
    sizeCalculation: (loaded) => sizeOf(loaded) + 1,
  });

  constructor(private readonly table: Table) {}

  /** The newest ids in the first `pages` pages. A warm caller reads only the pages it has not seen. */
  async load(pk: string, pages: number): Promise<IdSet> {
    const cached = this.cache.get(pk);
    // One page ahead is this process's own put, of ids that the newest commit still carries.
    if (cached && cached.pages >= pages) return cached;
    const known = cached ?? { ...emptyIds(), pages: 0 };
    for (const page of await this.newest(pk, known.pages, pages)) decodeIds(page, known);
    return this.keep(pk, known, pages);
  }

  /** What goes in the page is already committed, so every writer of page N writes the same. */
  async put(pk: string, page: number, ids: IdSet): Promise<void> {
    await this.table.put({ pk, sk: pageKey(page), ...encodeIds(ids) });
    const cached = this.cache.get(pk);
    if (cached?.pages === page) this.keep(pk, absorb(cached, ids), page + 1);
  }

  private keep(pk: string, { ids, pointers }: IdSet, pages: number): Loaded {
    const loaded = { ids, pointers, pages };
    this.cache.set(pk, loaded);
    return loaded;
  }

  /** Oldest first. */
  private async newest(pk: string, from: number, to: number): Promise<IdAttributes[]> {
    const found: IdAttributes[] = [];
    if (from === to) return found;
    const values = { ":pk": pk, ":from": pageKey(from), ":to": pageKey(to - 1) };
    const keys = "pk = :pk AND sk BETWEEN :from AND :to";
    let ids = 0;
    let pointers = 0;
    for await (const page of this.table.each<IdAttributes>({ keys, values, backward: true })) {
      found.push(page);
      ids += countIds(page);
      pointers += countPointers(page);
      if (ids >= ID_WINDOW || pointers >= POINTER_WINDOW) break;
    }
    return found.reverse();
  }
}
