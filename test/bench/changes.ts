import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runCli } from "../support/cli.ts";
import { range } from "../support/events.ts";
import { tempFolder } from "../support/folders.ts";
import { folderAt } from "../support/repository.ts";
import { startStack } from "../support/stack.ts";
import { until } from "../support/wait.ts";
import { median, round, timed } from "./stats.ts";

const FILES = 100_000;
const FILES_A_FOLDER = 50;
const ROUNDS = 5;

/** What observing a large working tree adds to the start of a wrapped command, and to a hook. */
export async function changes() {
  const [stack, temp] = [await startStack(), tempFolder()];
  const places = { "no repository": join(temp.path, "empty"), "100,000 files": join(temp.path, "large") };
  const large = places["100,000 files"];
  mkdirSync(places["no repository"]);
  for (const n of range(FILES)) {
    const folder = join(large, `${Math.floor(n / FILES_A_FOLDER ** 2)}`, `${Math.floor(n / FILES_A_FOLDER)}`);
    if (n % FILES_A_FOLDER === 0) mkdirSync(folder, { recursive: true });
    // Few contents keep the set-up quick. A look at the tree reads no clean file.
    writeFileSync(join(folder, `${n}.txt`), `${n % 100}\n`);
  }
  folderAt(large).sh("git init -q; git add -A; git commit -qm First; git status");

  const home = join(temp.path, "home");
  const env = { RUNFEED_URL: stack.url, RUNFEED_KEY: stack.rootKey, HOME: home };
  const figures = Object.fromEntries(
    Object.keys(places).map((name) => [name, { start: [], end: [], hook: [], observed: 0 }]),
  );
  for (const turn of range(ROUNDS)) {
    for (const [name, cwd] of Object.entries(places)) {
      const session = stack.api.session();
      const target = ["--instance", session.instanceId, "--session", session.sessionId];
      const script = 'console.log(Date.now()); fs.appendFileSync("edited", "x\\n")';
      const began = Date.now();
      const { stdout } = await runCli(["run", ...target, "--", process.execPath, "-e", script], { home, env, cwd });
      figures[name].start.push(Number(stdout) - began);
      figures[name].end.push(Date.now() - Number(stdout));
      const [end] = await until(async () => session.rows("run_end"));
      // The edit comes at once, so it is observed only if the first look was done before the command started.
      if (end.changes?.totals.added === 1) figures[name].observed++;

      const hook = (hook_event_name: string) => {
        const transcript_path = join(temp.path, `${session.sessionId}.jsonl`);
        const payload = { hook_event_name, session_id: `s${turn}${name.length}`, transcript_path, cwd, prompt: "Go" };
        return runCli(["hooks", "claude-code"], { home, env, cwd, input: JSON.stringify(payload) });
      };
      figures[name].hook.push(await timed(() => hook("UserPromptSubmit")));
      await hook("SessionEnd");
    }
  }
  await stack.close();
  temp.remove();
  return Object.entries(figures).map(([name, { start, end, hook, observed }]) => ({
    measure: `Median ms, ${name}`,
    "until the command starts": round(median(start), 0),
    "slowest start": Math.max(...start),
    "from there to the exit": round(median(end), 0),
    "a prompt's hook": round(median(hook), 0),
    "edits observed": `${observed} of ${ROUNDS}`,
  }));
}
