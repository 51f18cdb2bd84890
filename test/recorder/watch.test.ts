import { spawn } from "node:child_process";
import { readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { jsonLines, ofType } from "../support/agents.ts";
import { currentReceipts } from "../support/events.ts";
import { startReceiver } from "../support/receiver.ts";
import { claude, rollout, SAMPLES, transcript } from "../support/records.ts";
import { append, codexRow, opencodeDatabase, opencodeRow, piRow, piSession } from "../support/sessions.ts";
import { useStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { datedNow, useWatchers } from "../support/watching.ts";

const stack = useStack();
const newWatcher = useWatchers(stack);

const types = (notifications) => notifications.map(({ type }) => type);

describe("runfeed watch", () => {
  it("stores history quietly, follows what is written, and after a kill goes on from where it was", async () => {
    const { home, watch, rows, session, run, instanceId } = newWatcher();
    const projects = join(home, ".claude/projects/app");
    const old = append(join(projects, "old.jsonl"), transcript([claude.prompt("Then"), claude.say("Done")], "old"));
    const older = append(join(projects, "older.jsonl"), transcript([claude.prompt("Long ago")], "older"));
    const stray = append(join(projects, "stray.jsonl"), [{ hello: "world" }]);
    const yesterday = Math.floor(Date.now() / 1000) - 86_400;
    for (const path of [old, stray]) utimesSync(path, yesterday, yesterday);
    utimesSync(older, 1, 1);

    const first = await watch();
    expect(first.output.stdout).toContain(
      `Watching Claude Code in ${join(home, ".claude/projects")} (1 recent session)`,
    );
    expect(first.output.stdout).toMatch(/Watching Codex in .* \(not there yet\)/);
    expect(first.output.stderr).toContain("stray.jsonl: skipped: It is in no agent's session format");
    expect(await rows("old", "run_end")).toMatchObject([{ status: "succeeded" }]);
    expect(await rows("older")).toEqual([]);

    const text = jsonLines([...datedNow(SAMPLES["claude-transcript"]), { type: "novelty" }]);
    const midResult = text.indexOf("no such file");
    const live = append(join(projects, "s1.jsonl"), text.slice(0, midResult));
    await until(async () => (await rows("s1", "tool_start")).length);
    first.child.kill("SIGKILL");
    await first.exited;

    append(live, text.slice(midResult));
    const second = await watch();
    await until(async () => (await rows("s1", "run_end")).length);
    expect(second.output.stdout).toContain("Read the history of 0 sessions.");
    await until(() => second.output.stderr.includes("does not know: novelty (1)"));
    expect((await run(["import", live, "--instance", instanceId])).stdout).toContain("stored 0 events");

    await stack.settle();
    expect(currentReceipts(await rows("s1"))).toMatchObject([{ ok: false, settled: "observed" }]);
    expect(await rows("s1", "run_start")).toMatchObject([{ labels: { agent: "claude", agentSession: "s1" } }]);
    expect(types(await session("s1").notifications())).toEqual(["run.started", "run.finished"]);
    expect(await session("old").notifications()).toEqual([]);
    expect([readFileSync(live, "utf8"), statSync(old).mtimeMs]).toEqual([text, yesterday * 1000]);
    second.child.kill("SIGTERM");
    expect(await second.exited).toMatchObject({ code: 0 });
  });

  it("knows each agent's files in a named folder, outlasts an outage, and notices a killed agent", async () => {
    const { home, watch, rows, session } = newWatcher();
    const folder = join(home, "logs");
    const database = opencodeDatabase(folder);
    onTestFinished(database.close);
    // It finds the service as it does a local one, which here is not running at first.
    const announce = (url) => writeFileSync(join(home, "local.json"), JSON.stringify({ url, key: stack.rootKey }));
    const stopped = await startReceiver();
    await stopped.close();
    announce(stopped.url);
    const cli = await watch([folder], { RUNFEED_URL: "", RUNFEED_KEY: "" });

    append(join(folder, "a/b.jsonl"), rollout([codexRow.meta("c1"), codexRow.begin("t"), codexRow.end()]));
    await until(() => cli.output.stderr.includes("trying again"));
    announce(stack.url);
    database.write("o1", [opencodeRow.prompt("u", "Go"), opencodeRow.reply("a", 1, ["Done"], { finish: "stop" })]);
    for (const id of ["c1", "o1"]) await until(async () => (await rows(id, "run_end")).length);
    expect(cli.output.stdout).toContain("The service answers again.");
    if (process.platform !== "linux") return;

    const agent = spawn("sleep", ["600"], { argv0: "pi", cwd: folder });
    onTestFinished(() => agent.kill());
    append(join(folder, "pi.jsonl"), datedNow(piSession([piRow.prompt("Go"), piRow.call("c")], { cwd: folder })));
    await until(async () => (await rows("p1", "tool_start")).length && cli.output.stdout.includes("Following Pi"));
    expect(await session("p1").state()).toBe("working");
    agent.kill("SIGKILL");
    expect(await until(async () => (await rows("p1", "run_end"))[0])).toMatchObject({ status: "lost", inferred: true });
  });

  it("adds no second run to a session that hooks recorded under ids of their own", async () => {
    const { home, watch, rows, session } = newWatcher();
    await session("s1").append(
      { type: "run_start", runId: "hook-1", objective: "List the files", source: "hook" },
      { type: "run_end", runId: "hook-1", status: "succeeded", source: "hook" },
    );
    append(join(home, ".claude/projects/app/s1.jsonl"), SAMPLES["claude-transcript"]);
    await watch();
    expect(ofType(await rows("s1"), "run_start")).toHaveLength(1);
    expect(currentReceipts(await rows("s1"))).toMatchObject([{ runId: "hook-1", ok: false }]);
  });

  it("names a folder that is not there", async () => {
    const { exited } = await newWatcher().watch(["nowhere"]);
    expect(await exited).toMatchObject({ code: 1, stderr: "runfeed: nowhere: no such folder.\n" });
  });
});
