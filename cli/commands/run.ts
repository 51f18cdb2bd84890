import { type Command, InvalidArgumentError } from "commander";
import { MAX_COMMAND_CHARS } from "../../lib/contract/check-limits.ts";
import { recordCommand } from "../../recorder/routes/run/record-command.ts";
import { exitAs } from "../../recorder/system/child.ts";
import { secondsOption } from "../check-options.ts";
import { instanceOption, sessionOption } from "../options.ts";
import { type RecordFlags, recordOptions, warn, withRecordFlags, withStrictFlag } from "../record/options.ts";

interface RunFlags extends RecordFlags {
  verify?: string;
  verifyTimeout?: number;
  allowTestChanges?: boolean;
  passKey?: boolean;
}

function verifyOption(line: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError("Give it once. For two commands, join them with &&.");
  if (line.trim() && line.length <= MAX_COMMAND_CHARS) return line;
  throw new InvalidArgumentError(`Expected a command, of at most ${MAX_COMMAND_CHARS} characters.`);
}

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
    .option("--verify <command>", "when the run has succeeded, run this and check that it passes", verifyOption)
    .option("--verify-timeout <time>", "how long that may take (default: 30m)", secondsOption)
    .option("--allow-test-changes", "let --verify be met even if the run changed the tests")
    .option("--pass-key", "leave RUNFEED_KEY in the command's environment")
    .passThroughOptions()
    .addHelpText(
      "after",
      `
Examples:
  runfeed run -- claude -p "Fix the failing test"
  runfeed run --label issue=42 -- codex exec "Fix the failing test"
  runfeed run -- pi -p "Fix the failing test"
  runfeed run --verify "npm test" --strict -- claude -p "Fix the failing test" --allowedTools Bash,Edit
  runfeed run -- npm test`,
    )
    .action(run);
}

async function run(command: string, args: string[], flags: RunFlags): Promise<void> {
  const { verify: line, verifyTimeout: timeoutSeconds, allowTestChanges, passKey } = flags;
  if (!line && (timeoutSeconds || allowTestChanges))
    throw new Error(`${timeoutSeconds ? "--verify-timeout" : "--allow-test-changes"} needs --verify.`);
  const verify = line ? { line, timeoutSeconds, allowTestChanges } : undefined;
  const exit = await recordCommand(
    [command, ...args],
    { ...(await recordOptions(flags)), verify, passKey },
    {
      warn,
      recording({ instanceId, sessionId }) {
        if (process.stderr.isTTY) warn(`recording as instance ${instanceId}, session ${sessionId}`);
      },
    },
  );
  await exitAs(exit);
}
