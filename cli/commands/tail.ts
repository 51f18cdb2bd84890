import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { type Client, createClient, type Session } from "../../lib/client/client.ts";
import type { TimelinePage } from "../../lib/contract/feed.ts";
import { MAX_FULL_PAGE_ROWS } from "../../lib/contract/limits.ts";
import type { Row } from "../../lib/contract/rows.ts";
import type { RunStatus } from "../../lib/contract/terms.ts";
import { duration } from "../../lib/contract/words.ts";
import { countsOf } from "../../lib/view/calls.ts";
import { standingOf, TONES } from "../../lib/view/rows.ts";
import { findConnection } from "../../recorder/connection.ts";
import { secondsOption } from "../check-options.ts";
import { countOption } from "../options.ts";
import { type Choice, chooseSession, instanceChoice, NoSession, sessionChoice } from "../read/choose.ts";
import { jsonLine, openOutput, paint } from "../read/output.ts";
import { Transcript } from "../read/transcript.ts";
import { verdictLines } from "../read/verdicts.ts";

interface TailOptions extends Choice {
  follow?: boolean;
  json?: boolean;
  full?: boolean;
  last?: number;
  since?: number;
  timeout?: number;
}

/** 1 is left for this command's own failures, so that a script never takes one for the run's. */
const EXIT_CODES: Record<RunStatus, number> = { succeeded: 0, failed: 2, cancelled: 3, lost: 4 };
/** As timeout(1) has it. */
const EXIT_TIMED_OUT = 124;
/** A timer set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const LOOK_AGAIN_MS = 1_000;
const LONGEST_LOOK_AGAIN_MS = 10_000;
const LONGEST_RETRY_MS = 5_000;

export function register(program: Command): void {
  program
    .command("tail")
    .description("print a session's timeline, or follow its run to the end")
    .addOption(instanceChoice())
    .addOption(sessionChoice())
    .option("-f, --follow", "wait for the run to end; exit 0 if it succeeded, 2 failed, 3 cancelled, 4 lost")
    .addOption(
      new Option("--timeout <time>", "follow for no longer than this, such as 30m, and then exit 124")
        .argParser(secondsOption)
        .implies({ follow: true }),
    )
    .option("-n, --last <count>", "start this many events from the end", countOption(0))
    .addOption(new Option("--since <seq>", "start after this seq").argParser(countOption(0)).conflicts("last"))
    .option("--full", "show arguments, results and messages whole")
    .option("--json", "print each event as a line of JSON")
    .action(tail);
}

async function tail(options: TailOptions): Promise<void> {
  if (options.timeout) giveUpAfter(options.timeout * 1000);
  const { onRetry, onAnswer } = outageNotices();
  const client = options.follow ? await connectPatiently(onRetry) : createClient(findConnection());
  const session = await (options.follow ? awaitSession : chooseSession)(client, options);
  const print = openOutput();
  const transcript = new Transcript(options.full ?? false);
  const show = (row: Row): string[] => (options.json ? [jsonLine(row)] : transcript.add(row));

  const now = await client.timeline({ ...session, limit: 1 });
  const sinceSeq = options.since ?? Math.max(now.nextSeq - (options.last ?? now.nextSeq), 0);
  if (!options.json) await print([paint("plain", `${session.instanceId} / ${session.sessionId}`)]);

  // The run to wait for is the one of this moment, whatever runs come after it.
  let runId = now.run?.runId;
  let status = now.run?.status;
  for await (const page of client.followPages(
    { ...session, sinceSeq, limit: MAX_FULL_PAGE_ROWS, full: true },
    { onRetry },
  )) {
    onAnswer();
    const isNextRun = (row: Row): boolean => row.type === "run_start" && row.seq > now.nextSeq && row.runId !== runId;
    runId ??= page.events.find((row) => row.type === "run_start")?.runId ?? undefined;
    const next = page.events.findIndex(isNextRun);
    const rows = next < 0 ? page.events : page.events.slice(0, next);
    for (const row of rows) if (row.type === "run_end" && row.runId === runId) status = row.status;
    if (page.run && page.run.runId === runId) status ??= page.run.status;

    const isCaughtUp = next >= 0 || !page.hasMore;
    await print([...rows.flatMap(show), ...(isCaughtUp ? transcript.release() : [])]);
    if (!isCaughtUp || (options.follow && !status)) continue;
    if (options.follow && status) process.exitCode = EXIT_CODES[status];
    if (options.json) return;
    if (runId !== undefined) await print(verdictLines((await client.run(session, runId)).checks));
    if (next < 0) await print([summaryOf(page)]);
    return;
  }
}

/** Whatever it is then waiting for: a session, the service or the run. A run's end that has been seen stands. */
function giveUpAfter(ms: number): void {
  const giveUp = (): void => {
    if (process.exitCode === undefined) console.error(`runfeed: The run did not end within ${duration(ms)}.`);
    process.exit(process.exitCode ?? EXIT_TIMED_OUT);
  };
  setTimeout(giveUp, Math.min(ms, LONGEST_TIMER_MS)).unref();
}

/** A script may start its run and this command together, so a session that is not there yet is waited for. */
async function awaitSession(client: Client, choice: Choice): Promise<Session> {
  for (let looks = 1; ; looks++) {
    try {
      return await chooseSession(client, choice);
    } catch (error) {
      if (!(error instanceof NoSession)) throw error;
      if (looks === 1) console.error(`${error.message} Waiting for one…`);
      await sleep(Math.min(LOOK_AGAIN_MS * Math.ceil(looks / 5), LONGEST_LOOK_AGAIN_MS));
    }
  }
}

/** A wrong address or key fails at once. After that, no outage does. */
async function connectPatiently(onRetry: (error: Error) => void): Promise<Client> {
  const connection = findConnection();
  await createClient(connection).instances({ limit: 1 });
  return createClient({ ...connection, onRetry, retry: { attempts: Infinity, maxDelayMs: LONGEST_RETRY_MS } });
}

/** Says once that the service is away, and once that it is back. */
function outageNotices(): { onRetry(error: Error): void; onAnswer(): void } {
  let isAway = false;
  return {
    onRetry(error) {
      if (!isAway) console.error(`${error.message} Trying again…`);
      isAway = true;
    },
    onAnswer() {
      if (isAway) console.error("Reconnected.");
      isAway = false;
    },
  };
}

function summaryOf(page: TimelinePage): string {
  const standing = standingOf(page);
  const counts = page.run ? `${countsOf(page.run.toolCalls, page.run.callsVisible)} · ` : "";
  return `${paint(TONES[standing], standing)} ${paint("quiet", `· ${counts}seq ${page.nextSeq}`)}`;
}
