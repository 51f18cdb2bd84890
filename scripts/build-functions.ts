import { readdir, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { licencesOf } from "./build-licences.ts";

/** How a function is bundled. It holds the pinned AWS SDK, so that what is deployed is what was tested. */
export const FUNCTION_BUNDLE: BuildOptions = {
  bundle: true,
  minify: true,
  format: "esm",
  platform: "node",
  // The tests run the bundles on the oldest Node that the project supports.
  target: "node20",
  // The SDK's ES modules can be tree-shaken, and its CommonJS cannot.
  mainFields: ["module", "main"],
  entryNames: "index",
  outExtension: { ".js": ".mjs" },
  // What a function imports on demand is then not even read on a cold start.
  splitting: true,
  banner: { js: 'const require=process.getBuiltinModule("module").createRequire(import.meta.url);' },
  logLevel: "warning",
};

export const LAMBDA_ALIASES = { "@aws-sdk/credential-provider-node": "./scripts/lambda-credentials.ts" };

/** One folder a function, each complete in itself. */
export async function buildFunctions(): Promise<void> {
  const builds = (await readdir("functions")).map((file) => {
    const outdir = `dist/functions/${basename(file, ".ts")}`;
    return build({
      ...FUNCTION_BUNDLE,
      alias: LAMBDA_ALIASES,
      entryPoints: [`functions/${file}`],
      outdir,
      metafile: true,
    });
  });
  const inputs = (await Promise.all(builds)).flatMap(({ metafile }) => Object.keys(metafile.inputs));
  await writeFile("dist/functions/LICENSES.txt", await licencesOf(inputs));
}
