import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { statIfThere } from "../../lib/capture/sessions/json-lines.ts";
import { findConnection } from "../../recorder/connection.ts";
import { instanceOption } from "../options.ts";
import { timeOption } from "../read/run-filter.ts";
import { Bookmarks } from "../watch/bookmarks.ts";
import { agentFolders, type Folder, namedFolder } from "../watch/folders.ts";
import { announceWatching } from "../watch/lock.ts";
import { Service } from "../watch/outbox.ts";
import { Reporter } from "../watch/reporter.ts";
import { Watcher } from "../watch/watcher.ts";

const DEFAULT_SINCE = "7d";

export function register(program: Command): void {
  program
    .command("watch")
    .summary("follow every agent on this machine")
    .description("Follow the files in which agents save their sessions, until stopped. It changes none of them.")
    .argument("[folders...]", "look here, instead of where each agent keeps its sessions")
    .addOption(instanceOption("the agent's name"))
    .addOption(
      new Option("--since <time>", "also store the sessions that changed since then: an age, or a date in UTC")
        .argParser(timeOption)
        .default(timeOption(DEFAULT_SINCE), DEFAULT_SINCE),
    )
    .action(watch);
}

function existingFolder(path: string): Folder {
  const stats = statIfThere(path);
  if (stats?.isDirectory()) return namedFolder(resolve(path));
  throw new Error(`${path}: ${stats ? "it is a file. Name its folder, or use runfeed import" : "no such folder"}.`);
}

async function watch(paths: string[], { instance, since }: { instance?: string; since: number }): Promise<void> {
  const folders = paths.length > 0 ? paths.map(existingFolder) : agentFolders(process.env);
  const bookmarks = new Bookmarks(findConnection().key, instance);
  // A closed terminal or pipe must not stop the recording.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
  // A bookmark moves only once the service has what came before it, so there is nothing to finish first.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
  announceWatching();
  const service = new Service(new Reporter());
  await new Watcher(folders, since, { service, bookmarks, instance }).run();
}
