import type { RunState, SessionEntry } from "../contract/feed.ts";
import type { Row, RowOf } from "../contract/rows.ts";
import type { RunStatus } from "../contract/terms.ts";
import { spaced } from "../contract/words.ts";
import { type CallRow, lossOf } from "./calls.ts";
import { changesSummary } from "./changes.ts";
import { BREACHES } from "./checks.ts";
import { CONTROL_NAMES, CONTROL_STATES } from "./controls.ts";
import { printed, readable, verbatim } from "./text.ts";

export type Tone = "good" | "bad" | "warn" | "active" | "plain" | "quiet";

/** A run's state, with `ended` replaced by how it ended. */
export type Standing = Exclude<RunState, "ended"> | RunStatus;

export const standingOf = ({ runState, run }: Pick<SessionEntry, "runState" | "run">): Standing =>
  runState === "ended" ? (run?.status ?? "lost") : runState;

export const runStandingOf = ({ status, runState }: { status: RunStatus | null; runState: RunState }): Standing =>
  status ?? (runState === "ended" ? "lost" : runState);

export const TONES: Record<Standing, Tone> = {
  errored: "bad",
  stalled: "warn",
  offline: "warn",
  waiting: "warn",
  working: "active",
  idle: "quiet",
  succeeded: "good",
  failed: "bad",
  cancelled: "quiet",
  lost: "warn",
};

export const STALL_REASONS: Record<RowOf<"stalled">["reason"], string> = {
  no_progress: "The engine has made no progress.",
  long_call: "A call has been open for a long time.",
  offline: "The producer has stopped sending heartbeats.",
};

export const WAIT_REASONS: Record<RowOf<"waiting">["reason"], string> = {
  human: "Waiting for a person",
  engine_limit: "Waiting for an engine limit to reset",
};

const SPEAKERS = {
  brain: ["Brief", "plain"],
  command: ["Instruction", "active"],
  chat_user: ["User", "active"],
  chat_assistant: ["Agent", "plain"],
  system: ["System", "quiet"],
  terminal: ["Terminal", "quiet"],
  outcome: ["Outcome", "plain"],
} as const;

/** A row that is not a call, as the terminal and the console both put it. */
export interface Telling {
  title: string;
  tone: Tone;
  /** Recorded text, without what only a terminal understands. */
  text: string | null;
  /** Our own remarks on it. */
  notes: string[];
}

const when = (verb: string, time: string | null): string | undefined =>
  time ? `${verb} ${new Date(time).toLocaleString()}` : undefined;

function told(title: string, tone: Tone, text: string | null, ...notes: (string | undefined)[]): Telling {
  return { title, tone, text: text && readable(text), notes: notes.filter((note) => note !== undefined) };
}

export function tell(row: Exclude<Row, CallRow>): Telling {
  switch (row.type) {
    case "run_start":
      return told("Run started", "plain", row.objective, new Date(row.at).toDateString(), lossOf(row.objectiveDropped));
    case "run_end": {
      const notes = [
        row.changes && changesSummary(row.changes),
        row.inferred && "inferred, not observed",
        row.supersedes ? "corrects an inferred ending" : undefined,
        lossOf(row.detailDropped),
      ];
      return told(`Run ${row.status}`, TONES[row.status], row.detail, ...notes);
    }
    case "engine_error": {
      const notes = [when("resets", row.resetsAt), lossOf(row.messageDropped)];
      return told(`Engine error: ${spaced(row.class)}`, "bad", row.message, ...notes);
    }
    case "waiting": {
      const notes = [when("until", row.until), lossOf(row.detailDropped)];
      return told(WAIT_REASONS[row.reason], "warn", row.detail && verbatim(row.detail), ...notes);
    }
    case "stalled":
      return told("Stalled", "warn", STALL_REASONS[row.reason], when("last progress", row.lastProgressAt));
    case "resumed":
      return told(`Resumed, no longer ${row.from}`, "good", null);
    default: {
      if (row.check) return told(`Check broken: ${BREACHES[row.check.check]}`, "bad", row.check.detail);
      if (row.control)
        return told(CONTROL_NAMES[row.control.action], CONTROL_STATES[row.control.state][1], row.content);
      if (row.changes) return told("Changes", "plain", null, changesSummary(row.changes), "reported after the end");
      if (row.unreadable) return told("Unreadable", "warn", row.content);
      const [title, tone] = SPEAKERS[row.type];
      const gap = row.toolCallGap && "gap: no overlap with the last snapshot, so calls may be missing";
      const withheld = row.bodies && "text withheld";
      const text = row.type === "terminal" ? printed(row.content) : row.content;
      return told(title, gap ? "warn" : tone, text, gap, withheld, lossOf(row.contentDropped));
    }
  }
}
