import type { Changes } from "../../lib/contract/changes.ts";
import type { Row, RowOf } from "../../lib/contract/rows.ts";
import { firstChars } from "../../lib/contract/text.ts";
import { clockTime, plural } from "../../lib/contract/words.ts";
import {
  type CallRow,
  type CallStatus,
  callStatusOf,
  caveatsOf,
  headlineOf,
  lossOf,
  timingOf,
} from "../../lib/view/calls.ts";
import { changesCaveats, lineCounts } from "../../lib/view/changes.ts";
import { type Tone, tell } from "../../lib/view/rows.ts";
import { terminalText } from "../terminal-text.ts";
import { paint } from "./output.ts";

const MARKS: Record<CallStatus, [mark: string, tone: Tone]> = {
  ok: ["✓", "good"],
  failed: ["✗", "bad"],
  unobserved: ["?", "quiet"],
  open: ["▸", "active"],
};

/** How many lines of each kind of text are shown without --full. */
const SHOWN_LINES = { message: 12, result: 3, failure: 10, terminal: 4, changes: 10 };
const SHOWN_LINE_CHARS = { message: 1_200, output: 200 };
const MAX_DEPTH = 4;
const MARGIN = " ".repeat("00:00:00 ".length);

/** Turns rows into lines. A call takes one entry, unless something has to be shown while it is open. */
export class Transcript {
  /** Starts that have not been printed, in case their results come next. */
  private readonly held = new Map<string, RowOf<"tool_start">>();
  /** How deep each open call is nested. */
  private readonly depths = new Map<string, number>();
  private lastObjective: string | null = null;

  constructor(private readonly isFull: boolean) {}

  add(row: Row): string[] {
    if (row.type !== "tool_start" && row.type !== "tool_call") return [...this.release(), ...this.event(row)];
    const parent = row.parentCallId && this.held.has(row.parentCallId) ? this.release() : [];
    const depth = row.parentCallId ? Math.min((this.depths.get(row.parentCallId) ?? 0) + 1, MAX_DEPTH) : 0;
    if (row.type === "tool_start") {
      this.held.set(row.callId, row);
      this.depths.set(row.callId, depth);
      return parent;
    }
    this.held.delete(row.callId);
    this.depths.delete(row.callId);
    // Printed any later, an earlier start would make the clock run backwards.
    const isLate = [...this.held.values()].some((start) => clockTime(start.at) !== clockTime(row.at));
    return [...parent, ...(isLate ? this.release() : []), ...this.call(row, depth)];
  }

  /** The calls that have started and have no result so far. */
  release(): string[] {
    const lines = [...this.held.values()].flatMap((start) => this.call(start, this.depths.get(start.callId) ?? 0));
    this.held.clear();
    return lines;
  }

  private event(row: Exclude<Row, CallRow>): string[] {
    const { title, tone, text, notes } = tell(row);
    // Most producers take a run's objective from its first instruction, and once is enough.
    const isRepeat = row.type === "command" && text === this.lastObjective && !notes.length;
    this.lastObjective = row.type === "run_start" ? text : null;
    if (isRepeat) return entry(row, 0, paint(tone, title) + remarks(["as above"]), []);
    const body =
      row.type === "terminal"
        ? this.excerpt(text, -SHOWN_LINES.terminal, SHOWN_LINE_CHARS.output)
        : this.excerpt(text, SHOWN_LINES.message, SHOWN_LINE_CHARS.message);
    const changes = "changes" in row && row.changes ? this.changes(row.changes) : [];
    return entry(row, 0, `${paint(tone, title)}${remarks(notes)}`, [...body, ...changes]);
  }

  private changes(changes: Changes): string[] {
    const { files, commits, pullRequests, totals } = changes;
    const list = (lines: string[], total: number, noun: string): string[] => {
      const shown = lines.slice(0, this.isFull ? undefined : SHOWN_LINES.changes).map((line) => terminalText(line));
      return total > shown.length
        ? [...shown, paint("quiet", `… ${plural(total - shown.length, `more ${noun}`)}`)]
        : shown;
    };
    const fileLines = files.map(
      (file) => `${file.status} ${file.from ? `${file.from} → ` : ""}${file.path}  ${lineCounts(file)}`,
    );
    const commitLines = commits.map(({ sha, subject }) => `commit ${sha.slice(0, 7)} ${subject ?? ""}`);
    return [
      ...list(fileLines, totals.files, "file"),
      ...list(commitLines, totals.commits, "commit"),
      ...list(pullRequests, pullRequests.length + (changes.pullRequestsDropped ?? 0), "pull request"),
      ...changesCaveats(changes).map((caveat) => paint("quiet", caveat)),
    ];
  }

  private call(call: CallRow, depth: number): string[] {
    const status = callStatusOf(call);
    const [mark, tone] = MARKS[status];
    const receipt = call.type === "tool_call" ? call : undefined;
    const timing = receipt && timingOf(receipt);
    const notes = [
      !receipt && "started",
      status === "failed" && "failed",
      timing && `${timing.verb} ${timing.amount}`,
      ...caveatsOf(call),
      lossOf((call.argsDropped ?? 0) + (receipt?.resultDropped ?? 0), call.inputCut ?? receipt?.outputCut),
    ];
    const about = terminalText(this.isFull ? (call.args ?? "") : headlineOf(call.args));
    const title = `${paint(tone, mark)} ${paint("plain", terminalText(call.tool))} ${about}`.trimEnd();
    // A command says why it failed at the end.
    const lines = status === "failed" ? -SHOWN_LINES.failure : SHOWN_LINES.result;
    const body = this.excerpt(receipt?.result ?? null, lines, SHOWN_LINE_CHARS.output);
    return entry(
      call,
      depth,
      title + remarks(notes),
      status === "failed" ? body : body.map((line) => paint("quiet", line)),
    );
  }

  /** The first `count` lines, or the last ones if it is negative, and how many that leaves out. */
  private excerpt(text: string | null, count: number, width: number): string[] {
    const clean = terminalText(text ?? "", { multiline: true }).trimEnd();
    const lines = clean ? clean.split("\n") : [];
    if (this.isFull) return lines;
    const kept = (count < 0 ? lines.slice(count) : lines.slice(0, count)).map((line) =>
      line.length > width ? `${firstChars(line, width)}…` : line,
    );
    if (kept.length === lines.length) return kept;
    const left = paint("quiet", `… ${plural(lines.length - kept.length, count < 0 ? "earlier line" : "more line")}`);
    return count < 0 ? [left, ...kept] : [...kept, left];
  }
}

function remarks(notes: (string | false | undefined)[]): string {
  const said = notes.filter(Boolean).join(", ");
  return said && `  ${paint("quiet", `(${said})`)}`;
}

/** Every line of recorded text stands behind a bar, so that none can pass for an entry. */
function entry(row: Row, depth: number, title: string, body: string[]): string[] {
  const indent = "  ".repeat(depth);
  const bar = paint("quiet", "│");
  return [
    `${paint("quiet", clockTime(row.at))} ${indent}${title}`,
    ...body.map((line) => `${MARGIN}${indent}${bar} ${line}`.trimEnd()),
  ];
}
