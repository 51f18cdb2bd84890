/** A text in terms of an earlier one: new text, and stretches of the earlier one by start and length. */
export type Delta = (string | [start: number, length: number])[];

/** A reference to a shorter stretch would take about as much room as its text. */
const BLOCK_CHARS = 32;

/** Takes linear time: `base` is indexed by whole blocks, and each block found in `text` is extended both ways. */
export function deltaFrom(base: string, text: string): Delta {
  const blocks = new Map<string, number>();
  for (let start = base.length - (base.length % BLOCK_CHARS) - BLOCK_CHARS; start >= 0; start -= BLOCK_CHARS) {
    blocks.set(base.slice(start, start + BLOCK_CHARS), start);
  }
  const delta: Delta = [];
  let done = 0;
  for (let at = 0; at + BLOCK_CHARS <= text.length; ) {
    const found = blocks.get(text.slice(at, at + BLOCK_CHARS));
    if (found === undefined) {
      at++;
      continue;
    }
    const shift = found - at;
    let [from, to] = [at, at + BLOCK_CHARS];
    while (from > done && text.charCodeAt(from - 1) === base.charCodeAt(from - 1 + shift)) from--;
    while (to < text.length && text.charCodeAt(to) === base.charCodeAt(to + shift)) to++;
    if (from > done) delta.push(text.slice(done, from));
    delta.push([from + shift, to - from]);
    at = done = to;
  }
  if (done < text.length) delta.push(text.slice(done));
  return delta;
}

export const applyDelta = (base: string, delta: Delta): string =>
  delta.map((part) => (typeof part === "string" ? part : base.slice(part[0], part[0] + part[1]))).join("");
