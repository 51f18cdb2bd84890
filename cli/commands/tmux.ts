import { type Command, InvalidArgumentError } from "commander";
import { recordPane } from "../../recorder/routes/tmux/record-pane.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { type RecordFlags, recordOptions, warn, withRecordFlags, withStrictFlag } from "../record/options.ts";
import { terminalText } from "../terminal-text.ts";

interface Flags extends RecordFlags {
  send?: string;
  until?: RegExp;
  socket?: string;
}

function pattern(source: string): RegExp {
  try {
    return new RegExp(source, "m");
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

function instruction(typed: string): string {
  const text = typed.replaceAll("\r\n", "\n").trimEnd();
  if (!text) throw new InvalidArgumentError("It is empty.");
  if (/[^\P{Cc}\n\t]/u.test(text))
    throw new InvalidArgumentError("It holds a control character, which the pane would take as a key.");
  return text;
}

export function register(program: Command): void {
  const command = program
    .command("tmux")
    .summary("record a tmux pane as a run, or drive one task through it")
    .description(
      "Record a tmux pane until its agent's turn ends, its command exits or --until matches. Exits 0 if the run succeeded.",
    )
    .argument("<target>", "a pane as tmux names it, such as work, work:1.0 or %3")
    .option("--send <text>", "type this and Enter, and record it as the run's command", instruction)
    .option("--until <regex>", "for a program that is no known agent: end the run when new text matches", pattern)
    .option("--socket <name or path>", "the tmux server, if not the default one")
    .addOption(instanceOption("the agent's name, or tmux"))
    .addOption(sessionOption("the agent's own, or a new one"));
  withStrictFlag(withRecordFlags(command)).action(record);
}

async function record(target: string, flags: Flags): Promise<void> {
  const { send, until, socket } = flags;
  const stopped = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => stopped.abort());
  let paneId = "";
  const options = { ...(await recordOptions(flags)), target, send, until, socket, signal: stopped.signal };
  const { status, detail, code } = await recordPane(options, {
    warn,
    found({ id, hasAgent }) {
      paneId = id;
      if (hasAgent && !send) console.log("The run is the agent's turn, and ends with it. Ctrl-C cancels it.");
      if (!hasAgent && !until)
        console.log("With no --until, the run lasts until the pane's command exits. Ctrl-C cancels it.");
    },
    recording: ({ instanceId, sessionId }) =>
      console.log(`Recording pane ${paneId} as instance ${instanceId}, session ${sessionId}`),
  });
  console.log(terminalText([status, detail].filter(Boolean).join(": ")));
  process.exitCode = code ?? (status === "succeeded" ? 0 : 1);
}
