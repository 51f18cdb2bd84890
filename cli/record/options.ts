import { type Command, InvalidArgumentError, Option } from "commander";
import type { Labels } from "../../lib/contract/terms.ts";
import type { RecordOptions } from "../../recorder/session/options.ts";
import { pinnedInstance } from "../../recorder/sharing/key-facts.ts";
import { type CheckOptions, checkArguments, checksFrom, withCheckOptions } from "../check-options.ts";
import { terminalText } from "../terminal-text.ts";

export type RecordFlags = CheckOptions & Omit<RecordOptions, "labels" | "checks"> & { label?: Labels };

export const labelOption = (): Option =>
  new Option("--label <name=value>", "a label for the run; repeat it for more").argParser((pair, labels?: Labels) => {
    const split = pair.indexOf("=");
    if (split < 1) throw new InvalidArgumentError("Write it as name=value, such as issue=42.");
    return { ...labels, [pair.slice(0, split)]: pair.slice(split + 1) };
  });

/** The flags that `run`, `tmux` and `hooks` share. */
export const withRecordFlags = (command: Command): Command =>
  withCheckOptions(command.addOption(labelOption()))
    .option("--stop-on-break", "stop the agent when a check is broken")
    .option("--allow-control", "let a key with the control scope act on the run from afar");

export const withStrictFlag = (command: Command): Command =>
  command.option("--strict", "exit 0 only if the run succeeded and met every check (3: broken, 4: not known)");

/** A key that is pinned to an instance supplies the default one. */
export async function recordOptions(flags: RecordFlags): Promise<RecordOptions> {
  const instance = flags.instance ?? (await pinnedInstance());
  const { session, objective, label, allowControl, stopOnBreak, strict } = flags;
  return { instance, session, objective, allowControl, stopOnBreak, strict, labels: label, checks: checksFrom(flags) };
}

/** The flags as the words of a command line. */
export const recordArguments = (flags: RecordFlags): string[] => [
  ...(flags.instance ? ["--instance", flags.instance] : []),
  ...Object.entries(flags.label ?? {}).flatMap(([name, value]) => ["--label", `${name}=${value}`]),
  ...checkArguments(flags),
  ...(flags.stopOnBreak ? ["--stop-on-break"] : []),
  ...(flags.allowControl ? ["--allow-control"] : []),
];

export const warn = (text: string): void => console.error(terminalText(`runfeed: ${text}`));
