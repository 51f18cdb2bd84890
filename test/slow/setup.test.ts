import {
  chmodSync,
  cpSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { apiAt } from "../support/api.ts";
import { BIN, startServe } from "../support/cli.ts";
import { startReceiver } from "../support/receiver.ts";
import { claude, transcript } from "../support/records.ts";
import { append } from "../support/sessions.ts";
import { newMachine, sharedMachine, snapshotOf } from "../support/setup-machine.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { datedNow } from "../support/watching.ts";

const stack = useStack();
const SETUP = ["setup", "--yes"];
const OK = { code: 0, stderr: "" };

const typeTurn = (folder: string, id = "s1") =>
  append(join(folder, `projects/app/${id}.jsonl`), datedNow(transcript([claude.prompt("Go"), claude.say("Done")], id)));

const runsAt = async (api) => (await api.ok("GET", "/v1/runs")).runs;

const NEW_SHELL = { RUNFEED_URL: "", RUNFEED_KEY: "" };

describe.skipIf(process.platform === "win32").concurrent("runfeed setup", () => {
  it("fetches the price list once a day, and only while the user agrees", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished);
    const models = [{ id: "house-7", match: { equals: "house-7" }, prices: { input_mtok: 1 } }];
    const publisher = await startReceiver((_, response) => response.end(JSON.stringify([{ id: "house", models }])));
    test.onTestFinished(() => publisher.close());
    const list = join(m.own, "price-list.json");
    const makeOld = () => utimesSync(list, 0, Date.now() / 1000 - 25 * 3600);
    const fetches = (count: number) => until(() => m.log("watch").split("Fetched the prices").length > count);
    let starts = 0;
    /** A new address restarts `watch`, which checks at once whether a fetch is due. */
    async function setUp(...flags: string[]) {
      const result = await m.run([...SETUP, ...flags], { RUNFEED_PRICES_URL: `${publisher.url}/${++starts}` });
      expect(result).toMatchObject(OK);
      await until(() => m.log("watch").split("Read the history").length > starts, "watch to start");
      return result.stdout;
    }

    expect(await setUp()).toContain("run this again with --update-prices");
    expect(await setUp("--update-prices")).toContain("Fetch the maintained price list once a day");
    await fetches(1);
    expect(readFileSync(list, "utf8")).toContain("house-7");
    expect(await setUp()).not.toContain("--update-prices");
    makeOld();
    await setUp();
    await fetches(2);
    makeOld();
    await setUp("--no-update-prices");
    await m.run(["uninstall", "--yes"]);
    expect(publisher.requests.map(({ url }) => url)).toEqual(["/2", "/4"]);
  });

  it("runs the service and the recorder under systemd, and uninstall leaves the home as it was", async (test) => {
    const m = newMachine(test.onTestFinished, "systemd");
    const phone = await startReceiver();
    test.onTestFinished(() => phone.close());
    m.program("claude", "echo 2.1.358");
    const settings = m.file("moved/settings.json", '{"model":"opus" /* mine */}');
    chmodSync(settings, 0o640);
    const before = snapshotOf(m.home);
    const shell = {
      CLAUDE_CONFIG_DIR: dirname(settings),
      RUNFEED_ROOT_KEY: "a-root-key-that-the-user-chose-0123456789",
    };
    const setup = [...SETUP, "--port", "0", "--allow-control", "--phone", `${phone.url}/mine`];

    expect(await m.run(setup, shell)).toMatchObject({ ...OK, stdout: expect.stringContaining("runfeed is recording") });
    expect(phone.requests.map(({ body }) => JSON.parse(body).topic)).toEqual(["mine"]);
    expect(readFileSync(settings, "utf8")).toMatch(/mine.*hooks claude-code --allow-control/s);
    expect(m.calls()).toContainEqual(expect.stringContaining("enable-linger"));
    const installed = snapshotOf(m.home);
    expect(JSON.stringify(installed)).not.toContain(shell.RUNFEED_ROOT_KEY);

    const api = apiAt(m.local().url, shell.RUNFEED_ROOT_KEY);
    const jobs = ["serve", "watch"].map(m.job);
    expect(await m.run(setup, shell)).toMatchObject({
      ...OK,
      stdout: expect.not.stringMatching(/Save|Run |Restart|Add/),
    });
    expect([snapshotOf(m.home), ["serve", "watch"].map(m.job)]).toEqual([installed, jobs]);
    expect((await api.ok("GET", "/v1/subscriptions")).subscriptions).toHaveLength(1);

    const doctor = await m.run(["doctor"], shell);
    expect(doctor).toMatchObject({ ...OK, stdout: expect.stringContaining("Setup      serve and watch (systemd)") });
    expect((await api.ok("GET", "/v1/sessions")).sessions).toEqual([]);
    typeTurn(dirname(settings));
    await until(async () => (await runsAt(api))[0]?.status === "succeeded", "the run");
    rmSync(join(dirname(settings), "projects"), { recursive: true });

    // This shell does not know where Claude Code's folder was moved.
    expect(await m.run(["uninstall", "--yes"])).toMatchObject({
      ...OK,
      stdout: expect.stringContaining(`kept in ${m.own}`),
    });
    expect([snapshotOf(m.home), jobs.filter(m.isRunning)]).toEqual([before, []]);
    expect(m.calls().filter((call) => call.includes("disable"))).toEqual([
      "systemctl --user disable --now runfeed-watch.service",
      "systemctl --user disable --now runfeed-serve.service",
      `loginctl --no-ask-password disable-linger ${process.getuid()}`,
    ]);
    expect(existsSync(join(m.own, "data", "runfeed.db"))).toBe(true);
    expect((await m.run(["uninstall"])).stdout).toContain("Nothing to change.");
  });

  it("saves a named service for other commands, and keeps its key out of launchd's file", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished, "launchd");
    m.program("claude", "echo 2.1.358");
    expect(await m.run([...SETUP, "--allow-control"])).toMatchObject(OK);
    expect(Object.keys(snapshotOf(m.home))).toContain("Library/LaunchAgents/runfeed.watch.plist");
    expect(JSON.stringify(snapshotOf(m.home))).not.toContain(m.key);
    expect([m.job("serve"), statSync(join(m.own, "connection.json")).mode & 0o777]).toEqual([null, 0o600]);
    expect(await m.run(["open", "--print"], NEW_SHELL)).toMatchObject({ stdout: `${stack.url}/\n` });
    expect((await m.run(["sessions"], { ...NEW_SHELL, RUNFEED_URL: `${stack.url}/other` })).stderr).toContain(
      "Set both",
    );

    const first = m.job("watch");
    expect(await m.run(SETUP, NEW_SHELL)).toMatchObject({
      ...OK,
      stdout: expect.stringMatching(/Restart.*hooks out/s),
    });
    expect([m.isRunning(first), existsSync(join(m.home, ".claude"))]).toEqual([false, false]);

    const second = m.job("watch");
    expect(await m.run(["uninstall", "--yes"], NEW_SHELL)).toMatchObject(OK);
    expect([snapshotOf(m.home), m.isRunning(second), existsSync(join(m.own, "connection.json"))]).toEqual([
      {},
      false,
      false,
    ]);
  });

  it("sends a shared service nothing until a folder is shared, and then records as its pinned key's instance", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished, "none", { scopes: ["ingest"], instanceId: "laptop" });
    const unshared = expect.stringContaining("runfeed share add");
    expect(await m.run(SETUP)).toMatchObject({ ...OK, stdout: unshared });
    expect(await m.run(["doctor"], NEW_SHELL)).toMatchObject({ ...OK, stdout: unshared });
    await m.run(["share", "add", "--all"], NEW_SHELL);
    typeTurn(join(m.home, ".claude"));
    expect(await until(async () => (await runsAt(m.api))[0])).toMatchObject({ instanceId: "laptop" });
    expect((await m.run(["doctor"], NEW_SHELL)).stdout).toMatch(
      /Shared +everything \(1 of 1 session\)\nLast sent +(?!never)/,
    );
  });

  it("adds Gemini CLI's hook and OpenCode's plugin, and leaves Claude Code's settings alone", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished);
    for (const name of ["claude", "gemini", "opencode"]) m.program(name, "echo 2.1.358");
    expect(await m.run(SETUP)).toMatchObject(OK);
    expect(
      Object.keys(snapshotOf(m.home))
        .filter((name) => /\.js(on)?$/.test(name))
        .sort(),
    ).toEqual([expect.stringMatching(/^.config.opencode.plugins./), ".gemini/settings.json"]);
    const { stdout } = await m.run(["doctor"]);
    expect(stdout).toMatch(/Claude Code .* watch +watch .*\nGemini CLI .* watch +hooks .*\nOpenCode .* watch +plugin /);
    expect((await m.run(SETUP)).stdout).toContain("Nothing to change.");
    expect((await m.run(["hooks", "--agent", "gemini", "--max-cost", "5"])).stderr).toContain("cannot take --max-cost");
    expect(await m.run(["uninstall", "--yes"])).toMatchObject(OK);
    expect(snapshotOf(m.home)).toEqual({});
  });

  it("with no manager runs detached, takes up an upgrade, and doctor notices a Node that has moved", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished);
    const [installed, runfeed, node] = [join(m.path, "lib"), join(m.bin, "runfeed"), join(m.bin, "node")];
    const install = () => {
      cpSync(dirname(BIN), join(installed, "dist"), {
        recursive: true,
        filter: (path) => !/dist.(types|functions)/.test(path),
      });
      for (const name of ["node_modules", "package.json"]) symlinkSync(join(BIN, "../..", name), join(installed, name));
    };
    install();
    symlinkSync(join(installed, "dist/runfeed.js"), runfeed);
    symlinkSync(process.execPath, node);
    expect(await m.exec(node, [runfeed, ...SETUP, "--no-hooks"])).toMatchObject({
      ...OK,
      stdout: expect.stringContaining("will not survive a reboot"),
    });

    const old = m.job("watch");
    renameSync(installed, `${installed}.old`);
    install();
    await until(() => m.log("watch").match(/Read the history/g).length === 2 && m.job("watch").pid !== old.pid);
    expect([m.isRunning(old), m.isRunning(m.job("watch"))]).toEqual([false, true]);

    rmSync(node);
    expect(await m.run(["doctor"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`${node}, which has moved or is gone. Run \`runfeed setup --no-hooks\` again.`),
    });
    const last = m.job("watch");
    expect(await m.run(["uninstall", "--yes"])).toMatchObject(OK);
    expect(m.isRunning(last)).toBe(false);
  });

  it("says why the service did not start", async (test) => {
    const m = newMachine(test.onTestFinished);
    expect(await m.run([...SETUP, "--port", "0"], { RUNFEED_STALL_AFTER_SECONDS: "soon" })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/`runfeed serve` did not start: .*RUNFEED_STALL_AFTER_SECONDS/),
    });
    expect((await m.run(["doctor"])).stdout).toContain("`runfeed serve` is set up, but is not running.");
  });

  it("keeps the phone that works when a new one fails its test", async (test) => {
    const m = await sharedMachine(stack, test.onTestFinished);
    const ntfy = await startReceiver(({ body }, response) =>
      response.writeHead(body.includes("typo") ? 403 : 200).end(),
    );
    test.onTestFinished(() => ntfy.close());
    const ids = async () => (await m.api.ok("GET", "/v1/subscriptions")).subscriptions.map(({ id }) => id);
    await m.run([...SETUP, "--phone", `${ntfy.url}/old`]);
    const old = await ids();
    expect(await m.run([...SETUP, "--phone", `${ntfy.url}/typo`])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("HTTP 403"),
    });
    expect(await ids()).toEqual(old);
    expect(await m.run([...SETUP, "--phone", `${ntfy.url}/new`])).toMatchObject(OK);
    expect(await ids()).toEqual([expect.not.stringContaining(old[0])]);
  });

  it("leaves a service that the user started, and open signs in to it with no key on a command line", async (test) => {
    const m = newMachine(test.onTestFinished);
    const serve = await startServe({ home: m.own, env: m.env });
    test.onTestFinished(() => serve.stop());
    expect((await m.run([...SETUP, "--port", "0"])).stderr).toContain(`is running at ${serve.url}. Stop it`);

    const opened = join(m.path, "opened");
    for (const name of ["xdg-open", "open"]) m.program(name, `echo "$1" >'${opened}'`);
    const opening = m.run(["open"]);
    const address = await until(() => existsSync(opened) && readFileSync(opened, "utf8").trim());
    expect(address).not.toContain(serve.key);
    expect((await fetch(address, { redirect: "manual" })).headers.get("location")).toBe(
      `${serve.url}/#key=${serve.key}`,
    );
    expect(await opening).toEqual({ ...OK, stdout: `Opened ${serve.url}/\n` });

    await serve.stop();
    expect(await m.run(["open", "--print"])).toMatchObject({ code: 1, stdout: "" });
  });
});
