import { firstBytes } from "../../contract/text.ts";

export type PaneFinding =
  | { kind: "start"; call: number; tool: string; args: string; argsDropped?: number; inputCut?: true }
  | { kind: "result"; call: number; ok: boolean | null; result: string; resultDropped?: number; outputCut?: true }
  | { kind: "error"; message: string };

export type PaneResult = Extract<PaneFinding, { kind: "result" }>;

/** Where reading starts in a snapshot, and what was known by then. It is stored with the snapshot. */
export interface PaneCursor {
  /** The first unread line, not counting blank and status lines. */
  line: number;
  /** The next call's number. */
  next: number;
  /** How many calls await a result. They are always the newest, so the count identifies them. */
  waiting: number;
  /** The engine has moved on since those calls: if another starts, they will get no result. */
  abandoned?: true;
  /** A result whose first lines have scrolled out, and which may go on. */
  held?: PaneResult;
  /** Part of `held` was never stored. */
  heldPartly?: true;
  /** The start of this snapshot's first line, which only earlier snapshots show. */
  lead?: { text: string; dropped: number };
  /** Unfinished findings of the previous snapshot that this one does not continue. */
  owed?: PaneFinding[];
  /** On a blank snapshot: the last lines seen, masked, for aligning the next snapshot. */
  anchor?: string;
}

export interface Pane {
  text: string;
  cursor: PaneCursor;
}

/** The snapshot that a new one is aligned with, and what has happened since it was read. */
export interface Previous extends Pane {
  /** It was read with `final`, so its unfinished end has been stored. */
  settled: boolean;
  /** All that it shows is from before this run. */
  inherited?: boolean;
  /** A stale snapshot has come since. */
  shrank?: boolean;
}

/** A cursor carries at most two texts from earlier snapshots, each within this. */
const MAX_CARRIED_BYTES = 12_000;

/** The finding with no more of its body than a cursor can carry. Without `keepBody`, it has none and says so. */
function carried<T extends PaneFinding>(finding: T, keepBody: boolean): T {
  if (finding.kind === "error") return finding;
  const [body, dropped, bodyKey, droppedKey] =
    finding.kind === "start"
      ? [finding.args, finding.argsDropped, "args", "argsDropped"]
      : [finding.result, finding.resultDropped, "result", "resultDropped"];
  const kept = keepBody ? firstBytes(body, MAX_CARRIED_BYTES) : "";
  const total = keepBody ? (dropped ?? 0) + body.length - kept.length : 0;
  return { ...finding, [bodyKey]: kept, [droppedKey]: total || undefined };
}

/** The cursor as it is stored: bounded, and with no body from before a change between masked and real text. */
export function storable(cursor: PaneCursor, keepBodies: boolean): PaneCursor {
  const { held, lead, owed } = cursor;
  const leadText = firstBytes(lead?.text ?? "", MAX_CARRIED_BYTES);
  const bounded: PaneCursor = {
    ...cursor,
    abandoned: cursor.waiting > 0 ? cursor.abandoned : undefined,
    held: held && carried(held, keepBodies),
    heldPartly: held && !keepBodies ? true : cursor.heldPartly,
    lead: lead && { text: leadText, dropped: lead.dropped + lead.text.length - leadText.length },
    owed: owed?.length ? owed.map((finding) => carried(finding, keepBodies)) : undefined,
  };
  // Serialising leaves out the undefined members, which a table would refuse.
  return JSON.parse(JSON.stringify(bounded));
}
