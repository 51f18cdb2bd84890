import type { Command } from "commander";
import { repoLabels } from "../../lib/capture/repo.ts";
import { createClient } from "../../lib/client/client.ts";
import { findConnection } from "../../recorder/connection.ts";
import { actionsLabels } from "../../recorder/report/actions.ts";
import { chooseRun } from "../../recorder/report/choose-run.ts";
import { markdownReport } from "../../recorder/report/markdown.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { jsonLine, openOutput } from "../read/output.ts";

interface Options {
  instance?: string;
  session?: string;
  run?: string;
  json?: boolean;
}

export function register(program: Command): void {
  program
    .command("report")
    .description("print a run as Markdown: its task, outcome, checks, changes and cost")
    .addOption(instanceOption("any"))
    .addOption(sessionOption("the latest of this repository"))
    .option("--run <id>", "the run (default: the session's last)")
    .option("--json", "print the run's record in place of Markdown")
    .addHelpText("after", "\nExample:\n  runfeed report | gh pr comment --body-file -")
    .action(report);
}

async function report({ instance, session, run: runId, json }: Options): Promise<void> {
  const here = { ...repoLabels(process.cwd()), ...actionsLabels() };
  const run = await chooseRun(
    createClient(findConnection()),
    { instanceId: instance, sessionId: session, runId },
    here,
  );
  await openOutput()([json ? jsonLine(run) : markdownReport(run).trimEnd()]);
}
