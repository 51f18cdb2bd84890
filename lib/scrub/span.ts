/** Where a secret lies in a text. `quote` wraps the marker when it takes the place of a JSON number. */
export interface Span {
  start: number;
  end: number;
  quote?: string;
}

export const anyOf = (patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"), "g");

/** What the sticky `pattern` matches at `index`, or the empty string. */
export function matchAt(pattern: RegExp, text: string, index: number): string {
  pattern.lastIndex = index;
  return pattern.exec(text)?.[0] ?? "";
}

/**
 * Collects the spans that `read` finds at each match of the global `pattern`. The search goes on after a span, so that
 * reading a long secret is paid for once.
 */
export function spansAt(pattern: RegExp, text: string, read: (match: RegExpExecArray) => Span | undefined): Span[] {
  const spans: Span[] = [];
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
    const span = read(match);
    if (!span || span.end <= span.start) continue;
    spans.push(span);
    pattern.lastIndex = Math.max(pattern.lastIndex, span.end);
  }
  return spans;
}

const PLACEHOLDER = /^(?:\$[{(A-Z_]|\$[a-z_]+$|[{<]|%s$|%\w+%$|\*+$)/;

export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value);

/** The secret of a pattern whose alternatives each have one group, which ends the match. A placeholder is none. */
export function lastGroupOf(match: RegExpExecArray): Span | undefined {
  const secret = match.slice(1).find((group) => group !== undefined) ?? "";
  const end = match.index + match[0].length;
  return isPlaceholder(secret) ? undefined : { start: end - secret.length, end };
}
