import { type Command, Option } from "commander";
import { type Client, createClient } from "../../lib/client/client.ts";
import { type RunState, runState, type SessionEntry } from "../../lib/contract/feed.ts";
import { DEFAULT_PAGE_ROWS } from "../../lib/contract/limits.ts";
import type { RunRecord } from "../../lib/contract/runs.ts";
import { type RunStatus, runStatus } from "../../lib/contract/terms.ts";
import { ago } from "../../lib/contract/words.ts";
import { countsOf } from "../../lib/view/calls.ts";
import { type Standing, standingOf, TONES } from "../../lib/view/rows.ts";
import { findConnection } from "../../recorder/connection.ts";
import { countOption, idOption } from "../options.ts";
import { everySession } from "../read/choose.ts";
import { jsonLine, openOutput, paint } from "../read/output.ts";
import { everyRun } from "../read/run-filter.ts";
import { cellText, tableOf } from "../read/table.ts";

interface SessionsOptions {
  instance?: string;
  state?: RunState | RunStatus;
  limit: number;
  json?: boolean;
}

const HEADINGS = ["STATE", "INSTANCE", "SESSION", "PROGRESS", "CALLS", "OBJECTIVE"];

const isStatus = (state: unknown): state is RunStatus => runStatus.safeParse(state).success;

export function register(program: Command): void {
  program
    .command("sessions")
    .description("list sessions, newest first")
    .option("--instance <id>", "only this instance's", idOption)
    .addOption(
      new Option("--state <state>", "only those in this state, or with a run that ended so").choices([
        ...runState.options,
        ...runStatus.options,
      ]),
    )
    .option("--limit <count>", "how many to list", countOption(1), DEFAULT_PAGE_ROWS)
    .option("--json", "print each session as a line of JSON")
    .action(list);
}

/** `matched` is its newest run that ended as asked, which need not be its last. */
type Listed = SessionEntry & { matched?: RunRecord };

async function* endedAs(client: Client, instanceId: string | undefined, status: RunStatus): AsyncGenerator<Listed> {
  const seen = new Set<string>();
  for await (const matched of everyRun(client, { instanceId, status })) {
    const { instanceId, sessionId } = matched;
    if (seen.size === seen.add(`${instanceId}/${sessionId}`).size) continue;
    for (const session of (await client.sessions({ instanceId, sessionId })).sessions) yield { ...session, matched };
  }
}

async function list({ instance: instanceId, state, limit, json }: SessionsOptions): Promise<void> {
  const client = createClient(findConnection());
  const found = isStatus(state)
    ? endedAs(client, instanceId, state)
    : everySession(client, { instanceId, state, limit: limit + 1 });
  const sessions: Listed[] = [];
  for await (const session of found) if (sessions.push(session) > limit) break;
  const shown = sessions.slice(0, limit);
  if (shown.length) await openOutput()(json ? shown.map(jsonLine) : linesOf(shown));
  else if (state) console.error(isStatus(state) ? `No session ended as ${state}.` : `No session is ${state}.`);
  else console.error("There are no sessions yet. Record one with `runfeed run` or `runfeed import`.");
  if (sessions.length > limit) console.error("There are more. Raise --limit to see them.");
}

const standing = (session: Listed): Standing => session.matched?.status ?? standingOf(session);

function cellsOf(session: Listed): string[] {
  const { instanceId, sessionId, matched, updatedAt } = session;
  const run = matched ?? session.run;
  return [
    standing(session),
    instanceId,
    sessionId,
    ago(run?.lastProgressAt ?? updatedAt, Date.now()),
    run ? countsOf(run.toolCalls, run.callsVisible) : "",
    cellText((matched ?? session).objective),
  ];
}

function linesOf(sessions: Listed[]): string[] {
  const tones = sessions.map((session) => TONES[standing(session)]);
  return tableOf(HEADINGS, sessions.map(cellsOf), (state, row) => paint(tones[row] ?? "plain", state));
}
