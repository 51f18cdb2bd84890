import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, it, vi } from "vitest";
import { apiAt } from "../support/api.ts";
import { newMachine, standInManagers } from "../support/setup-machine.ts";
import { AGENTS } from "./agents.ts";
import { tokensOf } from "./expected.ts";
import { eventually, LIMITS, startMachine } from "./rig/machine.ts";
import { killAll, processesAt } from "./rig/processes.ts";

vi.setConfig(LIMITS);

/** The folder with the command, as npm installed it from the tarball. `.ci/setup` sets it. */
const INSTALLED = process.env.LIVE_INSTALLED;
const SETTINGS = [
  ".claude/settings.json",
  ".gemini/settings.json",
  ".config/opencode/opencode.json",
  ".codex/config.toml",
];

describe.runIf(INSTALLED)("runfeed setup", () => {
  it("records a real agent after its shell has closed and across a kill, and is undone", async ({
    expect,
    onTestFinished,
  }) => {
    // Setup runs the service, so the rig must not.
    const machine = await startMachine("setup", onTestFinished, {});
    const { home, model } = machine;
    const [tools, own] = [join(machine.path, "tools"), join(machine.path, "runfeed")];
    standInManagers(tools, "systemd");
    const env = { PATH: `${tools}:${INSTALLED}:${machine.env.PATH}`, RUNFEED_HOME: own };
    const shell = async (label: string, line: string) => {
      const { exited, output } = machine.start(label, ["bash", "-c", line], env);
      await exited();
      return output;
    };
    const settings = () =>
      SETTINGS.map((name) => existsSync(join(home, name)) && readFileSync(join(home, name), "latin1"));
    const plugins = join(home, ".config/opencode/plugins");
    const before = settings();

    expect(await shell("setup", "runfeed setup --yes; kill -HUP 0")).toMatchObject({
      stdout: expect.stringContaining("runfeed is recording"),
      stderr: "",
    });
    expect([settings()[1], existsSync(plugins)]).toEqual([expect.stringContaining("hooks gemini"), true]);
    const { url, key } = JSON.parse(readFileSync(join(own, "local.json"), "utf8"));
    const api = apiAt(url, key);
    const runs = async () => (await api.ok("GET", "/v1/runs")).runs;

    const agent = machine.start("claude", AGENTS.claude.plain("SCN:long Do the long job"), env);
    await machine.longCommand();
    await eventually(async () => (await runs()).length, "the run to be listed");
    const commands = (words: RegExp) => processesAt(home).filter(({ command }) => words.test(command));
    expect(commands(/background watch/)).toHaveLength(1);
    killAll(commands(/background watch/));
    killAll(commands(/^sleep 900/));
    await agent.exited();
    expect(await runs()).toMatchObject([{ status: null }]);

    await shell("restart", "systemctl --user restart runfeed-watch.service");
    const tokens = tokensOf(model.served.filter(({ script }) => script === "long"));
    await expect
      .poll(runs, { timeout: 60_000, interval: 500 })
      .toMatchObject([{ status: "succeeded", tokens, toolCalls: { total: 2, failed: 1 } }]);
    await eventually(
      async () => (await api.readAll("/v1/events", "&types=run.finished")).length === 1,
      "one notification",
    );

    expect(await shell("uninstall", "runfeed uninstall --yes")).toMatchObject({ stderr: "" });
    expect([commands(/runfeed(\.js)? /), settings(), existsSync(plugins)]).toEqual([[], before, false]);
    expect(existsSync(join(home, ".config/systemd"))).toBe(false);
  });

  it("writes units that pass systemd-analyze verify", async ({ expect, onTestFinished }) => {
    const m = newMachine(onTestFinished, "systemd");
    expect((await m.run(["setup", "--yes", "--port", "0"])).code).toBe(0);
    const units = ["serve", "watch"].map((name) => join(m.home, `.config/systemd/user/runfeed-${name}.service`));
    const env = { ...m.env, PATH: "/usr/bin:/bin", XDG_RUNTIME_DIR: m.path };
    const verify = () => spawnSync("systemd-analyze", ["--user", "verify", ...units], { env, encoding: "utf8" });
    // It exits 0 after ignoring a line that it cannot read, so its output counts too.
    expect(verify()).toMatchObject({ status: 0, stdout: "", stderr: "" });
    writeFileSync(
      units[0],
      readFileSync(units[0], "utf8").replaceAll("%%", "%").replace("Restart=always", "Restart=often"),
    );
    expect(verify().stderr).toContain("often");
  });

  it("writes plists that parse, with each value as it was given", async ({ expect, onTestFinished }) => {
    const m = newMachine(onTestFinished, "launchd");
    expect((await m.run(["setup", "--yes", "--port", "0"])).code).toBe(0);
    const parse = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
    for (const name of ["serve", "watch"]) {
      const input = readFileSync(join(m.home, `Library/LaunchAgents/runfeed.${name}.plist`));
      expect(JSON.parse(spawnSync("/usr/bin/python3", ["-c", parse], { input }).stdout)).toEqual({
        ...{ Label: `runfeed.${name}`, RunAtLoad: true, KeepAlive: true, EnvironmentVariables: m.env },
        ProgramArguments: expect.arrayContaining([process.execPath, "background", name]),
      });
    }
  });
});
