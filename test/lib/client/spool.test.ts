import { spawnSync } from "node:child_process";
import fs, { mkdirSync, readdirSync, utimesSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { capture } from "../../../lib/client/capture.ts";
import { createClient } from "../../../lib/client/client.ts";
import { drain } from "../../../lib/client/drain.ts";
import { enqueue } from "../../../lib/client/enqueue.ts";
import { createWriter } from "../../../lib/client/index.ts";
import { isLocked, takeLock } from "../../../lib/client/sender-lock.ts";
import { diskSpool } from "../../../lib/client/spool.ts";
import { describeSpool } from "../../../lib/client/spool-report.ts";
import { runCli } from "../../support/cli.ts";
import { note, range, runEnd, runStart, typesOf } from "../../support/events.ts";
import { tempFolder } from "../../support/folders.ts";
import { startReceiver } from "../../support/receiver.ts";
import { shareAll } from "../../support/sharing.ts";
import { useStack } from "../../support/stack.ts";
import { until } from "../../support/wait.ts";

const stack = useStack();
const MAX_BYTES = 50_000;

function newHome() {
  const { path, remove } = tempFolder();
  onTestFinished(remove);
  return { home: path, folder: join(path, "spool") };
}

/** Spools batches until even a run's end has no room, and returns how many fitted. */
function fill(spool, session) {
  let count = 0;
  while (!enqueue(spool, { ...session, events: [runEnd()] }, 0, MAX_BYTES).dropped) count++;
  return count;
}

async function recordRun(spoolDir: string, key: string, session) {
  const { instanceId, sessionId } = session;
  const writer = createWriter({ url: stack.url, key }, { instanceId, sessionId, spoolDir, maxSpoolBytes: MAX_BYTES });
  for (const event of [runStart(), note(), runEnd()]) writer.write(event);
  expect(await writer.close()).toEqual({ sent: 3, pending: 0, refused: 0, dropped: 0 });
  expect(typesOf(await session.rows())).toEqual(["run_start", "system", "run_end"]);
}

describe("batches that the service turns away", () => {
  const send = (spool, key) => drain(createClient({ url: stack.url, key }), spool);

  it("under a revoked key leave room for a new key's runs, and are kept", async () => {
    const { folder } = newHome();
    const old = diskSpool(folder, "revoked");
    const count = fill(old, { instanceId: "a", sessionId: "s" });
    expect(await send(old, "revoked")).toMatchObject({ status: 401 });
    expect(fill(old, { instanceId: "b", sessionId: "s" })).toBe(0);
    expect(describeSpool(folder, "revoked").groups).toMatchObject([{ why: "rejected", error: { status: 401 } }]);

    await recordRun(folder, stack.rootKey, stack.api.session());
    expect(describeSpool(folder, stack.rootKey)).toMatchObject({
      groups: [
        { why: "other_key", events: count, batches: count, sessions: 1, oldestAt: expect.closeTo(Date.now(), -6) },
      ],
      refusedFiles: 0,
      isSending: false,
    });
  });

  it("for another instance leave room for the key's own, stay within a bound, and go once a key may send them", async () => {
    const { folder } = newHome();
    const [mine, theirs] = [stack.api.session(), stack.api.session()];
    const { key } = await stack.api.withKey({ scopes: ["ingest"], instanceId: mine.instanceId });
    const spool = diskSpool(folder, key);
    fill(spool, { instanceId: theirs.instanceId, sessionId: "s1" });
    expect(await send(spool, key)).toMatchObject({ status: 403 });
    expect(fill(spool, { instanceId: theirs.instanceId, sessionId: "another" })).toBe(0);

    await recordRun(folder, key, mine);
    expect(describeSpool(folder, key).groups).toMatchObject([{ why: "rejected", error: { code: "wrong_instance" } }]);
    expect(await send(spool, stack.rootKey)).toBeUndefined();
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe("one sender", () => {
  it("is all that hooks start while the service hangs, and it sends each batch once when the service answers", async () => {
    const { home, folder } = newHome();
    const answers = [];
    let isHung = true;
    const service = await startReceiver(({ method }, response) => {
      if (method === "GET") return response.end('{"storeBodies":true,"instanceId":null}');
      const answer = () => response.end('{"accepted":1,"duplicates":0,"rejected":[],"lastSeq":1}');
      return isHung ? answers.push(answer) : answer();
    });
    onTestFinished(service.close);
    const env = { RUNFEED_URL: new URL(service.url).origin, RUNFEED_KEY: "key", HOME: home };
    shareAll(home, env.RUNFEED_URL);
    const appends = () => service.requests.filter(({ method }) => method === "POST");
    const hook = (n) => {
      const input = JSON.stringify({
        session_id: `s${n}`,
        hook_event_name: "UserPromptSubmit",
        prompt: "Go",
        cwd: home,
      });
      return runCli(["hooks", "claude-code", "--instance", "i"], { home, env, input });
    };
    for (const { stderr } of await Promise.all(range(4).map(hook))) expect(stderr).toBe("");
    await until(() => appends().length);
    expect(describeSpool(folder, "key")).toMatchObject({ groups: [{ why: "waiting", batches: 4 }], isSending: true });

    isHung = false;
    for (const answer of answers) answer();
    await until(() => readdirSync(folder).length === 0);
    expect(appends()).toHaveLength(4);
  });

  it("sends a backlog, however many writers are open", async () => {
    const { folder: spoolDir } = newHome();
    const backlog = stack.api.session();
    const { instanceId, sessionId } = backlog;
    for (const n of range(10))
      diskSpool(spoolDir, stack.rootKey).put({ instanceId, sessionId, events: [note(`${n}`)] });
    const open = (n) =>
      createWriter({ url: stack.url, key: stack.rootKey }, { instanceId: "i", sessionId: `${n}`, spoolDir });
    await Promise.all(range(5).map((n) => open(n).close()));
    // These have no ids, so each repeat would be a row.
    expect(await backlog.rows()).toHaveLength(10);
  });

  it("is not waited for once it has died or stopped", () => {
    const file = join(newHome().folder, "flush.lock");
    takeLock(file).passTo(process.ppid);
    expect(takeLock(file)).toBeUndefined();
    utimesSync(file, 0, 0);
    takeLock(file).passTo(spawnSync(process.execPath, ["--version"]).pid);
    expect(isLocked(file)).toBe(false);
  });
});

it("sends a file that release 0.1.0 spooled", async () => {
  const { folder } = newHome();
  mkdirSync(folder);
  writeFileSync(
    join(folder, "01798228038836000-9633.f9281e6d6b9e.16cf9a43be550b26.1.163.json"),
    '{"version":1,"instanceId":"released","sessionId":"s1","events":[{"type":"system","id":"e1","content":"Spooled before the upgrade","runId":"r","at":1798228038818}]}',
  );
  expect(await drain(createClient({ url: stack.url, key: stack.rootKey }), diskSpool(folder, "a-key"))).toBeUndefined();
  expect(await stack.api.session("released").rows("system")).toMatchObject([{ content: "Spooled before the upgrade" }]);
});

it("states in a field the gap that a batch of format 1 states in words", () => {
  const { folder } = newHome();
  mkdirSync(folder);
  const events = [note("12 events were not recorded, because the producer's spool was full.")];
  const name = "01798228038836000-9633.anyone.16cf9a43be550b26.1.163.json";
  writeFileSync(join(folder, name), JSON.stringify({ version: 1, instanceId: "i", sessionId: "s", events }));
  const spool = diskSpool(folder, "key");
  spool.put({ instanceId: "i", sessionId: "s", events });
  expect(spool.list().map((entry) => entry.read().events[0].droppedEvents)).toEqual([12, undefined]);
});

describe("a spool with thousands of files waiting", () => {
  function longSpool(key) {
    const { folder } = newHome();
    const spool = diskSpool(folder, key);
    for (const n of range(2_000)) enqueue(spool, { instanceId: "i", sessionId: `s${n % 50}`, events: [note()] }, 0);
    const listings = vi.spyOn(fs, "readdirSync");
    syncBuiltinESMExports();
    onTestFinished(() => {
      listings.mockRestore();
      syncBuiltinESMExports();
    });
    return { folder, listings: () => listings.mock.calls.filter(([path]) => path === folder).length };
  }

  it("is not listed by a write, even from a new process, and keeps its bound", () => {
    const { folder, listings } = longSpool("key");
    const write = () =>
      enqueue(diskSpool(folder, "key"), { instanceId: "i", sessionId: "s", events: [runEnd()] }, 0, 2_010 * 4_096);
    expect(range(12).map(() => write().dropped)).toEqual([...Array(10).fill(0), 1, 1]);
    expect(listings()).toBe(0);
    diskSpool(folder, "key").list()[0].remove();
    expect([write().dropped, listings()]).toEqual([0, 1]);
  });

  it("is not listed again by a writer that sends past another key's backlog", async () => {
    const { folder: spoolDir, listings } = longSpool("another key");
    const session = stack.api.session();
    const { instanceId, sessionId } = session;
    const writer = createWriter({ url: stack.url, key: stack.rootKey }, { instanceId, sessionId, spoolDir });
    const send = async () => {
      writer.write(note());
      expect((await writer.flush()).pending).toBe(0);
    };
    await send();
    const atFirst = listings();
    for (const _ of range(10)) await send();
    await writer.close();
    expect([atFirst > 0, listings(), (await session.rows("system")).length]).toEqual([true, atFirst, 11]);
  });

  it("has room again once its files were deleted by hand", async () => {
    const { folder } = longSpool("key");
    for (const name of readdirSync(folder).filter((each) => each.endsWith(".json"))) fs.rmSync(join(folder, name));
    await drain(createClient({ url: stack.url, key: "key" }), diskSpool(folder, "key"));
    expect([readdirSync(folder), diskSpool(folder, "key").usage().sendable]).toEqual([[], 0]);
  });
});

describe("the events that say what a run cost and what was asked of it", () => {
  const usage = {
    type: "usage",
    runId: "r",
    models: { "gpt-5": { input: 9, cached: 1, cacheWrite: 0, output: 2, costUsd: 0.5 } },
  };
  const taken = { type: "control_result", runId: "r", controlId: "c", state: "taken", detail: "Stopped" };
  const checks = { maxCostUsd: 5, noLoop: false, forbid: ["git push --force"], mustPass: "npm test" };
  const start = runStart({ checks, controls: ["stop"], callsVisible: false });

  it("are captured whole, less any secret", () => {
    for (const event of [usage, taken, start]) expect(capture(event, [])).toEqual(event);
    const secret = capture(runStart({ checks: { mustPass: "deploy s3cr3t-value" } }), ["s3cr3t-value"]);
    expect(secret.checks).toEqual({ mustPass: "deploy [redacted]" });
  });

  it("are kept by a spool that is too full for other events", () => {
    const spool = diskSpool(newHome().folder, "key");
    const events = [note("x".repeat(MAX_BYTES)), usage, taken];
    expect(enqueue(spool, { instanceId: "i", sessionId: "s", events }, 0, MAX_BYTES).dropped).toBe(1);
    expect(typesOf(spool.list()[0].read().events)).toEqual(["system", "usage", "control_result"]);
  });
});
