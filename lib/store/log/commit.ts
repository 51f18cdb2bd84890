import { crc32, deflateRawSync, type InflateRaw, inflateRawSync } from "node:zlib";
import type { DueMark } from "../table/due.ts";
import { sessionErased } from "../table/errors.ts";
import type { ItemKey } from "../table/schema.ts";
import { DICTIONARY_V1 } from "./dictionary.ts";
import { decodeIds, encodeIds, type IdAttributes, type IdSet } from "./id-set.ts";

export const COMMIT_PREFIX = "log#";
/** Sorts after every commit's key. */
export const COMMITS_END = "log$";
const SEQ_DIGITS = 12;
const CHECKSUM_BYTES = 4;

/** A commit's content. A log may add members of its own. */
export interface Content {
  rows: { seq: number }[];
}

/** One atomic step of a log. */
export interface Commit<C extends Content> extends ItemKey {
  /** The log's last seq once this commit is in. */
  last: number;
  token: string;
  content: C;
  /** The ids and pointers that are in no page yet. */
  carried: IdSet;
  /** How many id pages come before it. */
  pages: number;
  /** Of the content before compression. */
  bytes: number;
}

export type CommitItem = ItemKey &
  IdAttributes &
  Partial<DueMark> & { last: number; token?: string; body?: Uint8Array; pages?: number; revision?: number };

/** The key of the commit whose first row would be `seq`. */
export const commitKeyAt = (seq: number): string => COMMIT_PREFIX + String(seq).padStart(SEQ_DIGITS, "0");

/** Sorts after the commit that holds `seq`, and before any later one. */
export const commitKeyPast = (seq: number): string => `${commitKeyAt(seq)}~`;

/**
 * The one key that can follow `head`, so that racing writers collide. A commit with no rows takes no
 * seq, so the next key has the same seq, followed by a dot and a counter.
 */
export function nextCommitKey(head: Commit<Content> | undefined): string {
  if (!head || head.content.rows.length) return commitKeyAt((head?.last ?? 0) + 1);
  const [base, count = "0"] = head.sk.split(".");
  return `${base}.${String(Number(count) + 1).padStart(SEQ_DIGITS, "0")}`;
}

/** The seq that a commit's first row has, or would have. */
export const firstSeqAt = (sk: string): number => Number.parseInt(sk.slice(COMMIT_PREFIX.length), 10);

/** Raw deflate would turn a flipped bit into other text, so a checksum follows the stream. */
export function compress(json: string): Buffer {
  const bytes = Buffer.from(json);
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32LE(crc32(bytes));
  return Buffer.concat([deflateRawSync(bytes, { dictionary: DICTIONARY_V1 }), checksum]);
}

/** A commit's JSON. Format 1 has no checksum, so its damage is found only if parsing fails. Throws if it is damaged. */
export function decompress(body: Uint8Array): { json: Buffer; isChecked: boolean } {
  // Usually enough for the whole output, which saves concatenating chunks.
  const chunkSize = 1_024 + body.length * 5;
  const inflated: unknown = inflateRawSync(body, { dictionary: DICTIONARY_V1, info: true, chunkSize });
  const { buffer, engine } = inflated as { buffer: Buffer; engine: InflateRaw };
  const checksum = Buffer.from(body.subarray(engine.bytesWritten));
  if (checksum.length && checksum.readUInt32LE() !== crc32(buffer)) throw new Error("Wrong checksum");
  return { json: buffer, isChecked: checksum.length > 0 };
}

export function encodeCommit<C extends Content>(commit: Omit<Commit<C>, "bytes">): [Commit<C>, CommitItem] {
  const { pk, sk, last, token, pages } = commit;
  const json = JSON.stringify(commit.content);
  const item = { pk, sk, last, token, pages, body: compress(json), ...encodeIds(commit.carried) };
  return [{ ...commit, bytes: json.length }, item];
}

/** Undefined if the item is damaged. */
export function readCommit<C extends Content>(item: CommitItem): Commit<C> | undefined {
  const { pk, sk, token = "", pages = 0, body } = item;
  if (!body) throw sessionErased();
  try {
    const json = decompress(body).json.toString();
    const content: C = JSON.parse(json);
    const first = firstSeqAt(sk);
    if (content.rows.some(({ seq }, index) => seq !== first + index)) return undefined;
    const last = first + content.rows.length - 1;
    return { pk, sk, last, token, pages, content, carried: decodeIds(item), bytes: json.length };
  } catch {
    return undefined;
  }
}
