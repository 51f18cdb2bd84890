import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { reportLines } from "../../cli/record/doctor-report.ts";
import { agentNamed } from "../../lib/agents/registry.ts";
import { diskSpool } from "../../lib/client/spool.ts";
import { announceWatching } from "../../recorder/routes/watch/running.ts";
import { adviceFor, type Facts } from "../../recorder/setup/doctor/advice.ts";
import { examineAgent } from "../../recorder/setup/doctor/agents.ts";
import { examineService } from "../../recorder/setup/doctor/service.ts";
import { addShares } from "../../recorder/sharing/rules.ts";
import { runCli } from "../support/cli.ts";
import { tempFolder } from "../support/folders.ts";
import { startReceiver } from "../support/receiver.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

const stack = useStack();

/** An empty home, which is also the whole PATH and the current folder, with no variable that points elsewhere. */
function useHome(env: Record<string, string> = {}) {
  const { path: home, remove } = tempFolder();
  const all = { HOME: home, PATH: join(home, "bin"), RUNFEED_HOME: home, ...env };
  for (const name of Object.keys(process.env)) if (!/^(AWS|VITEST|TMP)/.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(all)) vi.stubEnv(name, value);
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(home);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    cwd.mockRestore();
    remove();
  });
  function file(name: string, content: string | object = "") {
    const path = join(home, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
    return path;
  }
  return {
    ...{ home, file },
    program: (name: string, line: string) => chmodSync(file(`bin/${name}`, `#!/bin/sh\n${line}\n`), 0o755),
    hook: (command: string) =>
      file(".claude/settings.json", { hooks: { Stop: [{ hooks: [{ command: `${command} hooks claude-code` }] }] } }),
    doctor: (...flags: string[]) => runCli(["doctor", ...flags], { home, cwd: home, env: all }),
  };
}

describe("runfeed doctor", () => {
  it("shows each agent that is here, what records it, and its newest stored run", async () => {
    const api = await newTenant(stack);
    const user = useHome({ RUNFEED_URL: stack.url, RUNFEED_KEY: api.key });
    user.program("claude", "echo '2.1.358 (Claude Code)'");
    user.program("gemini", "exit 1");
    user.hook(process.execPath);
    user.file(".pi/agent/sessions/repo/2026_a.jsonl", "{}\n");
    announceWatching();
    addShares([{}]);
    await api.session().append({ type: "run_start", labels: { agent: "claude" } });
    await until(async () => (await api.ok("GET", "/v1/runs")).runs.length, "the run");

    const { code, stdout } = await user.doctor();
    expect(stdout).toContain(
      `Service    ${stack.url} answers, and takes this machine's events (key: admin)\nSpool      empty\n`,
    );
    expect(stdout).toContain(
      `Watch      running (pid ${process.pid})\nSetup      not run\nShared     everything (0 of 0 sessions)\nLast sent  never\nNot found  Codex, OpenCode, Copilot CLI, Qwen Code\n`,
    );
    expect(stdout).toMatch(/^Claude Code +2\.1\.358 +none +watch, hooks +hooks +(just now|\S+ ago)$/m);
    expect(stdout).toMatch(/^Pi +not on PATH +1, last .* watch +asks none +none$/m);
    expect(stdout).toMatch(/^Gemini CLI +unknown +none/m);
    expect(stdout).not.toContain(api.key);
    expect([code, stdout.trim().split("\n").at(-1)]).toEqual([
      0,
      "Next: To be told of prompts from Gemini CLI, run `runfeed setup`.",
    ]);
  });

  it("exits 1 with no service, and still says what is spooled and what to do", async () => {
    const user = useHome();
    user.program("codex", "echo codex-cli 0.177.3");
    const events = [{ type: "run_start" }, { type: "heartbeat" }] as const;
    diskSpool(join(user.home, "spool"), undefined).put({ instanceId: "i", sessionId: "s", events: [...events] });

    const { code, stdout } = await user.doctor("--json");
    expect(code).toBe(1);
    expect(JSON.parse(stdout).advice).toEqual([
      { isFault: true, text: expect.stringContaining("Start one with `runfeed serve`") },
      { isFault: false, text: "Send the 2 events in the spool once the service answers: `runfeed flush`." },
      { isFault: false, text: "To record Codex, run `runfeed setup`." },
    ]);
  });
});

describe("the service", () => {
  const examine = (RUNFEED_URL: string, RUNFEED_KEY: string, instance?: string) => {
    useHome({ RUNFEED_URL, RUNFEED_KEY });
    return examineService(["pi"], [instance]);
  };

  it("is at fault if it does not know the key", async () => {
    expect((await examine(stack.url, "wrong")).fault).toContain("does not know the key");
  });

  it("is fine with a key that only records, though its runs cannot be listed", async () => {
    const { key } = await stack.api.withKey({ scopes: ["ingest"] });
    const { fault, newestRuns } = await examine(stack.url, key);
    expect([fault, newestRuns]).toEqual([undefined, undefined]);
  });

  it("is at fault if the key may only read", async () => {
    const { key } = await stack.api.withKey({ scopes: ["read"] });
    expect((await examine(stack.url, key)).fault).toContain("ingest scope");
  });

  it("is at fault if a hook records as an instance that the key is not pinned to, and the proof stores nothing", async () => {
    const api = await newTenant(stack);
    const { key } = await api.withKey({ scopes: ["ingest", "read"], instanceId: "laptop" });
    const user = useHome({ RUNFEED_URL: stack.url, RUNFEED_KEY: key });
    expect((await user.doctor()).code).toBe(0);
    const hooks = { Stop: [{ hooks: [{ command: "runfeed hooks claude-code --instance desk" }] }] };
    user.file(".claude/settings.json", { hooks });
    expect(await user.doctor()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Fix: .*instance desk.*403.*laptop/),
    });
    await stack.settle();
    for (const list of ["runs", "sessions", "instances"])
      expect((await api.ok("GET", `/v1/${list}`))[list]).toEqual([]);
  });

  it("is told from another server at that address", async () => {
    const other = await startReceiver();
    onTestFinished(() => other.close());
    expect((await examine(other.url, "key")).fault).toContain("did not answer as runfeed does");
  });
});

