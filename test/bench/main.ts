// npm run bench -- [--recordings DIR] [NAME…]
import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { bill } from "./bill.ts";
import { changes } from "./changes.ts";
import { checks } from "./checks.ts";
import { hooks } from "./hooks.ts";
import { importSpeed } from "./import-speed.ts";
import { idleWatching, watching } from "./import-watch.ts";
import { latency } from "./latency.ts";
import { lists } from "./lists.ts";
import { loadTime } from "./load-time.ts";
import { longSession } from "./long-session.ts";
import { memory } from "./memory.ts";
import { neighbours } from "./neighbours.ts";
import { panes } from "./panes.ts";
import { runs } from "./runs.ts";
import { storm } from "./storm.ts";
import { throughput } from "./throughput.ts";
import { units } from "./units.ts";
import { loadWorkload } from "./workload.ts";
import { year } from "./year.ts";

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const BENCHMARKS = {
  units,
  throughput,
  latency,
  "long-session": longSession,
  "load-time": loadTime,
  memory,
  panes,
  runs,
  year,
  checks,
  bill,
  lists,
  storm,
  neighbours,
  import: importSpeed,
  watch: watching,
  "idle-watch": idleWatching,
  hooks,
  changes,
};

const { values, positionals } = parseArgs({ options: { recordings: { type: "string" } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) throw new Error(`There is no benchmark ${unknown}. Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);

const workload = await loadWorkload(values.recordings);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
);
console.log(`Text: ${workload.description}`);
for (const name of positionals.length ? positionals : Object.keys(BENCHMARKS)) {
  console.log(`\n${name}`);
  const rows = await BENCHMARKS[name](workload);
  console.table(Object.fromEntries(rows.map(({ measure, ...figures }) => [measure, figures])));
}
