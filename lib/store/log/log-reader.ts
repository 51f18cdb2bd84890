import { LRUCache } from "lru-cache";
import type { Item } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import {
  COMMIT_PREFIX,
  COMMITS_END,
  type Commit,
  type CommitItem,
  type Content,
  commitKeyAt,
  commitKeyPast,
  firstSeqAt,
  readCommit,
} from "./commit.ts";
import { emptyIds } from "./id-set.ts";
import type { StandIns } from "./unreadable.ts";

const CACHED_HEADS = 500;
const CACHED_HEAD_BYTES = 8 * 1024 * 1024;
const FIRST_QUERY_COMMITS = 48;
const MAX_COMMITS_A_QUERY = 1_000;
/** No commit holds this many rows, so a damaged commit's `last` is ignored if it implies as many. */
const IMPOSSIBLE_ROWS = 10_000;

export interface Tip<C extends Content> {
  /** The newest commit. */
  head?: Commit<C>;
  /** The one item that a log may keep after its commits. */
  annex?: Item;
}

export interface LogOptions<C extends Content> {
  standIns: StandIns<C>;
  hasAnnex?: boolean;
  /** Its commits may change after they are written, so readers are never served from the cache. */
  isRewritten?: boolean;
}

type RowOf<C extends Content> = C["rows"][number];

/** Reads logs. A read starts at the tip and never goes past it, so a row that it cannot find is damaged. */
export class LogReader<C extends Content> {
  private readonly heads = new LRUCache<string, Commit<C>>({
    max: CACHED_HEADS,
    maxSize: CACHED_HEAD_BYTES,
    sizeCalculation: (commit) => commit.bytes,
  });

  constructor(
    protected readonly table: Table,
    private readonly options: LogOptions<C>,
  ) {}

  /** Reads the log's current head in one query. A head that is already cached is not transferred again. */
  async tip(pk: string): Promise<Tip<C>> {
    const known = this.options.isRewritten ? undefined : this.heads.get(pk);
    const { items } = await this.table.query({
      keys: "pk = :pk AND sk > :known",
      values: { ":pk": pk, ":known": known?.sk ?? COMMIT_PREFIX },
      backward: true,
      limit: this.options.hasAnnex ? 2 : 1,
    });
    const newest = items.find(({ sk }) => sk < COMMITS_END) as CommitItem | undefined;
    const head = newest ? this.remember(readCommit<C>(newest) ?? (await this.standInFor(newest))) : known;
    return { head, annex: items.find(({ sk }) => sk > COMMITS_END) };
  }

  /** The rows from `from` to the head, oldest first. `expected` is about how many the caller will take. */
  async *forward(head: Commit<C>, from: number, expected: number): AsyncGenerator<RowOf<C>> {
    const headFirst = firstSeq(head);
    let next = from;
    let after: string | undefined;
    for (let limit = commitsFor(head, expected); next < headFirst; limit = grow(limit)) {
      const items = await this.commits(head.pk, after ?? commitKeyAt(next), commitKeyPast(headFirst - 1), limit, false);
      // The cursor may fall inside a commit, whose key is then before it.
      if (!after && !items[0]?.sk.startsWith(commitKeyAt(next))) {
        items.unshift(...(await this.commits(head.pk, COMMIT_PREFIX, commitKeyAt(next), 1, true)));
      }
      if (!items.length) break;
      for (const item of items) {
        after = `${item.sk}!`;
        for (const row of rowsIn<C>(item)) {
          if (row.seq < next) continue;
          while (next < row.seq) yield this.options.standIns.row(next++, row);
          next++;
          yield row;
        }
      }
    }
    while (next < headFirst) yield this.options.standIns.row(next++, head.content.rows[0]);
    yield* head.content.rows.slice(next - headFirst);
  }

