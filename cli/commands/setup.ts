import { createInterface } from "node:readline";
import type { Command } from "commander";
import type { Change } from "../../recorder/setup/change.ts";
import { readInstallation } from "../../recorder/setup/installation.ts";
import { planSetup, type SetupOptions } from "../../recorder/setup/setup.ts";
import { planUninstall } from "../../recorder/setup/uninstall.ts";
import { nothingShared } from "../../recorder/sharing/rules.ts";
import { portOption } from "../options.ts";
import { applyEach, say } from "../record/changes.ts";

interface Consent {
  yes?: boolean;
  dryRun?: boolean;
}

const withConsent = (command: Command): Command =>
  command.option("-y, --yes", "do not ask first").option("--dry-run", "only list what would change");

export function register(program: Command): void {
  withConsent(program.command("setup"))
    .summary("record every agent on this machine, from now on")
    .description(
      "Keep `runfeed watch` running, and the local service too unless RUNFEED_URL and RUNFEED_KEY name another. It needs no root, and lists its changes first.",
    )
    .option("--phone <url>", "send notifications to this ntfy topic")
    .option("--allow-control", "let a key with the control scope answer prompts and stop runs from afar")
    .option("--no-hooks", "change no agent's settings, so some agents' prompts are not reported")
    .option("--port <port>", "the local service's port; 0 takes a free one (default: 8787, if it is free)", portOption)
    .option("--update-prices", "fetch the maintained price list once a day (--yes alone does not)")
    .option("--no-update-prices", "do not fetch it, and do not ask")
    .action(setup);
  withConsent(program.command("uninstall"))
    .summary("undo setup, and keep the data")
    .description("Stop all that runfeed keeps running, and take it out of every file that it wrote in. The data stays.")
    .action(uninstall);
}

async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface(process.stdin, process.stderr);
  // Ctrl+C and Ctrl+D close it with no answer.
  const answer = await new Promise<string | undefined>((resolve) => {
    terminal.once("close", () => resolve(undefined)).question(`${question} [y/N] `, resolve);
  });
  terminal.close();
  if (answer === undefined) throw new Error("Nothing was changed.");
  return /^y(es)?$/i.test(answer.trim());
}

/** Asks once, and only a person: `--yes` is no consent to a daily request to a third party. */
async function offerDailyPrices({ yes, dryRun }: Consent): Promise<boolean | undefined> {
  if (yes || dryRun || !process.stdin.isTTY || readInstallation()?.updatePrices !== undefined) return undefined;
  return confirm("Fetch the maintained list of model prices from its publisher once a day?");
}

/** Lists the changes, and returns whether to make them. */
async function agree(descriptions: string[], { yes, dryRun }: Consent): Promise<boolean> {
  say(descriptions.length > 0 ? `This ${dryRun ? "would" : "will"}:` : "Nothing to change.");
  for (const description of descriptions) say(`  - ${description}`);
  if (dryRun) return false;
  if (yes || descriptions.length === 0) return true;
  if (!process.stdin.isTTY) throw new Error("There is no terminal to ask on, so nothing was changed. Pass --yes.");
  if (await confirm("Go ahead?")) return true;
  throw new Error("Nothing was changed.");
}

const described = (changes: Change[]): string[] => changes.map(({ description }) => description);

async function setup(options: SetupOptions & Consent): Promise<void> {
  const updatePrices = options.updatePrices ?? (await offerDailyPrices(options));
  const { changes, notes, verify } = await planSetup({ ...options, updatePrices });
  const phone = options.phone ? ["Notify your phone's topic, and send it a test message"] : [];
  try {
    if (!(await agree([...described(changes), ...phone], options))) return;
    for (const change of changes) await change.apply();
    await verify(say);
    say(nothingShared() ?? "runfeed is recording. `runfeed open` shows the runs, and `runfeed doctor` checks it all.");
  } finally {
    for (const note of notes) say(note);
  }
}

async function uninstall(options: Consent): Promise<void> {
  const { changes, notes } = planUninstall();
  if ((await agree(described(changes), options)) && changes.length > 0 && (await applyEach(changes))) say("Done.");
  for (const note of notes) say(note);
}
