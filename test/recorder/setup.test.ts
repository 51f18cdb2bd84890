import { spawn } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { HOOKED_AGENTS } from "../../lib/agents/registry.ts";
import { lockFile, takeLock } from "../../lib/client/sender-lock.ts";
import { Mailbox } from "../../recorder/routes/hooks/mailbox.ts";
import { spoolFolder } from "../../recorder/session/spool.ts";
import { appendToLog, MAX_LOG_BYTES } from "../../recorder/setup/job-process.ts";
import { planSetup } from "../../recorder/setup/setup.ts";
import { identify } from "../../recorder/system/processes.ts";
import { newMachine, sharedMachine, snapshotOf } from "../support/setup-machine.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const OK = { code: 0, stderr: "" };

describe.skipIf(process.platform === "win32").concurrent("runfeed setup", () => {
  it.for([
    ["no terminal and no --yes", [], {}, "Pass --yes"],
    ["a key that the service does not know", ["--yes"], { RUNFEED_KEY: "wrong" }, "does not know the key"],
    ["an instance that the key is not pinned to", ["--yes"], { RUNFEED_INSTANCE: "desk" }, "pinned to instance laptop"],
    ["a phone with no topic", ["--yes", "--phone", "mine"], {}, "--phone: expected a URL"],
    ["a phone and no admin key", ["--yes", "--phone", "https://ntfy.invalid/mine"], {}, "needs an admin key"],
    ["settings that cannot be parsed", ["--yes", "--allow-control"], {}, "settings.json was left as it is"],
    ["--dry-run", ["--yes", "--dry-run"], {}, ""],
  ])("changes nothing with %s", async ([, args, env, error], test) => {
    const m = await sharedMachine(stack, test.onTestFinished, "none", {
      scopes: ["ingest", "read"],
      instanceId: "laptop",
    });
    m.program("claude", "echo 2.1.358");
    m.file(".claude/settings.json", '{"model": ');
    const before = snapshotOf(m.home);
    expect(await m.run(["setup", ...args], env)).toMatchObject({
      code: error ? 1 : 0,
      stderr: expect.stringContaining(error),
    });
    expect([snapshotOf(m.home), existsSync(m.own)]).toEqual([before, false]);
  });
});

