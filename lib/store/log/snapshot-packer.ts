import { LRUCache } from "lru-cache";
import type { StoredRow } from "../../rules/commit/state.ts";
import {
  findVersion,
  isPacked,
  isSnapshot,
  isWorthPacking,
  type PackedSnapshot,
  pack,
  unpack,
  type Version,
  versionOf,
} from "./packed-snapshots.ts";

const CACHED_PANES = 500;
const CACHED_CHARS = 16 * 1024 * 1024;

const charsIn = (version: Version | undefined): number => (version ? version.text.length + charsIn(version.base) : 1);

/** Packs a pane's snapshots on their way into a log, and unpacks them on their way out. */
export class SnapshotPacker {
  private readonly newest = new LRUCache<string, Version>({
    max: CACHED_PANES,
    maxSize: CACHED_CHARS,
    sizeCalculation: charsIn,
  });

  /** `fetch` gives a row as it is stored, if it can be read. */
  constructor(private readonly fetch: (pk: string, seq: number) => Promise<StoredRow | undefined>) {}

  /** The rows to store after the snapshot at `lastSeq`. Once they are committed, `remember` the version. */
  async pack(
    pk: string,
    rows: StoredRow[],
    lastSeq: number | undefined,
  ): Promise<{ rows: StoredRow[]; version?: Version }> {
    if (!rows.some(isWorthPacking)) return { rows };
    let version = lastSeq ? await this.versionAt(pk, lastSeq, this.newest.get(pk)) : undefined;
    const packed = rows.map((row) => {
      if (!isSnapshot(row) || !isWorthPacking(row)) return row;
      const stored = pack(row, version);
      const base = findVersion(version, ({ seq }) => seq === stored.packed?.base);
      // A snapshot with no pane cursor arrived out of order, so it is not used as the next one's base.
      if (row.hidden?.pane) version = versionOf(stored, base);
      return stored;
    });
    return { rows: packed, version };
  }

  remember(pk: string, version: Version): void {
    if (version.seq > (this.newest.get(pk)?.seq ?? 0)) this.newest.set(pk, version);
  }

  /** The row with its text, if that needs no query. */
  atHand(pk: string, row: StoredRow): StoredRow | undefined {
    if (!isSnapshot(row) || !row.packed) return row;
    const version = findVersion(this.newest.get(pk), ({ seq }) => seq === row.seq);
    return version && unpack(row, version);
  }

  /** Returns a function that unpacks rows. It makes the fewest queries when it is given them oldest first. */
  reader(pk: string): (row: StoredRow) => StoredRow | Promise<StoredRow> {
    let near: Version | undefined;
    const read = async (row: PackedSnapshot): Promise<StoredRow> => {
      const version = await this.build(pk, row, near);
      if (!version) return unpack(row, undefined);
      near = version;
      this.remember(pk, version);
      return unpack(row, version);
    };
    return (row) => (isSnapshot(row) && (isPacked(row) || isWorthPacking(row)) ? read(row) : row);
  }

  private async versionAt(pk: string, seq: number, near: Version | undefined): Promise<Version | undefined> {
    const isWanted = (version: Version): boolean => version.seq === seq;
    const known = findVersion(near, isWanted) ?? findVersion(this.newest.get(pk), isWanted);
    if (known) return known;
    const row = await this.fetch(pk, seq);
    return row && isSnapshot(row) ? this.build(pk, row, near) : undefined;
  }

  private async build(pk: string, row: PackedSnapshot, near?: Version): Promise<Version | undefined> {
    if (!row.packed) return versionOf(row, undefined);
    const base = await this.versionAt(pk, row.packed.base, near);
    return base && versionOf(row, base);
  }
}