describe("an agent", () => {
  const URL = "https://feed.example.test";
  const examine = (name: string) => examineAgent(agentNamed(name), URL);

  it.each([
    [`'/no such/node' ${process.execPath}`, "/no such/node"],
    ["npx runfeed", undefined],
    ["$HOME/bin/runfeed", undefined],
  ])("whose hook is %s lacks %s", async (command, missing) => {
    const path = useHome().hook(command);
    expect((await examine("claude")).hooks).toEqual([{ path, missing }]);
  });

  it("names a store of sessions that cannot be read", async () => {
    const path = useHome().file(".codex/sessions", "a file, where a folder should be");
    expect((await examine("codex")).unreadable).toEqual([{ path, reason: expect.stringContaining("ENOTDIR") }]);
  });

  it.each([
    ["claude", true, { CLAUDE_CODE_ENABLE_TELEMETRY: "1", OTEL_EXPORTER_OTLP_ENDPOINT: URL }],
    ["claude", false, { OTEL_EXPORTER_OTLP_ENDPOINT: URL }],
    ["claude", false, { CLAUDE_CODE_ENABLE_TELEMETRY: "1", OTEL_EXPORTER_OTLP_ENDPOINT: `${URL}.other` }],
    ["gemini", true, { GEMINI_TELEMETRY_ENABLED: "true", GEMINI_TELEMETRY_OTLP_ENDPOINT: `${URL}/` }],
    ["pi", false, { OTEL_EXPORTER_OTLP_ENDPOINT: URL }],
  ])("%s exports here: %s, by %j", async (name, exports, env) => {
    useHome(env);
    expect((await examine(name)).exports).toBe(exports);
  });

  it.each([
    ["codex", true, ".codex/config.toml", `[otel.exporter.otlp-http]\r\nendpoint = '${URL}/v1/logs'\r\n`],
    ["codex", false, ".codex/config.toml", `[otel]\n# exporter = { otlp-http = { endpoint = "${URL}/v1/logs" } }`],
    ["claude", true, ".claude/settings.json", `\ufeff{"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": "${URL}"}}`],
    ["claude", false, ".claude/settings.json", `{"url": "${URL}/v1/instances/claude/hooks/claude-code"}`],
  ])("%s exports here: %s, by its %s", async (name, exports, path, content) => {
    useHome().file(path, content);
    expect((await examine(name)).exports).toBe(exports);
  });
});

describe("the advice", () => {
  const agent = { name: "a", title: "A", version: "1.0.0", sessions: 0, unreadable: [], hooks: [], exports: false };
  const spool = { folder: "/spool", groups: [], refusedFiles: 0, isSending: false };
  const healthy: Facts = { service: { url: "u" }, spool, watchPid: 1, agents: [agent] };
  const spooled = (why, more = {}, error?) => ({
    spool: { ...spool, groups: [{ why, error, events: 3, batches: 1, bytes: 1, sessions: 1, oldestAt: 0 }], ...more },
  });

  it.each([
    ["prompts from A, run `runfeed setup`", false, { agents: [{ ...agent, promptsNeed: "plugin" }] }],
    ["turned away 3 events: Pinned.", true, spooled("rejected", {}, { detail: "Pinned." })],
    ["another key", false, spooled("other_key")],
    ["/spool/refused", false, { spool: { ...spool, refusedFiles: 2 } }],
    ["spool cannot be used", true, { spool: { ...spool, fault: "EACCES" } }],
    ["start /node, which is gone", true, { agents: [{ ...agent, hooks: [{ path: "p", missing: "/node" }] }] }],
    ["cannot be read: EACCES", true, { agents: [{ ...agent, unreadable: [{ path: "p", reason: "EACCES" }] }] }],
    [
      "not as expected",
      false,
      { agents: [{ ...agent, promptsNeed: "watch", serverProblem: "It is not as expected." }] },
    ],
    ["No agent was found", false, { agents: [{ ...agent, version: undefined }] }],
  ])("says %s", (words, isFault, change) => {
    expect(adviceFor({ ...healthy, ...change })).toEqual([{ isFault, text: expect.stringContaining(words) }]);
  });

  it("leaves a spool alone that is being sent", () => {
    const facts = { ...healthy, ...spooled("waiting", { isSending: true }) };
    const lines = reportLines(facts, adviceFor(facts), 65_000);
    expect([lines[1], lines.at(-1)]).toEqual([
      "Spool      3 events, the oldest for 1m 05s, being sent",
      "Nothing to do.",
    ]);
  });

  it("shows a service's words as text", () => {
    const facts = { ...healthy, service: { url: "u", fault: "\u001b]0;title\u0007Down\nNext: run this" } };
    expect(reportLines(facts, adviceFor(facts), 0).at(-1)).toBe("Fix: Down Next: run this");
  });
});
