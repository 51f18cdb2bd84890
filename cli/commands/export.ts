import type { Command } from "commander";
import { createClient } from "../../lib/client/client.ts";
import { MAX_FULL_PAGE_ROWS } from "../../lib/contract/limits.ts";
import { plural } from "../../lib/contract/words.ts";
import { findConnection } from "../../recorder/connection.ts";
import { type Choice, chooseSession, instanceChoice, sessionChoice } from "../read/choose.ts";
import { jsonLine, openOutput } from "../read/output.ts";

export function register(program: Command): void {
  program
    .command("export")
    .description("write a whole session to stdout as JSON Lines, one uncut event a line")
    .addOption(instanceChoice())
    .addOption(sessionChoice())
    .action(exportSession);
}

async function exportSession(choice: Choice): Promise<void> {
  const client = createClient(findConnection());
  const session = await chooseSession(client, choice);
  const print = openOutput();
  const unreadable: number[] = [];
  for (let sinceSeq = 0, hasMore = true; hasMore; ) {
    const page = await client.timeline({ ...session, sinceSeq, limit: MAX_FULL_PAGE_ROWS, full: true });
    await print(page.events.map(jsonLine));
    for (const row of page.events) if ("unreadable" in row) unreadable.push(row.seq);
    ({ nextSeq: sinceSeq, hasMore } = page);
  }
  if (!unreadable.length) return;
  console.error(
    `runfeed: ${plural(unreadable.length, "event")} could not be read, the first at seq ${unreadable[0]}. ` +
      'The service\'s copy is damaged. Each is a line with "unreadable":true.',
  );
}
