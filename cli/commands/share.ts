import type { Command } from "commander";
import { plural } from "../../lib/contract/words.ts";
import { describeSharing } from "../../recorder/sharing/describe.ts";
import type { Scope } from "../../recorder/sharing/level.ts";
import { addExclusions, addShares, nothingShared, parsePlace, removeRule } from "../../recorder/sharing/rules.ts";
import { jsonLine } from "../read/output.ts";
import { tableOf } from "../read/table.ts";
import { terminalText } from "../terminal-text.ts";

const PLACES = "folders, each with all below it, or repository patterns such as 'acme/*'";

export function register(program: Command): void {
  const share = program
    .command("share")
    .summary("choose which sessions leave this machine")
    .description(
      "To a service that is not this machine's own, watch and hooks send only the sessions that are shared.",
    );
  share
    .command("add")
    .description("share the sessions that work in these places, from now on, with the service in use")
    .argument("[places...]", PLACES)
    .option("--all", "share every session")
    .option("--metadata", "share no text: only times, states, tool names, verdicts, tokens and labels")
    .action(add);
  share
    .command("exclude")
    .description("never record these places, except by run, tmux or an import of one named file")
    .argument("<places...>", PLACES)
    .action(exclude);
  share
    .command("remove")
    .description("drop the rules for these places")
    .argument("[places...]", PLACES)
    .option("--all", "drop the rule that shares every session")
    .action(remove);
  share
    .command("list")
    .description("show the rules, and how many of this machine's sessions each covers")
    .option("--json", "print them as one JSON object")
    .action(list);
}

const nameOf = ({ folder, repos }: Scope): string =>
  terminalText(folder ?? (repos ? `the repositories ${repos}` : "every session"));

function scopesOf(places: string[], all: boolean | undefined, mustExist: boolean): Scope[] {
  if (Boolean(all) === places.length > 0) throw new Error("Name some places, or give --all, but not both.");
  return all ? [{}] : places.map((place) => parsePlace(place, mustExist));
}

function add(places: string[], { all, metadata }: { all?: boolean; metadata?: boolean }): void {
  const scopes = scopesOf(places, all, true);
  addShares(scopes, { metadata });
  for (const scope of scopes) console.log(`Sharing ${nameOf(scope)} from now on${metadata ? ", with no text" : ""}.`);
}

function exclude(places: string[]): void {
  const scopes = scopesOf(places, false, true);
  addExclusions(scopes);
  for (const scope of scopes) console.log(`Excluding ${nameOf(scope)}. What has been sent stays until it is erased.`);
}

function remove(places: string[], { all }: { all?: boolean }): void {
  for (const scope of scopesOf(places, all, false)) {
    const removed = removeRule(scope);
    if (!removed) throw new Error(`There is no rule for ${nameOf(scope)}. \`runfeed share list\` shows the rules.`);
    console.log(`No longer ${removed === "share" ? "sharing" : "excluding"} ${nameOf(scope)}.`);
  }
}

function list({ json = false }): void {
  const sharing = describeSharing();
  if (json) return void console.log(jsonLine(sharing));
  const { service = "none", isOwn, rules, sessions } = sharing;
  const rows = rules.map((rule) => [rule.kind, nameOf(rule), String(rule.sessions)]);
  const lines = [
    `Service: ${terminalText(service)}${isOwn ? ", this machine's own, which gets every session that is not excluded" : ""}`,
    ...(rows.length > 0 ? ["", ...tableOf(["RULE", "PLACE", "SESSIONS"], rows), ""] : []),
    `${plural(sessions.all, "session")} shared, ${sessions.metadata} as metadata, and ${sessions.none} left out.`,
    nothingShared(),
  ];
  console.log(lines.filter((line) => line !== undefined).join("\n"));
}
