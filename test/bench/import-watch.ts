import { appendFileSync, mkdirSync, readFileSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startCli } from "../support/cli.ts";
import { claude, transcript } from "../support/records.ts";
import { until } from "../support/wait.ts";
import { startRunfeed, timelineOf } from "./servers.ts";
import { median, round, timed } from "./stats.ts";

/** Each recent session holds a screenshot, which is read and not stored. The old ones are only looked at. */
const RECENT = { files: 1_000, imageChars: 1_000_000, days: 1 };
const OLD = { files: 9_000, imageChars: 100, days: 30 };
const IDLE = { files: 5_000, imageChars: 100, days: 1, settleMs: 30_000, measureMs: 60_000 };
const CLOCK_TICKS = 100;
const SIZE = `${(RECENT.files * RECENT.imageChars) / 1e6} MB in ${RECENT.files + OLD.files} files`;
const PROJECTS = 100;
const CALLS = 15;
const HISTORY_TIMEOUT_MS = 600_000;

function write(folder: string, index: number, id: string, records) {
  const path = join(folder, `project-${index % PROJECTS}`, `${id}.jsonl`);
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  return path;
}

function writeHistory(folder: string, name: string, { files, imageChars, days }) {
  const image = [{ type: "image", source: { media_type: "image/png", data: "A".repeat(imageChars) } }];
  const turn = [claude.prompt("Look"), claude.call("c"), claude.output("c", image), claude.say("Seen")];
  for (let index = 0; index < files; index++) {
    const at = Date.now() - days * 86_400_000 - index * 1000;
    const records = transcript(turn, `${name}-${index}`).map((record) => ({ ...record, timestamp: new Date(at) }));
    utimesSync(write(folder, index, `${name}-${index}`, records), at / 1000, at / 1000);
  }
}

/** All that a process has read, its own code included. Only Linux says. */
function megabytesRead(pid: number) {
  if (process.platform !== "linux") return undefined;
  return round(Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]) / 1e6, 1);
}

/** Processor seconds so far, and resident megabytes. Only Linux says. */
function usageOf(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  const residentKb = Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
  return { seconds: (Number(fields[11]) + Number(fields[12])) / CLOCK_TICKS, megabytes: residentKb / 1000 };
}

/** What `runfeed watch` costs while nothing happens, in the process that has just stored the whole history. */
export async function idleWatching() {
  const runfeed = await startRunfeed();
  const folder = join(runfeed.home, "projects");
  writeHistory(folder, "idle", IDLE);
  const cli = startCli(["watch", folder, "--instance", "bench"], { home: runfeed.home });
  try {
    await until(() => cli.output.stdout.includes("Read the history"), "the history", HISTORY_TIMEOUT_MS);
    await sleep(IDLE.settleMs);
    const before = usageOf(cli.child.pid);
    await sleep(IDLE.measureMs);
    const { seconds, megabytes } = usageOf(cli.child.pid);
    const share = ((seconds - before.seconds) * 1000) / IDLE.measureMs;
    return [
      { measure: `${IDLE.files} sessions`, "% of a core": round(share * 100), "resident MB": Math.round(megabytes) },
    ];
  } finally {
    cli.child.kill("SIGKILL");
    await cli.exited;
    await runfeed.close();
  }
}

/** `runfeed watch` on a history of 1 GB: what it reads at each start, and how soon a new call is on the feed. */
export async function watching() {
  const runfeed = await startRunfeed();
  const folder = join(runfeed.home, "projects");
  let cli: ReturnType<typeof startCli> | undefined;
  let count = 0;

  async function stop() {
    cli?.child.kill("SIGKILL");
    await cli?.exited;
  }

  async function start(measure: string, meanwhile = async () => {}) {
    await stop();
    const ms = await timed(async () => {
      cli = startCli(["watch", folder, "--instance", "bench"], { home: runfeed.home });
      await until(() => cli.output.stdout.includes("Watching"));
      await meanwhile();
      await until(() => cli.output.stdout.includes("Read the history"), "the history", HISTORY_TIMEOUT_MS);
    });
    return { measure, seconds: round(ms / 1000), "MB read": megabytesRead(cli.child.pid) };
  }

  async function calls(measure: string, sessionOf: (index: number) => string) {
    const delays = [];
    for (let left = CALLS; left > 0; left--) {
      const index = count++;
      const [sessionId, callId] = [sessionOf(index), `live-${index}`];
      const records = transcript([claude.prompt(`Go ${index}`), claude.call(callId)], sessionId);
      await sleep((index % 7) * 40);
      write(
        folder,
        index,
        sessionId,
        records.map((record) => ({ ...record, uuid: `${callId}${record.uuid}`, timestamp: new Date() })),
      );
      const feed = () => runfeed.call("GET", timelineOf(sessionId)).catch(() => undefined);
      delays.push(await timed(() => until(async () => (await feed())?.text.includes(`"${callId}"`))));
    }
    return { measure, seconds: round(median(delays) / 1000), slowest: round(Math.max(...delays) / 1000) };
  }

  try {
    writeHistory(folder, "recent", RECENT);
    writeHistory(folder, "old", OLD);
    const rows = [];
    const duringHistory = async () => void rows.push(await calls("A call, while history is read", (n) => `new-${n}`));
    rows.unshift(await start(`First start on ${SIZE}`, duringHistory));
    rows.push(await start("Start after kill -9"));
    rows.push(await calls("A call in a new session", (index) => `new-${index}`));
    rows.push(await calls("A call in a resumed session", (index) => `recent-${index}`));
    return rows;
  } finally {
    await stop();
    await runfeed.close();
  }
}
