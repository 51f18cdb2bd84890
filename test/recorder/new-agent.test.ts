import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, it, onTestFinished } from "vitest";
import { jsonLines, useUsers } from "../support/agents.ts";
import { BIN } from "../support/cli.ts";
import { pretendMachine, soon } from "../support/pretend-agents.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** The command, with the made-up agent added to the registry's list and nothing else changed. */
async function buildWithAcme() {
  const outdir = join(dirname(BIN), "..", "node_modules", ".cache", `acme-${process.pid}`);
  onTestFinished(() => rmSync(outdir, { recursive: true, force: true }));
  const addLine = ({ path }) => ({
    contents: `import { acme } from ${JSON.stringify(here("acme-agent.ts"))};\n${readFileSync(path, "utf8").replace("Agent[] = [", "$&acme, ")}`,
    loader: "ts",
  });
  await build({
    ...{ entryPoints: { runfeed: here("../../cli/main.ts") }, outdir, outExtension: { ".js": ".mjs" } },
    ...{ bundle: true, splitting: true, format: "esm", platform: "node", packages: "external" },
    plugins: [{ name: "acme", setup: (esbuild) => esbuild.onLoad({ filter: /agents.registry\.ts$/ }, addLine) }],
  });
  return join(outdir, "runfeed.mjs");
}

it.skipIf(process.platform === "win32")(
  "a new agent's descriptor gives it hooks, approval from afar, doctor and import",
  async () => {
    const bin = await buildWithAcme();
    const m = pretendMachine(stack, newUser(), onTestFinished);
    const runfeed = (...args) => m.run(args, { bin, env: m.env });
    mkdirSync(join(m.home, ".acme"));
    expect((await runfeed("hooks", "--agent", "acme", "--write", "--allow-control")).stdout).toContain("Acme sessions");
    const { hooks } = JSON.parse(readFileSync(join(m.home, ".acme/settings.json"), "utf8"));

    const time = soon();
    const file = join(m.home, ".acme/s1.jsonl");
    const hook = (on, fields = {}) =>
      `echo '${JSON.stringify({ on, chat: "s1", file, ...fields })}' | ${hooks[on][0].hooks[0].command}`;
    const writes = (...records) =>
      `printf %s '${jsonLines(records.map((record) => ({ ...record, time })))}' >> ${file}`;
    const program = m.program(
      "acme",
      hook("Begin", { text: "Deploy" }),
      writes(
        { type: "acme_session", id: "s1" },
        { type: "prompt", id: "t1", text: "Deploy" },
        { type: "call", id: "c1", args: "make deploy" },
      ),
      `${hook("Ask", { command: "make deploy" })} > "$HOME/reply"`,
      writes({ type: "result", id: "c1", exit: 0 }, { type: "answer", id: "a1", text: "Deployed" }),
    );
    const agent = spawn(program, { env: m.env, stdio: "ignore" });
    onTestFinished(() => void agent.kill("SIGKILL"));

    const { seq, detail } = await m.row("waiting");
    const result = await m.control("allow", { waitSeq: seq });
    expect([detail, await m.line("reply"), await result()]).toEqual([
      "Acme wants to run make deploy",
      '{"ok":true}',
      "taken",
    ]);
    expect(await m.row("run_end")).toMatchObject({ runId: "t1", status: "succeeded" });
    expect(await m.row("run_start")).toMatchObject({ labels: { agent: "acme", agentSession: "s1" } });
    expect((await runfeed("import", file)).stdout).toContain("stored 0 events");
    const { agents } = JSON.parse((await m.run(["doctor", "--json"], { bin, env: { ...m.env, PATH: "" } })).stdout);
    expect(agents[0]).toMatchObject({
      name: "acme",
      sessions: 1,
      hooks: [{ path: join(m.home, ".acme/settings.json") }],
    });
  },
);
