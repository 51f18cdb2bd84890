import { type Command, Option } from "commander";
import { IMPORT_FORMATS } from "../../lib/agents/import-formats.ts";
import { createClient } from "../../lib/client/client.ts";
import { plural } from "../../lib/contract/words.ts";
import { type ImportListener, importAll } from "../../recorder/routes/import/import-all.ts";
import { FormatError } from "../../recorder/routes/import/records.ts";
import { sourcesAt } from "../../recorder/routes/import/sources.ts";
import { knownSecrets } from "../../recorder/session/spool.ts";
import { pinnedInstance } from "../../recorder/sharing/key-facts.ts";
import { recorderService } from "../../recorder/sharing/send.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { describeFile, progressOf } from "../record/import-report.ts";
import { warn } from "../record/options.ts";
import { terminalText } from "../terminal-text.ts";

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

async function importPaths(paths: string[], options: Options, command: Command): Promise<void> {
  if (paths.length === 0 && process.stdin.isTTY) throw new Error("Name a file or a folder to import, or pipe one in.");
  for (const stream of [process.stdout, process.stderr]) stream.off("error", onOutputError).on("error", onOutputError);
  const named = (paths.length > 0 ? paths : ["-"]).map(sourcesAt);
  const isOneFile = named.length === 1 && !named[0]?.isFolder;
  const inFolder = new Set(named.flatMap(({ sources, isFolder }) => (isFolder ? sources : [])));
  const client = createClient(recorderService());
  // An instance from RUNFEED_INSTANCE is only this machine's default.
  const isCopy = options.session !== undefined || command.getOptionValueSource("instance") === "cli";
  const chosen = { choice: isOneFile ? "named" : "folder" } as const;
  const instance = options.instance ?? (await pinnedInstance());
  const notify = options.notify ?? isOneFile;
  const settings = { ...options, isCopy, client, chosen, instance, notify, secrets: knownSecrets() };
  const total = { files: 0, stored: 0, passedOver: 0 };

  const listener: ImportListener = {
    progressOf,
    imported(report) {
      console.log(options.json ? JSON.stringify(report) : describeFile(report));
      const [only, ...others] = report.sessions;
      if (isOneFile && !options.json && only && only.stored + only.duplicates > 0 && others.length === 0) {
        console.log(`Read it with: runfeed tail --instance ${only.instanceId} --session ${only.sessionId}`);
      }
      total.files += 1 + report.subagents.length;
      for (const { stored, duplicates, refused, firstRefusal } of report.sessions) {
        total.stored += stored;
        if (refused === 0 || stored + duplicates > 0) continue;
        warn(`${report.file}: every event was refused. ${firstRefusal}`);
        process.exitCode = 1;
      }
    },
    skipped(source, error) {
      const message = `${source.name}: ${error.message}`;
      if (isOneFile) throw new Error(message);
      console.error(terminalText(`Skipped ${message}`));
      total.passedOver++;
      // Agents keep other JSON files beside their recordings.
      if (!inFolder.has(source) || !(error instanceof FormatError)) process.exitCode = 1;
    },
  };
  const sources = named.flatMap((each) => each.sources);
  await importAll(sources, settings, listener).catch(({ message }: Error) =>
    Promise.reject(new Error(terminalText(message))),
  );
  if (total.stored > 0 && !(await client.untilListed())) warn("The runs are stored, but are not in the lists yet.");
  if (total.files === 0) process.exitCode = 1;
  const stored = `Stored ${plural(total.stored, "event")} from ${plural(total.files, "file")}`;
  if (!isOneFile && !options.json) console.log(`${stored}; skipped ${plural(total.passedOver, "file")}.`);
}