  /** The rows from `from` back to the first, newest first. */
  async *backward(head: Commit<C>, from: number, expected: number): AsyncGenerator<RowOf<C>> {
    const inHead = head.content.rows.filter((row) => row.seq <= from).reverse();
    yield* inHead;
    let next = from - inHead.length;
    let near = inHead.at(-1);
    for (let limit = commitsFor(head, expected - inHead.length); next > 0; limit = grow(limit)) {
      const items = await this.commits(head.pk, COMMIT_PREFIX, commitKeyPast(next), limit, true);
      for (const item of items) {
        for (const row of rowsIn<C>(item).reverse()) {
          if (row.seq > next) continue;
          while (next > row.seq) yield this.options.standIns.row(next--, near ?? row);
          next--;
          near = row;
          yield row;
        }
      }
      const reached = firstSeqAt(items.at(-1)?.sk ?? commitKeyAt(1));
      while (next >= reached) yield this.options.standIns.row(next--, near);
    }
  }

  /** The item of the commit that holds `seq`. */
  async itemAt(pk: string, seq: number): Promise<CommitItem | undefined> {
    const [item] = await this.commits(pk, COMMIT_PREFIX, commitKeyPast(seq), 1, true);
    return item && item.last >= seq ? item : undefined;
  }

  /** Single rows, by seq. One that the log does not have, or cannot read, is left out. */
  async rowsAt(pk: string, seqs: Iterable<number>): Promise<Map<number, RowOf<C>>> {
    const wanted = new Set(seqs);
    const found = new Map<number, RowOf<C>>();
    for (const seq of wanted) {
      const item = found.has(seq) ? undefined : await this.itemAt(pk, seq);
      for (const row of item ? rowsIn<C>(item) : []) if (wanted.has(row.seq)) found.set(row.seq, row);
    }
    return found;
  }

  protected cachedHead(pk: string): Commit<C> | undefined {
    return this.heads.get(pk);
  }

  protected remember(head: Commit<C>): Commit<C> {
    if (head.sk >= (this.heads.peek(head.pk)?.sk ?? "")) this.heads.set(head.pk, head);
    return head;
  }

  /** Replaces a damaged head, keeping its key and seqs, so that appends can continue from the last readable state. */
  private async standInFor({ pk, sk, last: claimed }: CommitItem): Promise<Commit<C>> {
    let earlier: Commit<C> | undefined;
    const values = { ":pk": pk, ":from": COMMIT_PREFIX, ":to": sk };
    for await (const item of this.table.each<CommitItem>({ keys: BETWEEN, values, limit: 4, backward: true })) {
      earlier = readCommit<C>(item);
      if (earlier) break;
    }
    const { standIns } = this.options;
    const first = firstSeqAt(sk);
    const last = claimed >= first - 1 && claimed < first + IMPOSSIBLE_ROWS ? claimed : first;
    const near = earlier?.content.rows.at(-1);
    const rows = Array.from({ length: last - first + 1 }, (_, index) => standIns.row(first + index, near));
    const content = standIns.head(rows, earlier?.content);
    const { carried = emptyIds(), pages = 0 } = earlier ?? {};
    return { pk, sk, last, token: "", content, carried, pages, bytes: JSON.stringify(content).length };
  }

  private async commits(pk: string, from: string, to: string, limit: number, backward: boolean): Promise<CommitItem[]> {
    const values = { ":pk": pk, ":from": from, ":to": to };
    return (await this.table.query<CommitItem>({ keys: BETWEEN, values, limit, backward })).items;
  }
}

const BETWEEN = "pk = :pk AND sk BETWEEN :from AND :to";

const rowsIn = <C extends Content>(item: CommitItem): RowOf<C>[] => readCommit<C>(item)?.content.rows ?? [];
const firstSeq = (commit: Commit<Content>): number => commit.last - commit.content.rows.length + 1;
const grow = (limit: number): number => Math.min(limit * 4, MAX_COMMITS_A_QUERY);

/**
 * Estimates from the head how many commits hold `rows` rows, since a query is billed by bytes. One more covers the
 * ends.
 */
const commitsFor = (head: Commit<Content>, rows: number): number =>
  Math.min(Math.ceil(Math.max(rows, 1) / Math.max(head.content.rows.length, 1)) + 1, FIRST_QUERY_COMMITS);
