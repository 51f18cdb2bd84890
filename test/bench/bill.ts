import { nextPoll } from "../../lib/contract/following.ts";
import { heartbeat, range, runEnd, runStart } from "../support/events.ts";
import { startReceiver } from "../support/receiver.ts";
import { noUsage, startMeteredStack } from "./metered-stack.ts";
import { dollarsOf, standingDollars } from "./prices.ts";
import { round } from "./stats.ts";
import type { Workload } from "./workload.ts";

const MONTH_SECONDS = 730 * 3_600;
/** Eight hours a day, 22 days a month. */
const WORKING_SECONDS = 176 * 3_600;
const AGENTS = 20;
const RUN_SECONDS = 300;
const CALL_EVERY_SECONDS = 10;
const HEARTBEAT_EVERY_SECONDS = 20;
const LIST_EVERY_SECONDS = 5;
const IDLE_SECONDS = 3_600;

/** What an agent sends in a given second of its run. Each call is two appends, and brings the run's totals. */
function eventsAt(second: number, agent, workload: Workload) {
  const labels = { agent: "claude", agentSession: `session-${agent.index}` };
  if (second === 0) return [runStart({ runId: "r", objective: "Fix the build", labels })];
  if (second === RUN_SECONDS - 1) return [runEnd()];
  const step = (second + agent.index) % CALL_EVERY_SECONDS;
  if (step === 0) {
    const [call] = workload.take(1);
    agent.call = { ...call, startedAt: undefined, endedAt: undefined };
    return [{ type: "tool_start", callId: call.callId, tool: call.tool, args: call.args }];
  }
  if (step === 2 && agent.call) {
    const models = { model: { input: second * 2_000, output: second * 20, costUsd: second / 500 } };
    return [agent.call, { type: "usage", runId: "r", models }];
  }
  return second % HEARTBEAT_EVERY_SECONDS === 5 ? [heartbeat()] : [];
}

/** Dollars a month on AWS at list prices, from what some simulated minutes use. */
export async function bill(workload: Workload) {
  const stack = await startMeteredStack();
  const receiver = await startReceiver();
  await stack.api.ok("POST", "/v1/subscriptions", { url: receiver.url });
  const api = await stack.api.withKey({ scopes: ["ingest", "read"] });
  const agents = range(AGENTS).map((index) => ({ index, session: api.session(), nextSeq: 0, pollAt: 0 }));

  async function follow(agent) {
    if (stack.clock.now < agent.pollAt) return;
    const page = await agent.session.page(`since_seq=${agent.nextSeq}&limit=200&full=true`);
    Object.assign(agent, { nextSeq: page.nextSeq, pollAt: stack.clock.now + nextPoll(page).pauseMs });
  }

  /** What each part uses in `seconds`, as a rate a second. */
  async function simulate(seconds: number, parts: Record<string, (second: number) => Promise<unknown>>) {
    const used = Object.fromEntries(Object.keys(parts).map((name) => [name, noUsage()]));
    for (const second of range(seconds)) {
      for (const [name, act] of Object.entries(parts)) await stack.charge(used[name], () => act(second));
      stack.clock.now += 1_000;
    }
    return Object.fromEntries(Object.entries(used).map(([name, usage]) => [name, sum([usage, 1 / seconds])]));
  }
  const sweep = async (second: number) => second % 60 === 59 && stack.sweep().then(stack.drain);

  const idle = await simulate(IDLE_SECONDS, { sweep });
  const idleMetrics = stack.metrics.size;
  const busy = await simulate(RUN_SECONDS, {
    async agents(second) {
      for (const agent of agents) {
        const events = eventsAt(second, agent, workload);
        const { rejected = [] } = events.length ? await agent.session.append(...events) : {};
        if (rejected.length) throw new Error(rejected[0].message);
      }
      await stack.drain();
    },
    sweep,
    async followers() {
      for (const agent of agents) await follow(agent);
    },
    list: async (second) => second % LIST_EVERY_SECONDS === 0 && api.ok("GET", "/v1/runs"),
  });
  if (receiver.requests.length !== AGENTS) throw new Error(`${receiver.requests.length} webhooks came`);

  const [first] = agents;
  await simulate(60, { follower: () => follow(first) });
  const { follower } = await simulate(IDLE_SECONDS, { follower: () => follow(first) });
  const held = noUsage();
  await stack.charge(held, () => first.session.page(`since_seq=${first.nextSeq}&wait=20`));
  await Promise.all([receiver.close(), stack.close()]);

  const resting = MONTH_SECONDS - WORKING_SECONDS;
  const working = sum([busy.agents, WORKING_SECONDS], [busy.sweep, WORKING_SECONDS], [idle.sweep, resting]);
  const watching = sum([busy.followers, WORKING_SECONDS], [busy.list, WORKING_SECONDS], [follower, AGENTS * resting]);
  const standing = standingDollars();
  const columns = {
    Idle: dollarsOf(sum([idle.sweep, MONTH_SECONDS]), standing(idleMetrics)),
    "20 agents": dollarsOf(working, standing(stack.metrics.size)),
    "20 agents, watched": dollarsOf(sum([working, 1], [watching, 1]), standing(stack.metrics.size)),
    "An idle follower": dollarsOf(sum([follower, MONTH_SECONDS])),
    "One that holds wait=20": dollarsOf(sum([held, MONTH_SECONDS / 20])),
  };
  return Object.keys(columns.Idle).map((measure) => ({
    measure,
    ...Object.fromEntries(Object.entries(columns).map(([name, dollars]) => [name, round(dollars[measure])])),
  }));
}

/** Of usages, each times a factor. */
const sum = (...terms) =>
  Object.fromEntries(
    Object.keys(noUsage()).map((name) => [
      name,
      terms.reduce((total, [usage, times]) => total + usage[name] * times, 0),
    ]),
  );
