import { forEachChild, parse, type SyntaxNode } from "unbash";

/** Each level of `$(…)` is parsed again, so the time that a script takes grows with its depth. */
const MAX_SCRIPT_DEPTH = 5;

/** The words of each simple command in a script, wherever it stands. Variables are left as they are written. */
export function commandsIn(script: string): string[][] {
  const commands: string[][] = [];
  const nodes: [node: SyntaxNode, depth: number][] = [[parse(script), 0]];
  for (const [node, depth] of nodes) {
    if (node.type === "Command" && node.name) {
      commands.push([node.name.value, ...node.args.map((word) => (word.type === "Word" ? word.value : word.text))]);
    }
    const inner = node.type === "Script" ? depth + 1 : depth;
    if (inner <= MAX_SCRIPT_DEPTH) forEachChild(node, (child) => void nodes.push([child, inner]));
  }
  return commands;
}
