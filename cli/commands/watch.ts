import type { Command } from "commander";
import { agentFolders, namedFolder } from "../../recorder/routes/watch/scanner.ts";
import { Watcher } from "../../recorder/routes/watch/watcher.ts";
import { pinnedInstance } from "../../recorder/sharing/key-facts.ts";
import { nothingShared } from "../../recorder/sharing/rules.ts";
import { instanceOption } from "../options.ts";
import { timeOption } from "../read/run-filter.ts";
import { warn } from "../record/options.ts";
import { watchReport } from "../record/watch-report.ts";

export function register(program: Command): void {
  program
    .command("watch")
    .summary("follow every agent on this machine")
    .description("Follow the files in which agents save their sessions, until stopped. It changes none of them.")
    .argument("[folders...]", "look here, instead of where each agent keeps its sessions")
    .addOption(instanceOption("the agent's name"))
    .option(
      "--since <time>",
      "also store the sessions that changed since then: an age, or a date in UTC (default: 7d, but no turn from before a share rule)",
      timeOption,
    )
    .option("--allow-control", "let a key with the control scope stop a run or answer its prompt from afar")
    .action(watch);
}

async function watch(
  paths: string[],
  options: { instance?: string; since?: number; allowControl?: boolean },
): Promise<void> {
  const folders = paths.length > 0 ? paths.map(namedFolder) : agentFolders(process.env);
  // A closed terminal or pipe must not stop the recording.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  // A bookmark moves only once the service has what came before it, so there is nothing to finish first.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
  const advice = paths.length === 0 && nothingShared();
  if (advice) warn(advice);
  const instance = options.instance ?? (await pinnedInstance());
  await new Watcher(folders, { ...options, instance }, watchReport()).run();
}
