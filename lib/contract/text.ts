/** What the scrubber leaves in the place of a secret. */
export const REDACTED = "[redacted]";

const isLowSurrogate = (unit: number): boolean => unit >= 0xdc00 && unit <= 0xdfff;

/** The first `max` characters, or one fewer where the cut would split a surrogate pair. */
export function firstChars(text: string, max: number): string {
  if (text.length <= max) return text;
  return text.slice(0, max > 0 && isLowSurrogate(text.charCodeAt(max)) ? max - 1 : max);
}

/** The last `max` characters, or one fewer where the cut would split a surrogate pair. */
export function lastChars(text: string, max: number): string {
  if (text.length <= max) return text;
  const start = text.length - max;
  return text.slice(isLowSurrogate(text.charCodeAt(start)) ? start + 1 : start);
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

/** The longest start of `text` that serialises to at most `max` bytes. */
export function firstBytes(text: string, max: number): string {
  let bytes = 2;
  let end = 0;
  for (const character of text) {
    bytes += jsonBytes(character) - 2;
    if (bytes > max) break;
    end += character.length;
  }
  return text.slice(0, end);
}

/** The items, in order, that fit a JSON array of at most `max` bytes. One that is too large is passed over. */
export function itemsWithin<T>(items: readonly T[], max: number): T[] {
  let room = max - 1;
  return items.filter((item) => {
    const bytes = jsonBytes(item) + 1;
    if (bytes > room) return false;
    room -= bytes;
    return true;
  });
}
