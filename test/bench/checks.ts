import { range, runStart } from "../support/events.ts";
import { startStack } from "../support/stack.ts";
import { cpuSeconds } from "./cpu.ts";
import { meter } from "./meter.ts";
import { median, round } from "./stats.ts";
import type { Workload } from "./workload.ts";

/** The first rounds are left out: processor time includes the compiler's threads, which are busy then. */
const [WARM_UP_ROUNDS, ROUNDS] = [5, 25];
/** Enough for several garbage collections. If only some rounds held one, the median would jump, or leave them out. */
const APPENDS_A_ROUND = { 1: 80, 20: 30 };
const SETS = {
  none: { noLoop: false },
  "none again, for the noise": { noLoop: false },
  "the loop check": undefined,
  "all that an instance can set": {
    maxCostUsd: 5,
    maxSeconds: 86_400,
    forbid: ["git push --force", "rm -rf /"],
    mustPass: "npm test",
  },
};

/** Every other call is a shell's, since those are the ones that `mustPass` must parse. */
const withCommands = (calls, from: number) =>
  calls.map((call, index) => {
    const command = `cd packages/app-${from + index} && grep -rn "TODO" src 2>&1 | head -20 && npm test`;
    return (from + index) % 2 ? { ...call, tool: "Bash", args: JSON.stringify({ command }) } : call;
  });

/** What the checks add to an append. The sets take turns with the same calls, and each figure is a median of rounds. */
export async function checks(workload: Workload) {
  const rows = [];
  for (const [size, appends] of Object.entries(APPENDS_A_ROUND)) {
    const stack = await startStack({ sweepEveryMs: 3_600_000 });
    const costOf = meter(stack.services.dynamodb);
    const runs = Object.entries(SETS).map(([name, stated]) => {
      return { name, stated, session: stack.api.session(), seconds: [], units: 0 };
    });
    for (const { session, stated } of runs) await session.append(runStart({ checks: stated }));
    await stack.settle();

    for (const turn of range(WARM_UP_ROUNDS + ROUNDS)) {
      const batches = range(appends, turn * appends).map((at) => withCommands(workload.take(Number(size)), at));
      for (const run of range(runs.length, turn).map((index) => runs[index % runs.length])) {
        const appendAll = async () => {
          for (const batch of batches) await run.session.append(...batch);
        };
        run.units += (await costOf(async () => run.seconds.push(await cpuSeconds(appendAll)))).write;
      }
    }
    const [none, ...checked] = runs;
    for (const { name, seconds, units } of checked) {
      rows.push({
        measure: `With ${name}, against none, ${size} an append`,
        "processor time": round(median(seconds.map((own, turn) => own / none.seconds[turn]).slice(WARM_UP_ROUNDS)), 3),
        "write units": round(units / none.units, 3),
      });
    }
    await stack.close();
  }
  return rows;
}
