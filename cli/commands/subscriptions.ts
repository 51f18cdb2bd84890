import { type Command, Option } from "commander";
import { createClient } from "../../lib/client/client.ts";
import type { SubscriptionCalls } from "../../lib/client/subscriptions.ts";
import { DEFAULT_PAGE_ROWS } from "../../lib/contract/limits.ts";
import { type Attempt, type Delivery, type DeliveryStatus, deliveryStatus } from "../../lib/contract/subscriptions.ts";
import { firstChars } from "../../lib/contract/text.ts";
import { duration, spaced } from "../../lib/contract/words.ts";
import { DROPPED, isDropped } from "../../lib/destinations/dropped.ts";
import { targetOf } from "../../lib/destinations/kinds.ts";
import type { Subscription } from "../../lib/destinations/schemas.ts";
import { findConnection } from "../../recorder/connection.ts";
import { registerAdd } from "../admin/add-subscription.ts";
import { settingsOf, stateOf } from "../admin/subscription-words.ts";
import { registerUpdate } from "../admin/update-subscription.ts";
import { countOption, idOption } from "../options.ts";
import { jsonLine, openOutput, paint } from "../read/output.ts";
import { tableOf } from "../read/table.ts";
import { terminalText } from "../terminal-text.ts";

const REPLY_CHARS = 80;
const TONES = { delivered: "good", pending: "warn", failed: "bad" } as const;

const calls = (): SubscriptionCalls => createClient(findConnection()).subscriptions;

export function register(program: Command): void {
  const subscriptions = program.command("subscriptions").description("manage where notifications are sent");
  const onOne = (name: string, description: string): Command =>
    subscriptions.command(name).description(description).argument("<id>", "the subscription", idOption);

  registerAdd(subscriptions);
  registerUpdate(subscriptions);
  subscriptions
    .command("list")
    .description("list subscriptions, newest first")
    .option("--json", "print each as a line of JSON")
    .action(list);
  onOne("remove", "delete a subscription and stop its deliveries").action(async (id: string) => {
    await calls().remove(id);
    console.log(`Removed ${id}.`);
  });
  onOne("enable", "start sending to a disabled subscription again").action(async (id: string) => {
    const state = stateOf(await calls().update(id, { enabled: true }));
    console.log(`${id} is ${state}. To send what it missed: runfeed subscriptions replay ${id} --missed`);
  });
  onOne("disable", "stop sending to a subscription, and keep it").action(async (id: string) => {
    await calls().update(id, { enabled: false });
    console.log(`Disabled ${id}.`);
  });
  onOne("test", "send a test and show the reply").action(test);
  onOne("deliveries", "show deliveries and their attempts, newest first")
    .addOption(new Option("--status <status>", "only those with this status").choices(deliveryStatus.options))
    .option("--limit <count>", "how many to show", countOption(1), DEFAULT_PAGE_ROWS)
    .option("--json", "print each as a line of JSON")
    .action(deliveries);
  onOne("replay", "send notifications again")
    .addOption(new Option("--event <id>", "this one").conflicts(["sinceSeq", "missed"]))
    .option("--since-seq <seq>", "all that match after this seq; 0 is the beginning", countOption(0))
    .option("--missed", "only those that it should have had, and has not")
    .action(replay);
  onOne("rotate", "make a new signing secret").action(async (id: string) => {
    const { secret, previousExpiresAt } = await calls().rotateSecret(id);
    console.log(`The new signing secret, shown only now: ${secret}\nThe old one signs too until ${previousExpiresAt}.`);
  });
}

function cellsOf(subscription: Subscription): string[] {
  const { id, kind, description } = subscription;
  const target = targetOf(subscription) ?? "(secret)";
  return [id, stateOf(subscription), kind, target, settingsOf(subscription), description ?? ""].map((cell) =>
    terminalText(cell),
  );
}

async function list({ json }: { json?: boolean }): Promise<void> {
  const all = await calls().list();
  if (!all.length) return console.error("There are no subscriptions yet. Add one with `runfeed subscriptions add`.");
  const headings = ["ID", "STATE", "KIND", "TARGET", "FILTERS", "DESCRIPTION"];
  await openOutput()(json ? all.map(jsonLine) : tableOf(headings, all.map(cellsOf)));
}

function resultOf({ status, error, durationMs, response }: Attempt): string {
  const reply = terminalText(response ?? "").trim();
  const start = reply.length > REPLY_CHARS ? `${firstChars(reply, REPLY_CHARS - 1)}…` : reply;
  const outcome = [status && `HTTP ${status}`, error].filter(Boolean).join(", ") || "accepted";
  return `${terminalText(outcome)} (${duration(durationMs)})${start && `  ${start}`}`;
}

async function test(id: string): Promise<void> {
  const [attempt] = (await calls().test(id)).attempts;
  if (!attempt) throw new Error(`The test has not ended yet. See: runfeed subscriptions deliveries ${id}`);
  if (!attempt.ok) throw new Error(`The test failed: ${resultOf(attempt)}`);
  console.log(`Delivered: ${resultOf(attempt)}`);
}

function noteOf({ reason, seq, nextAttemptAt }: Delivery): string | null {
  return reason && seq ? (DROPPED[reason] ?? spaced(reason)) : nextAttemptAt && `next attempt ${nextAttemptAt}`;
}

function linesOf(delivery: Delivery): string[] {
  const { status, reason, seq, type, eventId, instanceId, sessionId, runId, attempts, attemptsDropped } = delivery;
  const state = isDropped(reason) ? paint("quiet", "dropped".padEnd(9)) : paint(TONES[status], status.padEnd(9));
  const origin = terminalText([instanceId, sessionId, runId].filter(Boolean).join("/"));
  return [
    [state, seq && `#${seq}`, type, eventId, origin, noteOf(delivery)].filter(Boolean).join("  "),
    ...(attemptsDropped ? [`  (${attemptsDropped} earlier not kept)`] : []),
    ...attempts.map((attempt) => `  ${attempt.at}${attempt.replay ? " replay" : ""}  ${resultOf(attempt)}`),
  ];
}

async function deliveries(
  id: string,
  options: { status?: DeliveryStatus; limit: number; json?: boolean },
): Promise<void> {
  const { status, limit, json } = options;
  const [client, print] = [calls(), openOutput()];
  let shown = 0;
  let cursor: string | undefined;
  do {
    const page = await client.deliveries(id, { status, limit: limit - shown, cursor });
    await print(page.deliveries.flatMap(json ? jsonLine : linesOf));
    shown += page.deliveries.length;
    cursor = page.nextCursor ?? undefined;
  } while (cursor && shown < limit);
  if (!shown) console.error(status ? `No delivery is ${status}.` : "There are no deliveries yet.");
  if (cursor) console.error("There are more. Raise --limit to see them.");
}

async function replay(id: string, options: { event?: string; sinceSeq?: number; missed?: boolean }): Promise<void> {
  const { event, missed } = options;
  if (!event && !missed && options.sinceSeq === undefined) throw new Error("Pass --event, --since-seq or --missed.");
  const { sinceSeq, untilSeq } = await calls().replay(id, {
    eventId: event,
    sinceSeq: options.sinceSeq,
    onlyMissed: missed,
  });
  if (sinceSeq === untilSeq) return console.log(`There is nothing after seq ${sinceSeq}.`);
  const what = event ?? `what ${missed ? "it missed" : "matches"} from seq ${sinceSeq + 1} to ${untilSeq}`;
  console.log(`Replaying ${what}. Watch it: runfeed subscriptions deliveries ${id}`);
}
