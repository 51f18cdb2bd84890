import { forEachChild, parse, type SyntaxNode } from "unbash";

/** The words of each simple command in a script, wherever it stands. Variables are left as they are written. */
export function commandsIn(script: string): string[][] {
  const commands: string[][] = [];
  const nodes: SyntaxNode[] = [parse(script)];
  for (const node of nodes) {
    if (node.type === "Command" && node.name) {
      commands.push([node.name.value, ...node.args.map((word) => (word.type === "Word" ? word.value : word.text))]);
    }
    forEachChild(node, (child) => void nodes.push(child));
  }
  return commands;
}
