/**
 * A Bloom filter of every four characters running in a run's texts. It can say that a run does not hold a text, never
 * that it does. The hash is part of the stored format.
 */

const GRAM_CHARS = 4;
/** Each gram sets one bit, and a text has many grams, so a filter that is two fifths full still rules out most. */
const BITS_A_GRAM = 2;
const MIN_BYTES = 32;
const MAX_BYTES = 32_768;
const MAX_FILL = 0.6;

export function addGrams(grams: Set<number>, text: string): Set<number> {
  for (let end = GRAM_CHARS; end <= text.length; end++) {
    let hash = 0x811c9dc5;
    for (let at = end - GRAM_CHARS; at < end; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
    grams.add((hash ^ (hash >>> 15)) >>> 2);
  }
  return grams;
}

function bitOf(gram: number, filter: Uint8Array): [byte: number, mask: number] {
  const bit = gram % (filter.length * 8);
  return [bit >>> 3, 1 << (bit & 7)];
}

/** A new filter of `grams`, or a copy of `earlier` that holds them too. */
export function filterOf(grams: ReadonlySet<number>, earlier?: Uint8Array): Uint8Array {
  const bytes = Math.min(Math.max(Math.ceil((grams.size * BITS_A_GRAM) / 8), MIN_BYTES), MAX_BYTES);
  const filter = earlier ? Uint8Array.from(earlier) : new Uint8Array(bytes);
  for (const gram of grams) {
    const [byte, mask] = bitOf(gram, filter);
    filter[byte] = (filter[byte] as number) | mask;
  }
  return filter;
}

export function mayHold(filter: Uint8Array, grams: Iterable<number>): boolean {
  for (const gram of grams) {
    const [byte, mask] = bitOf(gram, filter);
    if (!((filter[byte] as number) & mask)) return false;
  }
  return true;
}

/** Whether a larger filter would rule out more. */
export function isCrowded(filter: Uint8Array): boolean {
  const bitsSet = filter.reduce((sum, byte) => sum + byte.toString(2).replaceAll("0", "").length, 0);
  return filter.length < MAX_BYTES && bitsSet > filter.length * 8 * MAX_FILL;
}
