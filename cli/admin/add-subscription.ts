import type { Command } from "commander";
import { createClient } from "../../lib/client/client.ts";
import { KINDS } from "../../lib/destinations/kinds.ts";
import type { NewSubscription } from "../../lib/destinations/schemas.ts";
import { findConnection } from "../../recorder/connection.ts";
import { jsonLine } from "../read/output.ts";
import { terminalText } from "../terminal-text.ts";
import { type DestinationOptions, fieldsFrom, kindFrom, withDestination } from "./destination-options.ts";
import { type SettingOptions, settingsFrom, withSettings } from "./options.ts";

interface AddOptions extends DestinationOptions, SettingOptions {
  idempotencyKey?: string;
  json?: boolean;
}

export function registerAdd(subscriptions: Command): void {
  const command = subscriptions
    .command("add")
    .description(`subscribe a destination: ${KINDS.map(({ label }) => label).join(", ")}`)
    .argument("[address]", "the URL or ARN to send to");
  withSettings(withDestination(command, "default: told from the address or the other options"))
    .option("--idempotency-key <key>", "makes the command safe to repeat: the same key gives the same subscription")
    .option("--json", "print the subscription as JSON")
    .action(add);
}

async function add(address: string | undefined, options: AddOptions): Promise<void> {
  const kind = kindFrom(address, options);
  const fields = { kind: kind.name, ...fieldsFrom(kind, address, options, true), ...settingsFrom(options) };
  const { subscriptions } = createClient(findConnection());
  const created = await subscriptions.create(fields as NewSubscription, { idempotencyKey: options.idempotencyKey });
  for (const warning of created.warnings) console.error(terminalText(warning));
  if (options.json) return console.log(jsonLine(created));
  console.log(`Added ${created.id} (${created.kind}) for ${created.types.join(", ")}.`);
  if (kind.isSigned) console.log(`Its signing secret, shown only now: ${created.secret}`);
  console.log(`Try it: runfeed subscriptions test ${created.id}`);
}
