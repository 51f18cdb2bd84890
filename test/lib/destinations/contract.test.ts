import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { readField } from "../../../lib/destinations/field.ts";
import { KINDS } from "../../../lib/destinations/kinds.ts";
import { useClockwork } from "../../support/clockwork.ts";
import { denseText, range, runEnd, runStart } from "../../support/events.ts";
import { LABELS, subscribeStandIn } from "../../support/stand-ins/index.ts";
import { finishRuns } from "../../support/subscriber.ts";

const clockwork = useClockwork({ RUNFEED_RETRY_SCHEDULE: "5,5" });

const HOSTILE = "`` ``` @everyone @octocat <!channel> <@U1> <#C1> #1\r\nX-Injected: yes\r\n\r\n\x1b[2J\0\uffff\ud83d `";

it("has a kind for each folder, whose one field with no option is its address", () => {
  const folders = readdirSync("lib/destinations", { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(KINDS.map(({ name }) => name).sort()).toEqual(folders.map(({ name }) => name).sort());
  for (const { fields } of KINDS) expect(Object.values(fields).filter(({ flag }) => !flag)).toHaveLength(1);
});

describe.each(KINDS)("$name", (kind) => {
  const start = (settings?) => subscribeStandIn(clockwork, kind.name, settings);

  it("passes a test, is told of a run once, and shows none of its secrets", async () => {
    const { api, path, taken, refused, deliveries, read, warnings } = await start();
    const ping = await clockwork.during(api.ok("POST", `${path}/test`));
    await clockwork.run(5);
    const before = taken.length;
    const session = await finishRuns(api, 1, { detail: "All green" }, { labels: LABELS, objective: "Fix the login" });
    await clockwork.run(30);

    expect([ping.status, taken.length - before, refused, warnings]).toEqual(["delivered", 1, [], []]);
    for (const part of ["Fix the login", "All green", "acme/app", "https://runfeed.invalid/#/"]) {
      expect(taken.at(-1).shown).toContain(part);
    }
    const { instanceId, sessionId } = session;
    const log = await deliveries();
    expect(log[0]).toMatchObject({ status: "delivered", instanceId, sessionId, runId: "r0", timelineSeq: 2 });
    expect(JSON.stringify([log, await read()])).not.toContain("secretword");
  });

  it("takes the longest and most hostile text, which mentions nobody and adds no header", async () => {
    const { api, taken, refused, requests } = await start({ types: ["run.finished", "run.waiting", "engine.error"] });
    for (const filler of [denseText(4_000), "<&`".repeat(2_000)]) {
      const text = HOSTILE + filler;
      const short = text.slice(0, 120);
      const links = range(12).map((index) => ({ name: short, url: `https://a.invalid/${index}${"x".repeat(470)}` }));
      const session = api.session("i".repeat(128), "s".repeat(128));
      await session.append(
        runStart({ objective: text, labels: { ...LABELS, branch: short, agent: short } }),
        { type: "waiting", reason: "human", detail: text },
        { type: "engine_error", message: text },
      );
      await clockwork.run(15);
      await session.append(runEnd("failed", { detail: `${HOSTILE}!${filler}`, links }));
    }
    await clockwork.run(30);

    expect([taken.length, refused, taken.flatMap(({ mentions }) => mentions)]).toEqual([6, [], []]);
    expect(JSON.stringify(requests.map(({ headers, url }) => [headers, url]))).not.toMatch(/injected/i);
  });

  it("is tried again after a fault of its own, and left alone when it says to slow down", async () => {
    const { api, taken, requests, force, slowDown, deliveries, read } = await start();
    force([500, { __type: "InternalFailure" }], slowDown);
    await finishRuns(api, 1, {}, { labels: LABELS });
    for (let seconds = 0; requests.length < 2 && seconds < 10; seconds++) await clockwork.run(1);
    expect((await read()).pausedUntil).not.toBeNull();

    await finishRuns(api, 2, {}, { labels: LABELS });
    await clockwork.run(3);
    expect(requests).toHaveLength(2);
    await clockwork.run(55);
    expect(taken).toHaveLength(3);
    expect((await deliveries()).map(({ attempts }) => attempts.length)).toEqual([1, 1, 3]);
    expect(await read()).toMatchObject({ pausedUntil: null, failingSince: null, missed: 0 });
  });

  it("names the field that is missing or wrong, to a form and to the API alike", async () => {
    const { api, fields } = await start();
    const refusal = async (change) =>
      (await api.send("POST", "/v1/subscriptions", { kind: kind.name, ...fields, ...change })).body.detail;
    for (const [name, field] of Object.entries(kind.fields)) {
      if (!field.optional)
        expect(await refusal({ [name]: undefined })).toMatch(new RegExp(`^${name}: expected .*like `));
      expect(readField(field, " \n").error === undefined).toBe(field.optional === true);
      const { error } = readField(field, "not right");
      expect(error).toContain("expected");
      if (typeof fields[name] === "string") expect(await refusal({ [name]: "not right" })).toBe(`${name}: ${error}`);
    }
  });

  it.runIf(kind.refusal)("must be allowed for the tenant, when it is subscribed and when it is sent to", async () => {
    const { api, tenant, fields, requests, deliveries } = await start();
    const stranger = await clockwork.api.send("POST", "/v1/subscriptions", { kind: kind.name, ...fields });
    expect(stranger.body).toMatchObject({
      code: "target_refused",
      detail: expect.stringContaining("RUNFEED_ALLOWED_"),
    });
    for (const list of Object.values(clockwork.config)) if (list instanceof Map) list.delete(tenant);
    await finishRuns(api);
    await clockwork.run();
    expect([(await deliveries())[0].attempts[0].error, requests]).toEqual([
      expect.stringMatching(/^target_refused/),
      [],
    ]);
  });

  it.runIf(kind.forPeople)("starts with what happened and where, then the task and what awaits an answer", async () => {
    const { api, taken } = await start({ types: ["run.waiting"] });
    await api.session().append(runStart({ objective: "Fix the login", labels: { ...LABELS, branch: "fix-login" } }), {
      type: "waiting",
      reason: "human",
      detail: "Bash: rm -rf build",
    });
    await clockwork.run();
    const lines = taken[0].lockScreen.replace(/```text|[`*]/g, "").split(/\n+/);
    expect(lines.slice(0, 3)).toEqual([
      "Run needs you in acme/app (fix-login)",
      "Task: Fix the login",
      "Bash: rm -rf build",
    ]);
  });
});

it("logged no fault of the service's own", () => {
  expect(clockwork.errors).toEqual([]);
});
