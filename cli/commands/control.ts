import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { type Client, createClient, type Session } from "../../lib/client/client.ts";
import type { ControlAction } from "../../lib/contract/checks.ts";
import type { Control } from "../../lib/contract/controls.ts";
import { findConnection } from "../../recorder/connection.ts";
import { countOption, instanceOption, sessionOption } from "../options.ts";
import { findTarget, type Target, type TargetOptions } from "../read/control-target.ts";
import { jsonLine } from "../read/output.ts";
import { terminalText } from "../terminal-text.ts";

interface ControlOptions extends TargetOptions {
  reason?: string;
  wait: boolean;
  json?: boolean;
}

const ACTIONS: Record<ControlAction, string> = {
  stop: "stop a run whose machine allows control",
  allow: "allow what a waiting run asks to do",
  deny: "deny what a waiting run asks to do",
};
const RESULTS: Record<Control["state"], string> = {
  sent: "Sent. The run's machine has not answered yet; `runfeed tail` will show it.",
  taken: "Taken.",
  too_late: "Too late: it had been answered, or had ended.",
  refused: "The run's machine refused it.",
};
/** 1 is left for this command's own failures. */
const EXIT_NOT_TAKEN = 2;
const LOOK_EVERY_MS = 500;
const LOOKS = 20;

export function register(program: Command): void {
  for (const action of Object.keys(ACTIONS) as ControlAction[]) {
    const command = program
      .command(action)
      .description(ACTIONS[action])
      .addOption(instanceOption("any"))
      .addOption(sessionOption(`the only one that is ${action === "stop" ? "open" : "waiting"}`))
      .option("--run <id>", "the run (default: the session's last)");
    if (action !== "stop") {
      command.option("--wait-seq <seq>", "the waiting row to answer (default: the newest)", countOption(1));
    }
    command
      .option("--reason <text>", "why, for the timeline and the agent")
      .option("--no-wait", "do not wait for the run's machine to answer")
      .option("--json", "print the control as JSON")
      .action((options: ControlOptions) => send(action, options));
  }
}

async function send(action: ControlAction, options: ControlOptions): Promise<void> {
  const client = createClient(findConnection());
  const target = await findTarget(client, action, options);
  const { session, runId, waitSeq, prompt } = target;
  console.error(`${session.instanceId} / ${session.sessionId} / ${terminalText(runId)}`);
  if (prompt) console.error(terminalText(prompt, { multiline: true }));
  if (action === "allow") await confirm(target);

  const sent = await client.controls.send(session, { action, runId, waitSeq, reason: options.reason });
  const control = options.wait ? await resultOf(client, session, sent) : sent;
  const said = [RESULTS[control.state], terminalText(control.detail ?? "")].join(" ").trim();
  console.log(options.json ? jsonLine(control) : said);
  if (control.state === "too_late" || control.state === "refused") process.exitCode = EXIT_NOT_TAKEN;
}

/** The newest prompt may not be the one that the person was told of. */
async function confirm({ prompt }: Target): Promise<void> {
  if (prompt === undefined || !process.stdin.isTTY || !process.stderr.isTTY) return;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await lines.question("Allow this? [y/N] ").finally(() => lines.close());
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new Error("Nothing was sent.");
}

async function resultOf(client: Client, session: Session, sent: Control): Promise<Control> {
  let control = sent;
  for (let looks = 0; control.state === "sent" && looks < LOOKS; looks++) {
    await sleep(LOOK_EVERY_MS);
    control = await client.controls.get(session, sent.id);
  }
  return control;
}
