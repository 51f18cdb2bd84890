import { type Command, Option } from "commander";
import { IMPORT_FORMATS } from "../../lib/agents/import-formats.ts";
import { createClient } from "../../lib/client/client.ts";
import { drain } from "../../lib/client/drain.ts";
import { diskSpool } from "../../lib/client/spool.ts";
import { plural } from "../../lib/contract/words.ts";
import { findConnection } from "../../recorder/connection.ts";
import { importAll } from "../import/import-all.ts";
import { sourcesAt } from "../import/sources.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { knownSecrets, spoolFolder } from "../record/spool.ts";

interface Options {
  instance?: string;
  session?: string;
  format?: string;
  notify?: boolean;
  keepOpen?: boolean;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("import")
    .summary("store recorded agent runs, or an export")
    .description("Store recorded runs with their own times. Importing a file again adds only what is new.")
    .argument("[paths...]", "files, folders, or - for standard input")
    .addOption(instanceOption("the agent's name"))
    .addOption(sessionOption("the one the file names"))
    .addOption(new Option("--format <name>", "instead of recognising it").choices(Object.keys(IMPORT_FORMATS)))
    .option("--notify", "send notifications (default for one file)")
    .option("--no-notify", "send none (default for a folder or several files)")
    .option("--keep-open", "the file is still growing: do not end its last run unless it says so")
    .option("--json", "print one JSON report a file")
    .action(importPaths);
}

/** A reader that has had enough of the report, such as `head`, must not leave the import half done. */
function onOutputError(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") process.exitCode = 1;
}

async function importPaths(paths: string[], options: Options): Promise<void> {
  if (paths.length === 0 && process.stdin.isTTY) throw new Error("Name a file or a folder to import, or pipe one in.");
  for (const stream of [process.stdout, process.stderr]) stream.off("error", onOutputError).on("error", onOutputError);
  const named = (paths.length > 0 ? paths : ["-"]).map(sourcesAt);
  const isOneFile = named.length === 1 && !named[0]?.isFolder;
  const connection = findConnection();
  const client = createClient(connection);
  const settings = { ...options, client, notify: options.notify ?? isOneFile, secrets: knownSecrets() };
  // What hooks have spooled goes first, so that a transcript is compared with all of it.
  await drain(client, diskSpool(spoolFolder(), connection.key), { retry: { attempts: 1 } });

  const total = await importAll(named, settings, isOneFile);
  if (total.files === 0) process.exitCode = 1;
  if (!isOneFile && !options.json) {
    console.log(
      `Stored ${plural(total.stored, "event")} from ${plural(total.files, "file")}; skipped ${plural(total.passedOver, "file")}.`,
    );
  }
}
