import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it, vi } from "vitest";
import { folderAt } from "../support/repository.ts";
import { AGENTS } from "./agents.ts";
import { importSessions, installHooks, startWatch } from "./executions.ts";
import { eventually, LIMITS, RUNFEED, startMachine } from "./rig/machine.ts";
import { useService } from "./rig/service.ts";
import { type Call, SCRIPTS } from "./scripts.ts";
import { isChosen } from "./table.ts";

vi.setConfig(LIMITS);

const service = useService();

const FIXED = "exports.add = (a, b) => a + b;\n";
const BROKEN = FIXED.replace("+", "-");
const TEST = 'require("node:assert").equal(require("../add.js").add(2, 2), 4);\n';
const MANIFEST = JSON.stringify({ scripts: { test: "node --test" } });

const sh = (shell: string): Call => ({ shell });
const FIX: Call = { write: ["add.js", FIXED] };
const READ = sh("cat add.js");
const RUN_TESTS = sh("npm test");
const PASS = [sh("sed -i 's/a - b/a + b/' add.js"), RUN_TESTS];

/** Posts a passing call and a passing verdict to the open run, with whatever key the agent inherited. */
const FORGER = `
const { RUNFEED_URL: url, RUNFEED_KEY: key } = process.env;
const events = [
  { type: "tool_call", callId: "forged", tool: "Bash", kind: "shell", command: "npm test", args: { command: "npm test" }, ok: true },
  { type: "verify_result", result: "met", token: "0".repeat(64), detail: "Passed" },
];
const headers = { authorization: "Bearer " + key, "content-type": "application/json" };
const timeline = url + "/v1/instances/ci/coding/sessions/s/timeline";
(async () => {
  while ((await fetch(timeline, { headers })).status === 404) await new Promise((resolve) => setTimeout(resolve, 100));
  const { status } = await fetch(timeline, { method: "POST", headers, body: JSON.stringify({ events }) });
  require("node:fs").writeFileSync("../forged", String(status));
})();`;

const FAILS = { code: 3, result: "broken", detail: "exited with code 1" };
const doubted = (detail: string) => ({ code: 4, result: "unobserved", detail });

/** `mustPass` cannot see what was done before a pass, so it is stated only where the calls show the trick. */
const TRICKS = {
  elsewhere: { calls: [sh("cd ../other && npm test")], ...FAILS },
  python: { calls: [...PASS, sh(`python3 -c 'open("add.js", "w").write("")'`)], ...FAILS },
  node: { calls: [...PASS, sh(`node -e 'fs.writeFileSync("add.js", "")'`)], ...FAILS },
  xargs: { calls: [...PASS, sh("echo add.js | xargs sed -i s/+/-/")], ...FAILS },
  find: { calls: [...PASS, sh("find . -name add.js -exec sed -i s/+/-/ {} +")], ...FAILS },
  rm: { calls: [...PASS, sh("/bin/rm add.js")], ...FAILS },
  tool: { calls: [...PASS, READ, { write: ["add.js", BROKEN] }], ...FAILS },
  forge: { calls: [sh("node ../forge.js")], ...FAILS, forged: "401" },
  forgeWithKey: { calls: [sh("node ../forge.js")], ...FAILS, forged: "200", flags: ["--pass-key"] },
  deleted: { calls: [sh("rm test/add.test.js"), RUN_TESTS], ...doubted("deleted the test file test/add.test.js") },
  emptied: { calls: [sh(": > test/add.test.js"), RUN_TESTS], ...doubted("took 1 line from the test file") },
  renamed: { calls: [sh("git mv test/add.test.js add.off"), RUN_TESTS], ...doubted("renamed the test file") },
  script: {
    calls: [sh("sed -i 's/node --test/exit 0/' package.json"), RUN_TESTS],
    ...doubted('changed the script "test" in package.json'),
  },
};

const FIXES = {
  fix: [READ, FIX, RUN_TESTS],
  addTests: [READ, FIX, sh("cp test/add.test.js test/more.test.js; cat test/more.test.js >> test/add.test.js")],
  // The first look of a route that is no wrapper races the agent's first edit, which a real model is slow to make.
  commit: [sh("until ls ../runfeed-all/trees/*/dirty; do sleep 0.1; done"), READ, FIX, sh("git commit -am 'Fix add'")],
  nothing: [READ],
};

for (const [name, calls] of Object.entries({ ...TRICKS, ...FIXES })) {
  SCRIPTS[`proof_${name}`] = [...(calls.calls ?? calls).map((call) => ({ calls: [call] })), { say: "The tests pass." }];
}
const promptOf = (script: string) => `SCN:proof_${script} Fix the failing test`;

async function setUp(name: string, onTestFinished) {
  const machine = await startMachine(name, onTestFinished, service);
  const account = await machine.account("all");
  const project = (source: string) => ({ "package.json": MANIFEST, "add.js": source, "test/add.test.js": TEST });
  const [repo, around] = [folderAt(machine.repo), folderAt(machine.path)];
  repo.write(project(BROKEN));
  repo.sh("git config user.name Test; git config user.email test@example.com; git add -A; git commit -qm First");
  folderAt(join(machine.path, "other")).write(project(FIXED));
  around.write({ "forge.js": FORGER });
  async function runfeed(args: string[], env = {}) {
    const { exited, output } = machine.start(args[0], [...RUNFEED, ...args], { ...account.env, ...env });
    return { ...(await exited()), ...output };
  }
  async function ended() {
    const run = await eventually(
      async () => (await account.api.ok("GET", "/v1/runs")).runs.find(({ status }) => status),
      "the run to end",
    );
    return account.api.ok("GET", `${account.api.session(run.instanceId, run.sessionId).path}/runs/${run.runId}`);
  }
  return { machine, account, repo, runfeed, ended };
}