describe.skipIf(process.platform === "win32").concurrent("runfeed hooks --remove", () => {
  const OTHER_TOOL = '{"hooks":{"Stop":[{"hooks":[{"command":"other hooks claude-code stop"}]}]}}';

  it("restores each file byte for byte, and deletes what was made for it", async (test) => {
    const m = newMachine(test.onTestFinished);
    const sources = ["", "\uFEFF{ }", '{\r\n\t"hooks": { "Stop": [] } // none\r\n}', OTHER_TOOL];
    const paths = sources.map((source, index) => m.file(`${index}.json`, source));
    chmodSync(paths[1], 0o600);
    mkdirSync(join(m.home, "dotfiles"));
    for (const [target, link] of [
      [m.file("dotfiles/a.json", "{}"), "link"],
      ["dotfiles/b.json", "dangling"],
    ]) {
      symlinkSync(target, join(m.home, link));
    }
    const before = snapshotOf(m.home);
    for (const path of [...paths, "link", "dangling", "app/.claude/settings.json"]) {
      expect((await m.run(["hooks", "--write", path])).code).toBe(0);
    }
    await m.run(["hooks", "--write", paths[2], "--allow-control"]);
    const written = snapshotOf(m.home);
    expect([written.link, written.dangling, written["1.json"][0]]).toEqual([
      before.link,
      before.dangling,
      before["1.json"][0],
    ]);
    expect(written["3.json"][1]).toContain("other hooks claude-code stop");

    expect(await m.run(["hooks", "--remove"])).toMatchObject(OK);
    expect(snapshotOf(m.home)).toEqual(before);
  });

  it("keeps what the user has changed since, and goes on past a file that cannot be parsed", async (test) => {
    const m = newMachine(test.onTestFinished);
    const edit = (name, change) => m.file(name, change(readFileSync(join(m.home, name), "utf8")));
    m.file("edited.json", '{\n  "model": "opus"\n}\n');
    for (const name of ["broken.json", "edited.json"]) await m.run(["hooks", "--write", name]);
    const edited = edit("edited.json", (text) => text.replace("opus", "haiku"));
    const broken = edit("broken.json", (text) => `${text}}`);
    const left = readFileSync(broken, "utf8");

    expect(await m.run(["hooks", "--remove"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${broken} was left as it is`),
    });
    expect([edited, broken].map((path) => readFileSync(path, "utf8"))).toEqual(['{\n  "model": "haiku"\n}\n', left]);
  });

  it("is not needed for setup to keep the hooks that the user wrote", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished);
    m.program("claude", "echo 2.1.358");
    await m.run(["hooks", "--write", "--max-cost", "5"]);
    const { stdout } = await m.run(["setup", "--dry-run", "--allow-control"]);
    expect(stdout).toMatch(/Your hooks in .* are kept/);
    expect(stdout).not.toContain("Add hooks");
  });
});

it.skipIf(process.platform === "win32")("shares the project that hooks are written in, and no more", async (test) => {
  const m = await sharedMachine(stack, test.onTestFinished);
  const [app, quiet] = ["app", "quiet/app"].map((name) => dirname(m.file(`${name}/README`, "")));
  await m.run(["share", "add", "--metadata", dirname(quiet)]);
  for (const folder of [m.home, app, quiet])
    await m.run(["hooks", "--write", ".claude/settings.local.json"], {}, folder);
  expect(JSON.parse((await m.run(["share", "list", "--json"])).stdout).rules).toMatchObject([
    { kind: "metadata", folder: realpathSync(dirname(quiet)) },
    { kind: "share", folder: realpathSync(app) },
  ]);
});

describe("in this process", () => {
  function useMachine(test) {
    const m = newMachine(test.onTestFinished);
    for (const [name, value] of Object.entries(m.env)) vi.stubEnv(name, value);
    test.onTestFinished(() => void vi.unstubAllEnvs());
    return m;
  }

  it("keeps two bounded logs, with no key in them", (test) => {
    const m = useMachine(test);
    m.file("../runfeed/local.json", JSON.stringify({ key: "the-root-key-of-this-machine" }));
    for (let line = 0; line < 320; line++)
      appendToLog("serve", `${"x ".repeat(4_000)}the-root-key-of-this-machine ${line}\n`);
    const logs = Object.values(snapshotOf(join(m.own, "logs")));
    expect(logs.map(([, text]) => text.length <= MAX_LOG_BYTES && !text.includes("root-key"))).toEqual([true, true]);
    expect(m.log("serve")).toMatch(/ 319\n$/);
  });

  it.skipIf(process.platform === "win32")(
    "uninstall ends a session's follower, and not a stranger with a lock's pid",
    async (test) => {
      const m = useMachine(test);
      const [follower, stranger] = [0, 1].map(() => spawn(process.execPath, ["-e", "process.stdin.resume()"]));
      test.onTestFinished(() => void [follower, stranger].map((child) => child.kill()));
      const processes = [follower, stranger].map(({ pid }) => identify(pid));
      new Mailbox(HOOKED_AGENTS[0], "s1", process.pid).noteFollower(processes[0]);
      takeLock(lockFile(spoolFolder(), "flush", { url: "u", key: "k" })).passTo(stranger.pid);
      expect(await m.run(["uninstall", "--yes"])).toMatchObject(OK);
      expect(processes.map(m.isRunning)).toEqual([false, true]);
    },
  );

  it("says what to do on Windows", async (test) => {
    useMachine(test);
    const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
    const planned = planSetup({ hooks: true });
    platform.mockRestore();
    await expect(planned).rejects.toThrow(/WSL.*Task Scheduler/);
  });
});
