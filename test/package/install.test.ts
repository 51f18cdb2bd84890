import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { folderWith, RELEASED } from "../local/support.ts";
import { apiAt } from "../support/api.ts";
import { runCli, startServe } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { History } from "../support/history.ts";
import { startSubscriber } from "../support/subscriber.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const INSTALL_MS = 600_000;
const folder = tempFolder();
const repository = join(folder.path, "repository");
afterAll(folder.remove);

async function run(cwd: string, program: string, ...args: string[]) {
  // Without the project's own programs on the path, as on a user's machine.
  const PATH = process.env.PATH.split(":").filter((entry) => !entry.includes("node_modules"));
  const env = { ...process.env, PATH: PATH.join(":"), npm_config_local_prefix: undefined };
  const ran = await promisify(execFile)(program, args, { cwd, env }).catch(({ message, stdout }) => {
    throw new Error(message + stdout);
  });
  return ran.stdout;
}

const install = (cwd: string, ...specs: string[]) =>
  run(cwd, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...specs);

// The working tree as a commit, so that uncommitted work is tested too and nothing built is carried along.
beforeAll(async () => {
  const files = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
    cpSync(join(ROOT, file), join(repository, file));
  }
  await run(repository, "git", "init");
  await run(repository, "git", "add", ".");
  await run(repository, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test");
});

const SOURCES = {
  "npm pack": async () => {
    await run(ROOT, "npm", "pack", "--pack-destination", folder.path);
    return join(folder.path, `runfeed-${manifest.version}.tgz`);
  },
  "a git URL": async () => `git+${pathToFileURL(repository)}`,
};

const PRODUCER = `
import { createClient, type Row } from "runfeed/client";
const client = createClient({ url: process.argv[2], key: process.argv[3] });
const session = { instanceId: "agent", sessionId: "s1" };
await client.append(session, [{ type: "command", content: "Fix it" }, { type: "run_end", status: "succeeded" }]);
const rows: Row[] = (await client.timeline({ ...session, sinceSeq: 0 })).events;
console.log(rows.map((row) => row.type).join());
// @ts-expect-error There is no such status.
export const wrong = () => client.append(session, [{ type: "run_end", status: "fine" }]);
`;

const CDK_APP = `import { App, Stack } from "aws-cdk-lib";
import { Runfeed } from "runfeed/cdk";

const app = new App();
new Runfeed(new Stack(app, "runfeed"), "Service", { retentionDays: 90 });
`;

describe.each(Object.entries(SOURCES))("installed in an empty folder from %s", (name, specOf) => {
  const project = join(folder.path, name);
  const write = (file: string, text: string) => writeFileSync(join(project, file), text);
  const types = ["--types", "node", "--typeRoots", join(ROOT, "node_modules/@types")];
  const compile = (...files: string[]) =>
    run(project, join(ROOT, "node_modules/.bin/tsc"), "--strict", "--module", "nodenext", ...types, ...files);

  beforeAll(async () => {
    mkdirSync(project);
    write("package.json", "{}");
    await install(project, await specOf());
  }, INSTALL_MS);

  it("brings no CDK and no development tool", () => {
    const installed = Object.keys(manifest.devDependencies).filter((each) =>
      existsSync(join(project, "node_modules", each)),
    );
    expect(installed.filter((each) => /cdk|constructs|esbuild|typescript|tsx|vitest|preact/.test(each))).toEqual([]);
  });

  it("is under 60 MB, and no version in it is left to the day of the install", async () => {
    const [kibibytes] = (await run(project, "du", "-sk", "node_modules")).split("\t");
    console.log(`Installed from ${name}: ${Math.round((kibibytes * 1024) / 1e6)} MB`);
    expect(kibibytes * 1024).toBeLessThan(60e6);

    const { packages } = JSON.parse(readFileSync(join(project, "package-lock.json"), "utf8"));
    const fetched = Object.entries(packages).filter(([path, { inBundle }]) => path && !inBundle);
    const bundled = packages["node_modules/runfeed"].bundleDependencies;
    const ranges = fetched.flatMap(([, each]) =>
      Object.entries({ ...each.dependencies, ...each.optionalDependencies }),
    );
    // A caret before 0.0.x admits only that version.
    const isExact = (range) => /^(\d+\.\d+|\^0\.0)\.\d+$/.test(range);
    expect(ranges.filter(([each, range]) => !isExact(range) && !bundled.includes(each))).toEqual([]);
    expect(Object.keys(packages).filter((path) => /@aws-sdk|@smithy/.test(path))).toEqual([]);
  });

  it("migrates an earlier release's folder, and prices a session, with the libraries that are not bundled", async () => {
    const options = { home: folderWith(), bin: join(project, "node_modules/.bin/runfeed") };
    const { files, rows } = RELEASED["0.2.0"];
    const serve = await startServe(options, ["--data", folderWith(files)]);
    onTestFinished(() => serve.stop());
    const api = apiAt(serve.url, serve.key);
    expect(await api.session("i").rows()).toMatchObject(rows);

    const sessions = folderWith();
    new History(sessions).addClaude();
    expect(await runCli(["import", sessions], options)).toMatchObject({ code: 0 });
    expect((await api.ok("GET", "/v1/runs?agent=claude")).runs[0].costUsd).toBeGreaterThan(0);
  });

  it("serves, takes a run from the typed client, and tells a subscriber", async () => {
    const options = { home: join(project, "home"), bin: join(project, "node_modules/.bin/runfeed") };
    const serve = await startServe(options);
    onTestFinished(() => serve.stop());
    const api = apiAt(serve.url, serve.key);
    const subscriber = await startSubscriber(api);

    write("producer.mts", PRODUCER);
    await compile("producer.mts");
    expect(await run(project, "node", "producer.mjs", serve.url, serve.key)).toBe("run_start,command,run_end\n");
    expect(await subscriber.received(1)).toMatchObject([{ type: "run.finished", data: { status: "succeeded" } }]);

    expect(await runCli(["sessions"], options)).toMatchObject({ code: 0, stdout: expect.stringContaining("agent") });
    // This loads every subcommand.
    expect(await runCli(["--help"], options)).toMatchObject({ code: 0, stderr: "" });
    for (const path of ["/", "/openapi.json"]) await api.ok("GET", path);
    expect(await serve.stop()).toMatchObject({ code: 0, stderr: "" });
  });

  it("synthesises a five-line CDK app, as an ES module and as CommonJS", { timeout: INSTALL_MS }, async () => {
    await install(
      project,
      ...Object.keys(manifest.peerDependencies).map((peer) => `${peer}@${manifest.devDependencies[peer]}`),
    );
    for (const file of ["app.mts", "app.cts"]) write(file, CDK_APP);
    await compile("app.mts", "app.cts");
    for (const file of ["app.mjs", "app.cjs"]) {
      const outdir = join(project, `${file}.out`);
      // The CDK's command starts an app just so.
      await run(project, "env", `CDK_OUTDIR=${outdir}`, "node", file);
      const { Resources } = JSON.parse(readFileSync(join(outdir, "runfeed.template.json"), "utf8"));
      const lambdas = Object.values(Resources).filter(({ Type }) => Type === "AWS::Lambda::Function");
      expect(lambdas).toHaveLength(readdirSync(join(ROOT, "functions")).length);
      for (const { Properties } of lambdas) {
        expect(readdirSync(join(outdir, `asset.${Properties.Code.S3Key.replace(".zip", "")}`))).toContain("index.mjs");
      }
    }
  });
});
