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
/** Limits how much is loaded from a log that has many pointers and few ids. */
const POINTER_WINDOW = 3 * ID_WINDOW;
const CACHED_LOGS = 500;
/**
 * Room for twice one log's whole window. A log that outgrows the cache is evicted, and is loaded again from its pages.
 */
const CACHED_ENTRIES = 2 * (ID_WINDOW + POINTER_WINDOW);

interface Loaded extends IdSet {
  first: number;
  pages: number;
}

const pageKey = (page: number): string => ID_PAGE_PREFIX + String(page).padStart(10, "0");

/** The numbered, immutable pages that hold a log's older ids and pointers. Calls for one log must not overlap. */
export class IdPages {
  private readonly cache = new LRUCache<string, Loaded>({
    max: CACHED_LOGS,
    maxSize: CACHED_ENTRIES,
    sizeCalculation: (loaded) => sizeOf(loaded) + 1,
  });

  constructor(private readonly table: Table) {}

  /** The newest ids in the pages from `first` up to `pages`. A warm caller reads only the pages it has not seen. */
  async load(pk: string, first: number, pages: number): Promise<IdSet> {
    const cached = this.cache.peek(pk)?.first === first ? this.cache.get(pk) : undefined;
    // The cache is one page ahead after this process has put a page, whose ids the newest commit still carries.
    if (cached && cached.pages >= pages) return cached;
    const known = cached ?? { ...emptyIds(), first, pages: first };
    for (const page of await this.newest(pk, known.pages, pages)) decodeIds(page, known);
    return this.keep(pk, known, pages);
  }

  /** Those ids are already committed, so racing writers put identical pages. */
  async put(pk: string, page: number, ids: IdSet): Promise<void> {
    await this.table.put({ pk, sk: pageKey(page), ...encodeIds(ids) });
    const cached = this.cache.get(pk);
    if (cached?.pages === page) this.keep(pk, { ...cached, ...absorb(cached, ids) }, page + 1);
  }

  private keep(pk: string, known: Loaded, pages: number): Loaded {
    const loaded = { ...known, pages };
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
