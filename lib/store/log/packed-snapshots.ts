import type { Stored, StoredRow } from "../../rules/commit/state.ts";
import { applyDelta, type Delta, deltaFrom } from "./text-delta.ts";

/** A shorter snapshot is no larger than the rest of its commit, so packing it gains little. */
const MIN_PACKED_CHARS = 512;

type Snapshot = Stored<"terminal">;

/**
 * A snapshot as a commit holds it. Once `packed`, it has no text of its own, only a delta from the one at seq `base`.
 */
export type PackedSnapshot = Snapshot & { packed?: { base: number; count: number; delta: Delta } };

/**
 * A snapshot's text, and those that it was built from. Snapshot N after a whole one is built from the one whose
 * number is N without its lowest bit. So rebuilding a text takes log N reads, and new text is stored log N times.
 */
export interface Version {
  seq: number;
  text: string;
  /** How many snapshots it comes after one that was stored whole. */
  count: number;
  base?: Version;
}

export const isSnapshot = (row: StoredRow): row is PackedSnapshot => row.type === "terminal";

const textOf = (row: Snapshot): string => row.hidden?.mask ?? row.content;

const withText = (row: Snapshot, text: string): Snapshot =>
  row.hidden?.mask === undefined ? { ...row, content: text } : { ...row, hidden: { ...row.hidden, mask: text } };

export const isPacked = (row: StoredRow): boolean => "packed" in row;

export const isWorthPacking = (row: StoredRow): boolean => isSnapshot(row) && textOf(row).length >= MIN_PACKED_CHARS;

/** The version, or the nearest one that it was built from, that `fits`. */
export function findVersion(version: Version | undefined, fits: (version: Version) => boolean): Version | undefined {
  return !version || fits(version) ? version : findVersion(version.base, fits);
}

/** The row to store for the snapshot that follows `previous`. It is whole unless a delta halves it. */
export function pack(row: Snapshot, previous: Version | undefined): PackedSnapshot {
  const count = (previous?.count ?? 0) + 1;
  const base = findVersion(previous, (version) => version.count === (count & (count - 1)));
  if (!base) return row;
  const delta = deltaFrom(base.text, textOf(row));
  if (JSON.stringify(delta).length > textOf(row).length / 2) return row;
  return { ...withText(row, ""), packed: { base: base.seq, count, delta } };
}

/** `base` is the version that a packed row names. */
export function versionOf(row: PackedSnapshot, base: Version | undefined): Version {
  const { seq, packed } = row;
  if (!packed || !base) return { seq, text: textOf(row), count: 0 };
  return { seq, text: applyDelta(base.text, packed.delta), count: packed.count, base };
}

/** `version` is undefined if a commit that it depends on is damaged. All the row's text then counts as dropped. */
export function unpack({ packed, ...row }: PackedSnapshot, version: Version | undefined): Snapshot {
  if (version) return withText(row, version.text);
  const lost = packed?.delta.reduce((sum, part) => sum + (typeof part === "string" ? part.length : part[1]), 0);
  return { ...row, contentDropped: (row.contentDropped ?? 0) + (lost ?? 0) };
}
