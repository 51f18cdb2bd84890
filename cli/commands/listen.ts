import type { Command } from "commander";
import { createClient } from "../../lib/client/client.ts";
import { ApiError } from "../../lib/client/errors.ts";
import { NOTIFICATION_TYPES } from "../../lib/contract/notifications.ts";
import { clockTime } from "../../lib/contract/words.ts";
import type { Message } from "../../lib/destinations/destination.ts";
import { factLine, headlineOf, previewOf, reportOf } from "../../lib/destinations/report.ts";
import { findConnection } from "../../recorder/connection.ts";
import { type FilterOptions, filtersFrom, withFilters } from "../admin/options.ts";
import { portOption } from "../options.ts";
import { jsonLine, paint } from "../read/output.ts";
import { type SubscriberOptions, whileSubscribed } from "../subscriber.ts";
import { terminalText } from "../terminal-text.ts";

interface ListenOptions extends FilterOptions {
  port: number;
  url?: string;
  json?: boolean;
}

const NEEDS_TUNNEL = "The service may not send to this machine. Pass --port, and --url of a tunnel to that port.";

export function register(program: Command): void {
  const command = program.command("listen").description("print verified notifications, of every type, until stopped");
  withFilters(command)
    .option("--port <port>", "the loopback port to receive on; 0 takes a free one", portOption, 0)
    .option("--url <url>", "for a deployed service: the public URL of a tunnel to --port")
    .option("--json", "print each notification as a line of JSON")
    .action(listen);
}

async function listen(options: ListenOptions): Promise<void> {
  if (options.url && !options.port) throw new Error("--url needs --port, the port that the tunnel leads to.");
  const client = createClient(findConnection());
  const stopped = new Promise((stop) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, stop);
    process.stdout.on("error", stop);
  });

  const subscriber: SubscriberOptions = {
    port: options.port,
    url: options.url,
    settings: {
      ...filtersFrom(options),
      types: options.types ?? [...NOTIFICATION_TYPES],
      description: "runfeed listen",
    },
    onMessage: (message) => console.log(options.json ? jsonLine(message) : lineOf(message)),
    onRefused: ({ message }) => console.error(terminalText(`Refused a request that did not verify: ${message}`)),
  };
  await whileSubscribed(client, subscriber, ({ id, url }) => {
    console.error(`Listening on ${url} as ${id}. Press Ctrl-C to stop.`);
    return stopped;
  }).catch((error) => {
    throw error instanceof ApiError && error.code === "target_refused" && !options.url
      ? new Error(NEEDS_TUNNEL)
      : error;
  });
  console.error("Unsubscribed.");
}

function lineOf(notification: Message): string {
  const report = reportOf(notification);
  const said = [headlineOf(report), ...previewOf(report), ...report.facts.map(factLine)].join(" · ");
  return `${paint("quiet", clockTime(notification.timestamp))} ${paint("plain", notification.type)}  ${terminalText(said)}`;
}
