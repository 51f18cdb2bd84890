const COMPARED_CHARS = 200;

export type Likeness = 0 | 1 | 2;

/** How long to wait for a session whose prompt fits better, by how well the best so far fits. */
export const PATIENCE_MS = [15_000, 3_000, 0] as const;

/** Agents add quotes to a prompt, and screens wrap it. */
const bare = (text: string): string => text.replace(/["'\\\s]+/g, "");

/** 2 if `prompt` is one of `words`. 1 if it is among them or on the screen, or holds a sentence that is one of them. */
export function likeness(prompt: string | undefined, words: readonly string[], shown = ""): Likeness {
  const said = bare(prompt ?? "");
  const given = words.map((word) => bare(word.replace(/^--[\w-]+=/, "")));
  if (!said) return 0;
  if (given.includes(said)) return 2;
  const isShown = [given.join(""), bare(shown)].some((text) => text.includes(said.slice(0, COMPARED_CHARS)));
  return isShown || words.some((word) => /\s/.test(word.trim()) && said.includes(bare(word))) ? 1 : 0;
}
