import { join } from "node:path";
import { type Command, Option } from "commander";
import { addSent, type Sent } from "../../lib/client/batches.ts";
import { SET_ASIDE_FOLDER, type SpoolEntry } from "../../lib/client/spool.ts";
import { plural } from "../../lib/contract/words.ts";
import { homeSpool, sendAlone, spoolFolder, whyUnsent } from "../../recorder/session/spool.ts";
import { terminalText } from "../terminal-text.ts";

export function register(program: Command): void {
  program
    .command("flush")
    .description("send the events that were spooled while the service was away")
    .option("--all", "also send those that were captured under another key")
    .addOption(new Option("--background", "a hook started it, and passed it the lock").hideHelp())
    .action(flush);
}

function eventsIn(entries: SpoolEntry[]): string {
  const count = entries.reduce((sum, { events }) => sum + events, 0);
  return plural(count, "event");
}

async function flush({ all = false, background = false }): Promise<void> {
  const spool = homeSpool();
  if (spool.list().length === 0 && !background) return console.log("The spool is empty.");

  const only = (entry: SpoolEntry): boolean => all || !entry.foreign;
  let total: Sent = { accepted: 0, duplicates: 0, refused: [] };
  const error = await sendAlone(spool, {
    only,
    wasPassed: background,
    retry: { attempts: 3 },
    onSent: (sent) => (total = addSent(total, sent)),
  });

  console.log(`Sent ${plural(total.accepted + total.duplicates, "event")}.`);
  const [refusal] = total.refused;
  if (refusal) {
    const where = join(spoolFolder(), SET_ASIDE_FOLDER);
    const refused = plural(total.refused.length, "refused event");
    console.log(terminalText(`Set aside ${refused} in ${where}. The first: ${refusal.reason}`));
  }
  const left = spool.list();
  const foreign = left.filter((entry) => !only(entry));
  const advice = "Flush with that key, or add --all to use this one.";
  if (foreign.length > 0) console.log(`Left ${eventsIn(foreign)} captured under another key. ${advice}`);
  if (error) throw new Error(terminalText(`${eventsIn(left.filter(only))} still in the spool. ${whyUnsent(error)}`));
}
