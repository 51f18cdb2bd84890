import { execSync } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { describe, expect, it } from "vitest";
import { knowsHook } from "../../lib/agents/claude/hooks-known.ts";
import { withHooks } from "../../recorder/setup/hook-settings.ts";
import { withoutShortcut } from "../../recorder/setup/shortcut.ts";
import { useUsers } from "../support/agents.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const users = useUsers(stack);
/** With no PATH, no Claude Code of this machine is asked for its version. */
function newUser() {
  const user = users({ PATH: "" });
  return { ...user, run: (args, more?) => user.run(args, { ...more, env: { HOME: user.home, ...more?.env } }) };
}

describe.concurrent("runfeed hooks", () => {
  it("prints a hook that holds no key, and that sends by itself when a shell runs it", async () => {
    const { run, session, home } = newUser();
    const { stdout } = await run(["hooks", "--instance", session.instanceId, "--label", "team=it's $HOME"]);
    expect(stdout).not.toContain(stack.rootKey);
    const env = { ...process.env, RUNFEED_HOME: home, RUNFEED_URL: stack.url, RUNFEED_KEY: stack.rootKey };
    const input = JSON.stringify({ session_id: "s1", cwd: home, hook_event_name: "UserPromptSubmit", prompt: "Go" });
    execSync(JSON.parse(stdout).hooks.UserPromptSubmit[0].hooks[0].command, { env, input });
    const start = await until(async () => (await session.rows("run_start").catch(() => []))[0]);
    expect(start).toMatchObject({ objective: "Go", labels: { team: "it's $HOME" } });
  });

  it("merges into a settings file once, leaving the rest and its layout", async () => {
    const { run, file } = newUser();
    const theirs = {
      model: "opus",
      hooks: { Stop: [{ matcher: "", hooks: [{ type: "command", command: "say done" }] }] },
    };
    const path = file(JSON.stringify(theirs, null, "\t"));
    await run(["hooks", "--write", path, "--http"]);
    await run(["hooks", "--write", path]);
    const saved = readFileSync(path, "utf8");
    expect(saved).toMatch(/^\{\n\t"model": "opus"/);
    expect(JSON.parse(saved).hooks.Stop).toMatchObject([theirs.hooks.Stop[0], { hooks: [{ type: "command" }] }]);
  });

  it("writes the checks into each hook, and with control lets a prompt's hook wait", async () => {
    const { run } = newUser();
    const { hooks } = JSON.parse((await run(["hooks", "--forbid", "rm -rf '/'", "--allow-control"])).stdout);
    const { PermissionRequest, PreToolUse } = Object.fromEntries(
      Object.entries(hooks).map(([name, [group]]) => [name, group.hooks[0]]),
    );
    const words = execSync(`printf '%s\\n' ${withoutShortcut(PreToolUse.command)}`, { encoding: "utf8" })
      .trim()
      .split("\n");
    expect(words.slice(-2)).toEqual(["--forbid=rm -rf '/'", "--allow-control"]);
    expect([PreToolUse.timeout, PermissionRequest.timeout]).toEqual([10, 604_800]);
  });

  it("asks for a file when it is given a folder", async () => {
    const { run, home } = newUser();
    expect((await run(["hooks", "--write", home])).stderr).toContain(
      `Name a file, such as ${join(home, "settings.json")}`,
    );
  });

  it("leaves a file that it cannot read as it is", async () => {
    const { run, file } = newUser();
    const path = file('{ "model": "opus", }');
    expect(await run(["hooks", "--write", path])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("left as it is"),
    });
    expect(readFileSync(path, "utf8")).toBe('{ "model": "opus", }');
  });

  it.skipIf(process.platform === "win32")(
    "leaves out the hooks that would make an old Claude Code ignore its settings",
    async () => {
      const { run, file, home } = newUser();
      chmodSync(file("#!/bin/sh\necho '2.1.99 (Claude Code)'", "claude"), 0o755);
      const { stdout, stderr } = await run(["hooks"], { env: { PATH: home } });
      expect(Object.keys(JSON.parse(stdout).hooks)).not.toContain("Interrupt");
      expect(stderr).toContain("2.1.99");
    },
  );

  it("never fails the agent, whatever it is given", async () => {
    const { run } = newUser();
    expect(await run(["hooks", "claude-code"], { input: "not json" })).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringContaining("session_id"),
    });
  });
});

describe("editing settings", () => {
  const hook = { type: "command", command: "runfeed hooks claude-code" };
  const entry = JSON.stringify({ hooks: [hook] });
  const isWithin = (small, large) =>
    [...large].reduce((at, char) => at + Number(char === small[at]), 0) === small.length;

  it.each([
    '// mine\n{\n  "model":"opus", /* fast */ "env": {"A": [1,2]} // last\n}\n',
    '{\r\n\t"hooks": {\r\n\t\t// none yet\r\n\t}\r\n}',
    '{"hooks":{"Stop":[{"hooks":[{"command":"say done"}]} /* theirs */]}}',
    '{ "big": 12345678901234567890, "text": "\\u00e9", "hooks": { "Stop": [] } }',
    '{ "hooks": { "Stop": [] }, "hooks": {} }',
  ])("only adds to %j, and a second time changes nothing", (source) => {
    const edited = withHooks(source, { Stop: hook, SessionEnd: hook });
    const errors = [];
    const { hooks } = parse(edited, errors);
    expect([errors, hooks.Stop.at(-1), hooks.SessionEnd]).toEqual([[], { hooks: [hook] }, [{ hooks: [hook] }]]);
    expect(isWithin(source.replace(/ +(?=[}\]])/g, ""), edited)).toBe(true);
    expect(/(?<!\r)\n/.test(edited)).toBe(!source.includes("\r\n"));
    expect(withHooks(edited, { Stop: hook, SessionEnd: hook })).toBe(edited);
  });

  it("takes out the hooks that an earlier version wrote, and keeps the comments and hooks beside them", () => {
    const source = `{ "hooks": {
      // one
      "PreToolUse": [${entry}], // two
      "PostToolUse": [{ "hooks": [{ "command": "lint" }, /* three */ ${JSON.stringify(hook)}] }],
      "Stop": [${entry}, ${entry}], // four
      "Interrupt": [${entry}] } }`;
    const edited = withHooks(source, { Stop: hook });
    const errors = [];
    expect([parse(edited, errors), errors]).toEqual([
      { hooks: { PostToolUse: [{ hooks: [{ command: "lint" }] }], Stop: [{ hooks: [hook] }] } },
      [],
    ]);
    expect(edited).toMatch(/one.*two.*three.*four/s);
  });

  it.each([
    ["2.1.336", false],
    [undefined, false],
    ["2.1.337", true],
    ["2.10.0", true],
  ])("takes version %s to know the Interrupt hook: %s", (version, knows) => {
    expect(knowsHook(version, "Interrupt")).toBe(knows);
  });
});
