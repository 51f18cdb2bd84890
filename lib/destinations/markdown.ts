/** Code is the one place where GitHub's Markdown makes no mention, reference, link or HTML of a text. */

/** Longer than any run of backticks in `text`, so that the text cannot close it. */
const fenceFor = (text: string, atLeast: number): string =>
  "`".repeat((text.match(/`+/g) ?? []).reduce((longest, { length }) => Math.max(longest, length + 1), atLeast));

/** On one line, since a blank line would end the code. In a table's cell, `|` must be escaped as well. */
export function inlineCode(text: string): string {
  const fence = fenceFor(text, 1);
  const line = text.replace(/\s+/g, " ") || " ";
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

/** Only for the top level of a document: in a list or a quote, a line that is not indented would end it. */
export const codeBlock = (text: string): string => `${fenceFor(text, 3)}text\n${text}\n${fenceFor(text, 3)}`;
