import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { useUsers } from "../support/agents.ts";
import { pretendMachine, priced, processInfo, screens, startPane } from "../support/pretend-agents.ts";
import { claude } from "../support/records.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { until } from "../support/wait.ts";

const stack = useStack();
const newUser = useUsers(stack);

/** Plays one turn that `routes` record, in a tenant of its own, up to a second call that is still open. */
async function play(routes: string[], onTestFinished, flags = {}) {
  const api = await newTenant(stack);
  const m = pretendMachine({ url: stack.url, rootKey: api.key }, newUser(), onTestFinished);
  m.env.RUNFEED_INSTANCE = "";
  execFileSync("git", ["init", "-q", "-b", "fix/login", m.home]);
  execFileSync("git", ["-C", m.home, "remote", "add", "origin", "https://example.test/acme/shop.git"]);
  const hook = (hook_event_name) =>
    routes.includes("hooks") ? m.hook({ hook_event_name, prompt_id: "p1" }, ...(flags.hooks ?? [])) : ":";
  const inPane = routes.includes("tmux");
  const calls = [priced(claude.call("a"), "m1"), claude.output("a", "no", true), priced(claude.call("b"), "m2")];
  const lines = [
    'echo $$ > "$HOME/pid"',
    ...(inPane ? [m.status("idle"), screens.prompt(), "read task", screens.work] : []),
    ...[m.status("busy"), hook("UserPromptSubmit"), m.claudeBegins("Go", "p1"), m.claudeWrites(...calls)],
    ...[m.awaits("go"), m.claudeWrites(claude.output("b"), priced(claude.say("Done"), "m3")), hook("Stop")],
    ...(inPane ? [m.status("idle"), screens.prompt(), "read never"] : [hook("SessionEnd")]),
  ];

  const watch = routes.includes("watch") ? m.runfeed("watch", ...(flags.watch ?? [])) : undefined;
  if (watch) await until(() => watch.output.stdout.includes("Read the history"));
  let wrapper: { exited: Promise<unknown> };
  if (inPane) {
    const { follow } = await startPane(m, onTestFinished, ["env", m.program("claude", ...lines)]);
    wrapper = follow("--send", "Go", ...(flags.tmux ?? []));
  } else if (routes.includes("run"))
    wrapper = m.runfeed("run", ...(flags.run ?? []), "--", m.program("claude", ...lines));
  else m.startAgent(...lines);

  const runs = async () => (await api.ok("GET", "/v1/runs")).runs;
  const { instanceId, sessionId, labels } = await until(async () => (await runs())[0], "the run");
  const session = api.session(instanceId, sessionId);
  const open = await until(async () => {
    const { run } = await session.page();
    return run.toolCalls.total === 2 && run.tokens?.input === 200 && run;
  }, "the open run's calls and tokens");
  return {
    ...{ m, open: { ...open, labels } },
    async ended() {
      await wrapper?.exited;
      await until(async () => (await session.page()).run.status, "the end");
      const pid = Number(await m.line("pid"));
      if (processInfo(pid)) process.kill(pid, "SIGKILL");
      await until(() => !m.isFollowed(), "the hooks to finish");
      watch?.child.kill("SIGTERM");
      await watch?.exited;
      expect((await m.runfeed("import", "--notify", m.transcript).exited).code).toBe(0);
      await stack.settle();
      return { runs: await runs(), finished: await api.readAll("/v1/events", "&types=run.finished") };
    },
  };
}

describe("one turn that two routes see, and that is then imported", () => {
  it.for([
    ["run hooks", { run: ["--instance", "ci", "--session", "job-1"] }, "ci/job-1"],
    ["run watch", { run: ["--session", "job-1"], watch: ["--instance", "laptop"] }, "claude/job-1"],
    ["hooks watch", { hooks: ["--instance", "desk"] }, "desk/s1"],
    ["hooks watch", { watch: ["--instance", "laptop"] }, "claude/s1"],
    ["tmux hooks", {}, "claude/s1"],
    ["tmux watch", { tmux: ["--instance", "pane"] }, "pane/s1"],
  ])("is one run and one run.finished by %s with %j", async ([routes, flags, place], { onTestFinished }) => {
    const { m, ended } = await play(routes.split(" "), onTestFinished, flags);
    m.go("go");
    const { runs, finished } = await ended();
    expect(runs.map(({ instanceId, sessionId }) => `${instanceId}/${sessionId}`)).toEqual([place]);
    expect(runs).toMatchObject([{ status: "succeeded", toolCalls: { total: 2, failed: 1 }, tokens: { input: 300 } }]);
    expect(finished).toMatchObject([{ data: { status: "succeeded" } }]);
  });
});

it.for([
  ["run", "failed"],
  ["tmux", "failed"],
  ["hooks", "lost"],
])(
  "has the spend and repository of a run by %s while it is open, and once it is killed",
  async ([route, status], { onTestFinished }) => {
    const { m, open, ended } = await play([route], onTestFinished);
    const known = {
      labels: { repo: "acme/shop", branch: "fix/login", agent: "claude", agentSession: "s1" },
      ...{ tokens: { input: 200, output: 20 }, costUsd: expect.closeTo(0.0009, 6), costSource: "estimated" },
    };
    expect(open).toMatchObject({ ...known, status: null });
    process.kill(Number(await m.line("pid")), "SIGKILL");
    const { runs, finished } = await ended();
    expect(runs).toMatchObject([{ ...known, status }]);
    expect(finished).toMatchObject([{ data: { ...known, status } }]);
  },
);
