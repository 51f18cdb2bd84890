import type { Command } from "commander";
import { recordCommand } from "../../recorder/routes/run/record-command.ts";
import { exitAs } from "../../recorder/system/child.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { type RecordFlags, recordOptions, warn, withRecordFlags, withStrictFlag } from "../record/options.ts";

export function register(program: Command): void {
  const command = program
    .command("run")
    .summary("run an agent, or any command, and record it live")
    .description("Run a command and record it as one run. Its input, output, signals and exit code pass through.")
    .usage("[options] -- <command> [args...]")
    .argument("<command>")
    .argument("[args...]")
    .addOption(instanceOption("the agent's or the command's name"))
    .addOption(sessionOption("the agent's own, or a new one"))
    .option("--objective <text>", "what the run is for (default: the agent's prompt, or the command line)");
  withStrictFlag(withRecordFlags(command))
    .passThroughOptions()
    .addHelpText(
      "after",
      `
Examples:
  runfeed run -- claude -p "Fix the failing test"
  runfeed run --label issue=42 -- codex exec "Fix the failing test"
  runfeed run -- pi -p "Fix the failing test"
  runfeed run --max-cost 5 --must-pass "npm test" --stop-on-break --strict -- claude -p "Fix the failing test"
  runfeed run -- npm test`,
    )
    .action(run);
}

async function run(command: string, args: string[], flags: RecordFlags): Promise<void> {
  const exit = await recordCommand([command, ...args], recordOptions(flags), {
    warn,
    recording({ instanceId, sessionId }) {
      if (process.stderr.isTTY) warn(`recording as instance ${instanceId}, session ${sessionId}`);
    },
  });
  await exitAs(exit);
}
