import type { Notification } from "../../contract/notifications.ts";
import { iso } from "../../contract/time.ts";
import type { SessionState, StoredRow } from "../../rules/commit/state.ts";
import type { Content } from "./commit.ts";

/** Placeholders for the rows of damaged commits. Each lost seq gets a row, so that the seqs still have no gap. */
export interface StandIns<C extends Content> {
  /** `near` is a readable row beside the hole, if there is one. */
  row(seq: number, near: C["rows"][number] | undefined): C["rows"][number];
  /** For a damaged newest commit. `earlier` is the last one that can be read. */
  head(rows: C["rows"], earlier: C | undefined): C;
}

const NOTE = "This event cannot be read: its stored copy is damaged.";

function unreadableRow(seq: number, near?: StoredRow): StoredRow {
  const createdAt = near?.createdAt ?? iso(Date.now());
  const at = near?.at ?? createdAt;
  return { type: "system", seq, runId: null, at, createdAt, derived: true, unreadable: true, content: NOTE };
}

/** For a row that the run state points at, which may be a call's, an error's, a snapshot's or a run's start or end. */
export function unreadableHeldRow(seq: number, near: StoredRow | undefined): StoredRow {
  const asCall = { callId: `unreadable-${seq}`, tool: "unreadable", bodies: "withheld", args: null };
  const asError = { class: "unknown", message: NOTE, resetsAt: null };
  // Later calls from the pane get numbers far above any that the lost snapshot can have used.
  const asSnapshot = { hidden: { pane: { line: 0, next: seq * 1_000_000, waiting: 0 } } };
  return Object.assign(unreadableRow(seq, near), asCall, asError, asSnapshot, {
    objective: null,
    labels: {},
    detail: NOTE,
  });
}

export const SESSION_STAND_INS: StandIns<{ rows: StoredRow[]; state: SessionState }> = {
  row: unreadableRow,
  head: (rows, earlier) => ({ rows, state: earlier?.state ?? { createdAt: Date.now(), updatedAt: Date.now() } }),
};

/** The placeholder's type matches no subscription. A page of the feed lists these by seq, apart from its events. */
export const FEED_STAND_INS: StandIns<{ rows: Notification[] }> = {
  row(seq, near) {
    const timestamp = near?.timestamp ?? iso(Date.now());
    return { id: "", seq, type: "", timestamp, data: {}, unreadable: true } as unknown as Notification;
  },
  head: (rows) => ({ rows }),
};

export const isUnreadable = (row: StoredRow | Notification): boolean => "unreadable" in row;
