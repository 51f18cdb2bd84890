import { listTypes } from "../../lib/capture/record-types.ts";
import { plural } from "../../lib/contract/words.ts";
import type { FileReport } from "../../recorder/routes/import/import-file.ts";
import type { SessionReport } from "../../recorder/routes/import/session-sink.ts";
import type { Source } from "../../recorder/routes/import/sources.ts";
import { terminalText } from "../terminal-text.ts";

const REDRAW_MS = 200;
/** In a log, each report is a line of its own. */
const LOG_MS = 5_000;

function describeSession(session: SessionReport): string[] {
  const { runs, toolResults, stored, duplicates, refused, deferredTurns } = session;
  const held = runs > 0 ? ` (${plural(runs, "run")}, ${plural(toolResults, "tool result")})` : "";
  return [
    `instance ${session.instanceId}, session ${session.sessionId}${held}`,
    `stored ${plural(stored, "event")}, skipped ${plural(duplicates, "duplicate")}`,
    refused > 0 && `${plural(refused, "event")} refused. The first: ${session.firstRefusal}`,
    deferredTurns > 0 && `left out ${plural(deferredTurns, "turn")} while a run is open; import again after it ends`,
    session.outranked &&
      "the session was read from the agent's own file, which has more: import that, or name another --session",
    session.unchecked && "this key cannot read, so turns that hooks recorded without a prompt id are not recognised",
  ].filter((line) => typeof line === "string");
}

export const describeUnknown = (counts: Iterable<[string, number]>): string =>
  `passed over records of types that runfeed does not know: ${listTypes(counts)}`;

export function describeFile(report: FileReport): string {
  const { file, format, sessions, skippedLines, firstSkipped, copiedRecords, subagents } = report;
  const unknown = Object.entries(report.unknownTypes);
  const details = sessions.length > 0 ? sessions.flatMap(describeSession) : ["nothing to store"];
  const example = firstSkipped ? `, such as: ${firstSkipped}` : "";
  if (subagents.length > 0) details.push(`read ${plural(subagents.length, "subagent")} with it`);
  if (copiedRecords > 0) details.push(`left out ${plural(copiedRecords, "record")} copied from another session`);
  if (report.excludedRuns > 0)
    details.push(`left out ${plural(report.excludedRuns, "run")} that \`runfeed share\` excludes`);
  if (unknown.length > 0) details.push(describeUnknown(unknown));
  if (skippedLines > 0) details.push(`skipped ${plural(skippedLines, "line")} with no readable record${example}`);
  return [`${file}: ${format}`, ...details].map((line) => terminalText(line)).join("\n  ");
}

/** Shows on stderr how far a long import has come. */
export function progressOf({ name, size }: Source): { show(bytes: number): void; clear(): void } {
  const redraws = process.stderr.isTTY;
  let shownAt = Date.now();
  return {
    show(bytes) {
      if (Date.now() - shownAt < (redraws ? REDRAW_MS : LOG_MS)) return;
      shownAt = Date.now();
      const share = size ? ` (${Math.min(100, Math.floor((bytes / size) * 100))}%)` : "";
      const read = `${(bytes / 1e6).toFixed(1)} MB read${share}`;
      process.stderr.write(redraws ? `\r\x1b[K${read}` : `${terminalText(name)}: ${read}\n`);
    },
    clear: () => void (redraws && process.stderr.write("\r\x1b[K")),
  };
}
