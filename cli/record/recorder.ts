import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { Session } from "../../lib/client/client.ts";
import { createWriter } from "../../lib/client/writer.ts";
import type { InputEvent } from "../../lib/contract/events.ts";
import type { RunStatus } from "../../lib/contract/terms.ts";
import { plural } from "../../lib/contract/words.ts";
import { findConnection } from "../../recorder/connection.ts";
import { terminalText } from "../terminal-text.ts";
import { type RunSettings, withSettings } from "./settings.ts";
import { spoolFolder, whyUnsent } from "./spool.ts";

/** How long a finished command may wait for a service that is slow to answer. */
const LAST_FLUSH_MS = 5_000;

export interface Recorder {
  session: Session;
  /** The run that started last. It has a `status` once it has ended. */
  run: { id: string; status?: RunStatus };
  /** Every run that it has started, oldest first. */
  runIds: readonly string[];
  /** How many events it has been given, snapshots aside. */
  written: number;
  write(events: readonly InputEvent[]): void;
  /** Whether the service has all that was written, within that time. */
  flush(timeoutMs: number): Promise<boolean>;
  /** Says on stderr what did not reach the service, and is silent when all did. */
  finish(): Promise<void>;
}

/** Sorts by time, and is short enough to type. */
export const newSessionId = (): string =>
  `${new Date().toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}-${randomBytes(4).toString("hex")}`;

/** Records runs through the spool. */
export function startRecorder(session: Session, settings: RunSettings): Recorder {
  let lastError: Error | undefined;
  const writer = createWriter(findConnection, {
    ...session,
    spoolDir: spoolFolder(),
    onError: (error) => (lastError = error),
  });
  let run: Recorder["run"] = { id: writer.runId };
  const runIds: string[] = [];
  let written = 0;
  let isBudgetBlind = false;
  const warnIfUnpriced = (event: InputEvent): void => {
    if (event.type !== "usage" || isBudgetBlind || settings.checks?.maxCostUsd === undefined) return;
    const [model] = Object.entries(event.models).find(([, { costUsd }]) => costUsd == null) ?? [];
    if (model === undefined) return;
    isBudgetBlind = true;
    console.error(
      terminalText(
        `runfeed: No price is known for ${model}, so --max-cost cannot count its tokens. --max-time needs none.`,
      ),
    );
  };
  return {
    session,
    runIds,
    get written() {
      return written;
    },
    get run() {
      return run;
    },
    write(events) {
      for (const event of events) {
        const runId = event.runId ?? run.id;
        if (event.type === "run_start" && runId !== run.id) {
          run = { id: runId };
          runIds.push(runId);
        }
        if (event.type !== "terminal") written++;
        warnIfUnpriced(event);
        if (event.type === "run_end" && runId === run.id) run.status ??= event.status;
        writer.write(withSettings({ ...event, runId }, settings));
      }
    },
    flush: async (timeoutMs) => (await writer.flush(timeoutMs)).pending === 0,
    async finish() {
      const { pending, refused, dropped } = await writer.close(LAST_FLUSH_MS);
      const problems = [
        pending > 0 &&
          `${plural(pending, "event")} not sent yet; \`runfeed flush\` or the next command sends the spool.`,
        refused > 0 && `${plural(refused, "event")} refused, and set aside in ${join(spoolFolder(), "refused")}.`,
        dropped > 0 && `${plural(dropped, "event")} dropped.`,
      ].filter(Boolean);
      if (problems.length > 0)
        console.error(terminalText(`runfeed: ${problems.join(" ")} ${lastError ? whyUnsent(lastError) : ""}`));
    },
  };
}
