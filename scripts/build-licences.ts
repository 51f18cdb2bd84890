import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";

/** The bundles copy other packages' code, and their licences ask to go with it. */
export async function licencesOf(inputs: string[]): Promise<string> {
  const packages = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const texts: string[] = [];
  for (const folder of [...packages].sort()) {
    const { name, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
    texts.push(`# ${name} (${license})`);
    for (const file of await readdir(folder)) {
      if (/^(licen[cs]e|notice)/i.test(file)) texts.push(await readFile(join(folder, file), "utf8"));
    }
  }
  return texts.join("\n\n");
}
