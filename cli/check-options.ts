import { type Command, InvalidArgumentError } from "commander";
import { CHECKS, type RegisteredCheck, type ValueOf } from "../lib/checks/registry.ts";
import { parseSeconds } from "../lib/checks/values.ts";
import type { Checks } from "../lib/contract/checks.ts";

export type CheckOptions = { [C in RegisteredCheck as NonNullable<C["flag"]>["option"]]?: ValueOf<C> };

const FLAGS = CHECKS.flatMap(({ name, flag }) =>
  flag ? [{ name, ...flag, long: flag.option.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`) }] : [],
);

/** Commander names the flag in its message only for an error of its own class. */
const asParser =
  <Args extends unknown[], Value>(parse: (...args: Args) => Value) =>
  (...args: Args): Value => {
    try {
      return parse(...args);
    } catch (error) {
      throw new InvalidArgumentError((error as Error).message);
    }
  };

export const secondsOption: (text: string) => number = asParser(parseSeconds);

export function withCheckOptions(command: Command): Command {
  for (const flag of FLAGS) {
    if ("parse" in flag) command.option(`--${flag.long} <${flag.argument}>`, flag.help, asParser(flag.parse));
    else command.option(`--${flag.long}`, flag.help).option(`--no-${flag.long}`, flag.helpOff);
  }
  return command;
}

const givenIn = (options: CheckOptions): { flag: (typeof FLAGS)[number]; value: unknown }[] =>
  FLAGS.map((flag) => ({ flag, value: options[flag.option as keyof CheckOptions] })).filter(
    ({ value }) => value !== undefined,
  );

/** The checks that the flags state, if they state any. */
export function checksFrom(options: CheckOptions): Checks | undefined {
  const stated = givenIn(options).map(({ flag, value }) => [flag.name, value]);
  return stated.length ? Object.fromEntries(stated) : undefined;
}

/** The same flags as the words of a command line. */
export const checkArguments = (options: CheckOptions): string[] =>
  givenIn(options).flatMap(({ flag, value }) =>
    "format" in flag
      ? flag.format(value).map((text) => `--${flag.long}=${text}`)
      : `--${value ? "" : "no-"}${flag.long}`,
  );
