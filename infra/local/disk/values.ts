import { crc32 } from "node:zlib";
import { COMMIT_PREFIX } from "../../../lib/store/log/commit.ts";

/** A checksum is spelt in JSON's four kinds of white space, so that a value with one is still plain JSON. */
const DIGITS = " \t\n\r";
const SUM_CHARS = 16;
const ATTRIBUTE_TYPES = new Set(["S", "N", "B", "BOOL", "NULL", "M", "L", "SS", "NS", "BS"]);

/** How dynalite keys an item: its table, a hash, and then `pk` and `sk` in hex. */
export const ITEM_KEY = /item-[\w.-]+~[0-9a-f]{6}\/([0-9a-f]+)\/([0-9a-f]+)\//;

type StoredItem = Record<string, Record<string, unknown> | undefined>;

function checksumOf(json: string): string {
  const sum = crc32(json);
  let spelt = "";
  for (let digit = 0; digit < SUM_CHARS; digit++) spelt += DIGITS[(sum >>> (2 * digit)) & 3];
  return spelt;
}

/** LevelDB has checksums of its own, but does not look at them when it reads. */
export function encodeValue(value: object): string {
  const json = JSON.stringify(value);
  return json + checksumOf(json);
}

/** Undefined if it is not what was written. A value with no checksum is judged by its shape. */
export function decodeValue(key: string, text: string): object | undefined {
  const hasSum = !text.endsWith("}");
  if (hasSum && checksumOf(text.slice(0, -SUM_CHARS)) !== text.slice(-SUM_CHARS)) return undefined;
  try {
    const value = JSON.parse(text);
    return hasSum || key.startsWith("table~") || isItemAt(key, value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isItemAt(key: string, item: StoredItem): boolean {
  const { pk, sk } = keyOf(key) ?? { pk: item.pk?.S, sk: item.sk?.S };
  const isTyped = Object.values(item).every((value) => ATTRIBUTE_TYPES.has(Object.keys(value ?? {}).join()));
  return isTyped && Boolean(pk && sk) && item.pk?.S === pk && item.sk?.S === sk;
}

export function keyOf(key: string): { pk: string; sk: string } | undefined {
  const [pk, sk] = (ITEM_KEY.exec(key) ?? []).slice(1).map((hex) => Buffer.from(hex, "hex").toString());
  return pk && sk ? { pk, sk } : undefined;
}

/** What is read in place of a damaged value. Most read as absent, but for these two that would do harm. */
export function standInFor(key: string, text: string): StoredItem | undefined {
  const { pk, sk } = keyOf(key) ?? {};
  const keys = { pk: { S: pk }, sk: { S: sk } };
  // Absent, the tenant would go back to storing bodies.
  if (sk === "settings") return { ...keys, storeBodies: { BOOL: false } };
  if (!sk?.startsWith(COMMIT_PREFIX)) return undefined;
  // Absent, its seqs would be given out again, and no reader would hear of the loss.
  const last = /"last":\{"N":"(\d+)"/.exec(text)?.[1];
  return { ...keys, body: { B: "" }, ...(last && { last: { N: last } }) };
}
