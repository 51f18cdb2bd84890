import { existsSync } from "node:fs";
import { join } from "node:path";
import { it, vi } from "vitest";
import { shareAll } from "../support/sharing.ts";
import { AGENTS } from "./agents.ts";
import { installHooks } from "./executions.ts";
import { timelines } from "./observed.ts";
import { startLink } from "./rig/link.ts";
import { eventually, LIMITS, RUNFEED, startMachine } from "./rig/machine.ts";
import { startPane } from "./rig/pane.ts";
import { useService } from "./rig/service.ts";
import { promptFor } from "./scenarios.ts";
import { isChosen } from "./table.ts";

vi.setConfig(LIMITS);

const service = useService();

const ANSWER_MS = 90_000;

/** The machine, and what a person far from it can see and do. */
async function setUp(name: string, onTestFinished) {
  const machine = await startMachine(name, onTestFinished, service);
  const { api, env } = await machine.account("all");
  onTestFinished(async () => machine.keep("rows.jsonl", await timelines(api)));
  const ingest = await api.withKey({ scopes: ["ingest"] });
  const runWhere = (holds, what: string) =>
    eventually(async () => (await api.ok("GET", "/v1/runs")).runs.find(holds), what, ANSWER_MS);
  return {
    ...{ machine, runWhere },
    /** The agent's side has only an `ingest` key. */
    account: { api, env: { ...env, RUNFEED_KEY: ingest.key } },
    ended: () => runWhere(({ status }) => status, "the run to end"),
    told: async (type: string) => (await api.readAll("/v1/events", `&types=${type}`)).map(({ data }) => data),
    /** Sends a control, and gives a way to wait for what became of it. */
    async control({ instanceId, sessionId, runId, waiting }, action: string) {
      const path = `${api.session(instanceId, sessionId).path}/controls`;
      const { id } = await api.ok("POST", path, {
        action,
        runId,
        waitSeq: action === "stop" ? undefined : waiting.seq,
      });
      const state = async () => (await api.ok("GET", `${path}/${id}`)).state;
      return () => eventually(async () => (await state()) !== "sent", "the control's result", ANSWER_MS).then(state);
    },
    nothingLeft: (pattern = /./) =>
      eventually(() => !machine.agentProcesses().some(({ command }) => pattern.test(command)), "no child", 30_000),
  };
}

function scenario(name: string, play: (rig: Awaited<ReturnType<typeof setUp>>, context) => Promise<void>) {
  if (!isChosen(name)) return;
  it.concurrent(name, async ({ expect, onTestFinished }) =>
    play(await setUp(name, onTestFinished), { expect, onTestFinished }),
  );
}

const BREACHES = [
  { name: "loop", script: "loop", check: "noLoop", flags: [], calls: { total: 5, failed: 5 } },
  { name: "budget", script: "spend", check: "maxCostUsd", flags: ["--max-cost", "0.001"], calls: {} },
];

for (const [agent, { plain, screen, hooks }] of Object.entries(AGENTS)) {
  for (const { name, script, check, flags, calls } of BREACHES) {
    // The model never answers after the breach, so there is no sixth repeat to announce, and no other way to end.
    scenario(`${agent}/control/${name}`, async ({ machine, account, ended, told, nothingLeft }, { expect }) => {
      const command = [...RUNFEED, "run", "--stop-on-break", "--strict", ...flags, "--", ...plain(promptFor(script))];
      const exit = await machine.start("agent", command, account.env).exited();
      const run = await ended();
      expect(run).toMatchObject({ status: "cancelled", toolCalls: calls });
      expect(run.checks).toContainEqual(expect.objectContaining({ check, result: "broken" }));
      await eventually(async () => (await told("run.finished")).length, "run.finished");
      expect(await told("check.broken")).toMatchObject([{ check }]);
      expect(await told("run.finished")).toHaveLength(1);
      expect(exit.code).not.toBe(0);
      await nothingLeft();
    });
  }

  const starts = {
    async run(machine, account) {
      machine.start("agent", [...RUNFEED, "run", "--allow-control", "--", ...plain(promptFor("long"))], account.env);
    },
    tmux:
      screen &&
      (async (machine, account) => {
        const { target } = await startPane(machine, screen.command(), screen.ready);
        machine.start(
          "tmux",
          [...RUNFEED, "tmux", ...target, "--allow-control", "--send", promptFor("long")],
          account.env,
        );
      }),
    hooks:
      hooks &&
      (async (machine, account) => {
        await installHooks(machine, account, ["--allow-control"]);
        machine.start("agent", plain(promptFor("long")), account.env);
      }),
  };
  for (const [route, start] of Object.entries(starts).filter(([, start]) => start)) {
    scenario(`${agent}/control/stop-${route}`, async ({ machine, account, ...afar }, { expect }) => {
      await start(machine, account);
      await machine.longCommand();
      const state = await afar.control(await afar.runWhere(() => true, "the run"), "stop");
      expect([await state(), (await afar.ended()).status]).toEqual(["taken", "cancelled"]);
      await afar.nothingLeft(route === "run" ? /./ : /sleep 900/);
    });
  }
}

const ANSWERS = [
  { name: "allow", action: "allow", state: "taken", ran: true },
  { name: "deny", action: "deny", state: "taken", ran: false },
  { name: "keyboard-first", action: "deny", state: "too_late", ran: true },
];

for (const { name, action, state, ran } of ANSWERS) {
  scenario(`claude/control/${name}`, async ({ machine, account, ...afar }, { expect, onTestFinished }) => {
    const { command, ready, question } = AGENTS.claude.screen;
    const link = await startLink(service.url, onTestFinished);
    shareAll(account.env.RUNFEED_HOME, link.url);
    await installHooks(machine, account, ["--allow-control"]);
    const pane = await startPane(machine, [...command(true), promptFor("permission")], ready, {
      ...account.env,
      RUNFEED_URL: link.url,
    });
    const hasRun = () => existsSync(join(machine.repo, "approved.txt"));
    await pane.shows(question);
    const run = await afar.runWhere(({ waiting }) => waiting, "the wait");
    expect(run.waiting.detail).toContain("touch approved.txt");

    // The service must not hear of the keyboard's answer before it takes the other, or it would refuse that with a 409.
    const release = link.stall();
    if (state === "too_late") {
      pane.press("Enter");
      await eventually(hasRun, "the command to run");
    }
    const result = await afar.control(run, action);
    release();
    expect(await result()).toBe(state);
    expect(await afar.ended()).toMatchObject({ status: "succeeded", toolCalls: { total: 1, failed: ran ? 0 : 1 } });
    expect(hasRun()).toBe(ran);
  });
}
