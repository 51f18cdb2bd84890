import { type Command, Option } from "commander";
import { type Field, type FieldValue, readField } from "../../lib/destinations/field.ts";
import type { Kind } from "../../lib/destinations/kind.ts";
import { addressFieldOf, DEFAULT_KIND, KINDS, kindNamed } from "../../lib/destinations/kinds.ts";

/** `kind`, and whatever was typed for each field's option. */
export type DestinationOptions = { kind?: string };

const FLAGGED = KINDS.flatMap((kind) =>
  Object.values(kind.fields).flatMap((field) => (field.flag ? { kind, field, option: new Option(field.flag) } : [])),
);

/** Each option once, since kinds may share one. */
const OPTIONS = [...new Map(FLAGGED.map(({ option }) => [option.flags, option])).values()];

const usersOf = ({ flags }: Option): typeof FLAGGED => FLAGGED.filter(({ field }) => field.flag === flags);
const kindsOf = (option: Option): Kind[] => usersOf(option).map(({ kind }) => kind);

function typedFor(option: Option, options: DestinationOptions): string[] | undefined {
  const given = (options as Record<string, string[] | boolean | undefined>)[option.attributeName()];
  return typeof given === "boolean" ? [String(given)] : given;
}

function helpFor({ kind, field }: (typeof FLAGGED)[number]): string {
  const more = field.type === "list" || field.type === "headers" ? "; repeat it for more" : "";
  return `${kind.name}: ${field.help}${more}${field.env ? ` (default: $${field.env})` : ""}`;
}

export function withDestination(command: Command, kindHelp: string): Command {
  command.addOption(new Option("--kind <kind>", kindHelp).choices(KINDS.map(({ name }) => name)));
  for (const option of OPTIONS) {
    // Values are checked later, and not by the option's parser, whose errors quote them.
    const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];
    const help = usersOf(option).map(helpFor).join(". ");
    if (!option.isBoolean()) command.option(option.flags, help, collect);
    else command.option(option.flags, help).option(`--no-${option.name()}`, `switch ${option.long} off`);
  }
  const rows = KINDS.map((kind) => `  ${kind.name.padEnd(13)}${addressFieldOf(kind)[1].example}`);
  return command.addHelpText("after", `\nAddresses:\n${rows.join("\n")}`);
}

export const recognised = (address = ""): Kind | undefined =>
  KINDS.find(({ recognises }) => recognises?.test(address.trim()));

/** The kind that was named, or that an option of its own or the address gives away. */
export function kindFrom(address: string | undefined, options: DestinationOptions): Kind {
  if (options.kind) return kindNamed(options.kind);
  const [told] = OPTIONS.flatMap((option) =>
    typedFor(option, options) && kindsOf(option).length === 1 ? kindsOf(option) : [],
  );
  return told ?? recognised(address) ?? DEFAULT_KIND;
}

/** The fields that were given. For a new destination, those in the environment too, and all that it needs must be there. */
export function fieldsFrom(
  kind: Kind,
  address: string | undefined,
  options: DestinationOptions,
  isNew: boolean,
): Record<string, FieldValue | null> {
  const stray = OPTIONS.find((option) => typedFor(option, options) && !kindsOf(option).includes(kind));
  if (stray)
    throw new Error(
      `${stray.long} is only for --kind ${kindsOf(stray)
        .map(({ name }) => name)
        .join(" or ")}.`,
    );

  const fields = Object.entries(kind.fields).flatMap(([name, field]) => {
    const option = OPTIONS.find(({ flags }) => flags === field.flag);
    const values = option && typedFor(option, options);
    const given = option ? (field.type === "text" ? values?.at(-1) : values?.join("\n")) : address;
    const typed = given ?? (isNew && field.env ? process.env[field.env] : undefined);
    if (isNew && !field.optional && !typed?.trim()) throw new Error(`${kind.label} needs ${howToGive(field, option)}.`);
    if (typed === undefined) return [];
    const { value, error } = readField(field, typed);
    if (error) throw new Error(`${option?.long ?? field.label}: ${error}.`);
    // An empty value takes an optional field away.
    return value === undefined && isNew ? [] : [[name, value ?? null]];
  });
  return Object.fromEntries(fields);
}

function howToGive({ env, example }: Field, option: Option | undefined): string {
  if (!option) return `the address to send to, like ${example}`;
  return env ? `${option.long} or ${env}` : `${option.long}`;
}