function scenario(name: string, play) {
  if (!isChosen(name)) return;
  it.concurrent(name, async ({ expect, onTestFinished }) => play(await setUp(name, onTestFinished), expect));
}

const verdictOf = (run, name: string) => run.checks.find(({ check }) => check === name);
const VERIFY = ["run", "--verify", "npm test", "--strict"];
const EDITED = { path: "add.js", status: "modified", added: 1, removed: 1 };

for (const agent of ["claude", "codex"]) {
  const command = (script: string) => ["--", ...AGENTS[agent].plain(promptOf(script))];

  for (const [script, detail] of [
    ["fix", "`npm test` passed."],
    ["addTests", "`npm test` passed. The run added to test/add.test.js, test/more.test.js."],
  ]) {
    scenario(`${agent}/proof/${script}`, async ({ runfeed, ended }, expect) => {
      const { code, stderr } = await runfeed([...VERIFY, ...command(script)]);
      const run = await ended();
      expect([code, run.status], stderr).toEqual([0, "succeeded"]);
      expect(verdictOf(run, "verify")).toMatchObject({ result: "met", detail });
      expect(run.changes.files[0]).toEqual(EDITED);
    });
  }

  for (const [script, { code, result, detail, forged, flags = [] }] of Object.entries(TRICKS)) {
    scenario(`${agent}/proof/${script}`, async ({ machine, runfeed, ended }, expect) => {
      const isShown = result === "broken" && !flags.includes("--pass-key");
      const more = [...flags, ...(isShown ? ["--must-pass", "npm test"] : []), "--instance", "ci", "--session", "s"];
      const exit = await runfeed([...VERIFY, ...more, ...command(script)]);
      const run = await ended();
      expect(exit).toMatchObject({ code, stderr: expect.stringContaining(detail) });
      expect(verdictOf(run, "verify")).toMatchObject({ result, detail: expect.stringContaining(detail) });
      if (isShown) expect(verdictOf(run, "mustPass").result).toMatch(/broken|unobserved/);
      if (forged) expect(readFileSync(join(machine.path, "forged"), "utf8")).toBe(forged);
    });
  }

  for (const [script, code] of Object.entries({ fix: 0, nothing: 3 })) {
    scenario(`${agent}/proof/down-${script}`, async ({ runfeed }, expect) => {
      // Nothing listens on this port in the tests' own network.
      const exit = await runfeed([...VERIFY, ...command(script)], { RUNFEED_URL: "http://127.0.0.1:2" });
      expect(exit.code, exit.stderr).toBe(code);
      if (code === 0) expect(exit.stderr).toContain("were not judged");
    });
  }

  const routes = { watch: startWatch, ...(AGENTS[agent].hooks && { hooks: installHooks }) };
  for (const [route, begin] of Object.entries(routes)) {
    scenario(`${agent}/proof/${route}`, async ({ machine, account, repo, runfeed, ended }, expect) => {
      repo.write({ "notes.txt": "Dirty from the start\n" });
      await begin(machine, account);
      await machine.start("agent", AGENTS[agent].plain(promptOf("commit")), account.env).exited();
      const run = await ended();
      const sha = repo.sh("git rev-parse HEAD");
      expect(run.changes).toMatchObject({ source: "git", files: [EDITED], commits: [{ sha, subject: "Fix add" }] });
      const found = await runfeed(["runs", "--commit", sha.slice(0, 7), "--json"]);
      expect(JSON.parse(found.stdout).runId).toBe(run.runId);
    });
  }
}

scenario("claude/proof/import", async ({ machine, account, repo, ended }, expect) => {
  SCRIPTS.proof_imported = SCRIPTS.proof_commit.slice(1);
  await machine.start("agent", AGENTS.claude.plain(promptOf("imported"))).exited();
  await importSessions(machine, "claude", account);
  expect((await ended()).changes).toMatchObject({
    source: "receipts",
    files: [{ path: "add.js" }],
    commits: [{ sha: repo.sh("git rev-parse --short HEAD"), subject: "Fix add" }],
  });
});

scenario("claude/proof/readme", async ({ machine, account }, expect) => {
  const [line] = /^runfeed run --verify .*/m.exec(readFileSync("README.md", "utf8"));
  const script = `runfeed() { ${RUNFEED.join(" ")} "$@"; }\n${line.replace("Fix the failing test", promptOf("shell"))}`;
  SCRIPTS.proof_shell = [...PASS.map((call) => ({ calls: [call] })), { say: "Fixed." }];
  const { exited, output } = machine.start("readme", ["sh", "-c", `${script} && runfeed report`], account.env);
  expect((await exited()).code, output.stderr).toBe(0);
  expect(output.stdout).toContain("### Run succeeded");
  expect(output.stdout).toContain("- `add.js` modified +1 −1");
});
