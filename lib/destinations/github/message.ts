import { codeBlock, inlineCode } from "../markdown.ts";
import type { Report } from "../report.ts";

/** A run's text goes only inside code. */
export function commentOf({ title, place, task, facts, text, links, linksDropped }: Report): string {
  const items = [
    ...facts.map(([name, value]) => `${name}: ${inlineCode(value)}`),
    ...links.map(({ name, url }) => (name ? `${inlineCode(name)}: <${url}>` : `<${url}>`)),
    ...(linksDropped ? [`Links not shown: ${linksDropped}`] : []),
  ];
  const parts = [
    `### ${title}${place ? ` ${place.word} ${inlineCode(place.name)}` : ""}`,
    task && `Task: ${inlineCode(task)}`,
    text && codeBlock(text),
    items.map((item) => `- ${item}`).join("\n"),
  ];
  return parts.filter(Boolean).join("\n\n");
}
