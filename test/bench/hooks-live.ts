// The part of the `hooks` benchmark that runs inside the network namespace. It prints its rows as one line of JSON.
import { join } from "node:path";
import { AGENTS } from "../live/agents.ts";
import { eventually, RUNFEED, startMachine } from "../live/rig/machine.ts";
import { SCRIPTS } from "../live/scripts.ts";
import { range } from "../support/events.ts";
import { median, round, timed } from "./stats.ts";

const CALLS = 25;
const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 9);
const SETUPS = { "no hooks": undefined, hooks: [], "hooks and --allow-control": ["--allow-control"] };

SCRIPTS.many = [...range(CALLS).map((index) => ({ calls: [{ shell: `echo ${index}` }] })), { say: "All done." }];

const cleanUps = [];
const machine = await startMachine("hooks-benchmark", (cleanUp) => cleanUps.push(cleanUp));
const { api, env } = await machine.account("hooks");

async function succeed(label: string, command: string[]) {
  const { exited, output } = machine.start(label, command, env);
  if ((await exited()).code !== 0) throw new Error(`${label} failed: ${output.stdout}${output.stderr}`);
}

const setups = [];
for (const [name, flags] of Object.entries(SETUPS)) {
  const file = join(machine.path, `settings-${setups.length}.json`);
  if (flags) await succeed("hooks", [...RUNFEED, "hooks", "--write", file, ...flags]);
  setups.push({ name, args: flags ? ["--settings", file] : [], times: [] });
}

let recorded = 0;
async function play({ args }) {
  const ms = await timed(() => succeed("claude", [...AGENTS.claude.plain("SCN:many"), ...args]));
  if (args.length > 0) recorded++;
  // Hooks that recorded nothing would cost nothing.
  const isWhole = ({ status, toolCalls }) => status === "succeeded" && toolCalls.total === CALLS;
  const whole = async () => (await api.ok("GET", "/v1/runs")).runs.filter(isWhole).length;
  await eventually(async () => (await whole()) === recorded, `a run of ${CALLS} calls`, 60_000);
  return ms;
}

// The first run fills the caches. After it the set-ups take turns, so that a busy spell falls on them all.
await play(setups[1]);
for (const turn of range(ROUNDS)) {
  for (const setup of range(setups.length, turn).map((index) => setups[index % setups.length])) {
    setup.times.push(await play(setup));
  }
}
const rows = setups.map(({ name, times }) => ({
  measure: `Claude Code, ${CALLS} calls, ${name}`,
  "median s": round(median(times) / 1000),
  "against no hooks": round(median(times) / median(setups[0].times)),
}));
for (const cleanUp of cleanUps) await cleanUp();
console.log(JSON.stringify(rows));
process.exit();
