import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { jsonLines, ofType, useUsers } from "../support/agents.ts";
import { printing, shell, statusOf } from "../support/commands.ts";
import { claude, SAMPLES } from "../support/records.ts";
import { useStack } from "../support/stack.ts";

const stack = useStack();
const newUser = useUsers(stack);

describe.concurrent.skipIf(process.platform === "win32")("runfeed run", () => {
  it("passes input, both outputs and the exit code through, and records a terminal", async () => {
    const { run, target, session } = newUser();
    const script = "cat; printf '\\033[31mred\\033[0m 10%%\\r100%%\\n'; echo oops > /dev/stderr; exit 3";
    const ran = await run(["run", ...target, ...shell(script)], { input: "héllo\n" });
    expect(ran).toMatchObject({ code: 3, stdout: "héllo\n\x1b[31mred\x1b[0m 10%\r100%\n", stderr: "oops\n" });
    const rows = await session.rows();
    expect(ofType(rows, "terminal").at(-1).content.split("\n").sort()).toEqual(["", "100%", "héllo", "oops"]);
    expect(rows.at(-1)).toMatchObject({ status: "failed", detail: "Exited with code 3" });
  });

  it("says how much of a burst of output it did not keep", async () => {
    const { run, target, session } = newUser();
    await run(["run", ...target, "--", "seq", "100000"]);
    const cut = (await session.rows("terminal")).find(({ contentDropped }) => contentDropped);
    expect(cut.content).toHaveLength(64_000);
  });

  it("tells the holder of a pinned key who names another instance what to do", async () => {
    const { key } = await stack.api.ok("POST", "/v1/keys", { scopes: ["ingest"], instanceId: "mine" });
    const { run } = newUser({ RUNFEED_KEY: key });
    expect((await run(["run", "--instance", "other", "--", "true"])).stderr).toMatch(
      /pinned to instance mine.*--instance/s,
    );
    expect((await run(["flush"])).stderr).toMatch(/pinned to instance mine.*flush --all/s);
  });

  it.each(["claude-stream", "codex-exec", "pi"])("makes one run of a %s process with two turns", async (format) => {
    const { run, target, session } = newUser();
    const second = JSON.parse(JSON.stringify(SAMPLES[format]).replaceAll('"c1"', '"c2"'));
    await run(["run", ...target, ...printing([...SAMPLES[format], ...second])]);
    expect((await session.page()).run).toMatchObject({ status: "succeeded", toolCalls: { total: 2, failed: 2 } });
    expect(await session.rows("run_start")).toHaveLength(1);
  });

  it("labels the run from git, without the remote's password", async () => {
    const { run, target, session, home } = newUser();
    execFileSync("git", ["init", "-q", "-b", "fix/login", home]);
    execFileSync("git", ["-C", home, "remote", "add", "origin", "https://me:hunter2@example.test/acme/shop.git"]);
    await run(["run", ...target, "--label", "issue=4=2", "--", "true"]);
    expect((await session.rows("run_start"))[0].labels).toEqual({
      repo: "acme/shop",
      branch: "fix/login",
      issue: "4=2",
    });
  });

  it("keeps a result that is written as the process exits, or by its child just after", async () => {
    const { run, target, session } = newUser();
    const last = jsonLines([claude.output("c1"), claude.result()]).trimEnd();
    await run([
      "run",
      ...target,
      ...shell(`printf %s "$1"; (sleep 0.3; printf %s "$2") &`, jsonLines([claude.init(), claude.call("c1")]), last),
    ]);
    expect((await session.rows()).slice(-2)).toMatchObject([
      { settled: "observed", ok: true },
      { status: "succeeded" },
    ]);
  });

  it("leaves a synthetic receipt and a failed run when the agent is killed mid-call", async () => {
    const { run, target, session } = newUser();
    const ran = await run(["run", ...target, ...printing([claude.init(), claude.call("c1")], "kill -9 $$")]);
    expect(ran.signal).toBe("SIGKILL");
    expect((await session.rows()).slice(-3)).toMatchObject([
      { class: "crash" },
      { settled: "synthetic", ok: null },
      { status: "failed" },
    ]);
  });

  it("stops the command when its reader goes away", async () => {
    const { start, target } = newUser();
    const { child, exited } = start(["run", ...target, "--", "yes"]);
    child.stdout.once("data", () => child.stdout.destroy());
    expect((await exited).signal).toBe("SIGPIPE");
  });

  it("answers 127 for a command that does not exist", async () => {
    const { run, target, session } = newUser();
    expect(await run(["run", ...target, "--", "no-such-agent"])).toMatchObject({
      code: 127,
      stderr: expect.stringContaining("not found"),
    });
    expect(await statusOf(session)).toBe("failed");
  });

  it("runs the command when no service was ever started, or the folder cannot be written", async () => {
    const { run, file, target, session } = newUser();
    const unknown = await run(["run", "--", "echo", "hi"], { env: { RUNFEED_URL: "", RUNFEED_KEY: "" } });
    expect(unknown).toMatchObject({ code: 0, stdout: "hi\n", stderr: expect.stringContaining("runfeed serve") });
    expect(await run(["run", ...target, "--", "echo", "hi"], { home: file("") })).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect(await statusOf(session)).toBe("succeeded");
  });
});
