import type { Row } from "../../lib/contract/rows.ts";
import { type CallRow, callStatusOf } from "../../lib/view/calls.ts";

/** A silence at least this long is shown. */
const QUIET_MS = 120_000;

/** One line of the timeline: an event, or a call with all its rows. */
export interface Entry {
  /** Of its first row, which gives its place. */
  seq: number;
  /** Of a call, the latest row: its current receipt, else its start. */
  row: Row;
  /** Every seq that it stands for. */
  seqs: number[];
  parent?: Entry;
  children: Entry[];
  depth: number;
  /** How many calls are under it, at any depth, and how many of those failed. */
  nested: number;
  nestedFailed: number;
  /** Of an inferred ending that an observed one has replaced. */
  isSuperseded?: true;
  /** How long nothing was recorded before it. */
  quietMs?: number;
}

export const isCall = (row: Row): row is CallRow => row.type === "tool_start" || row.type === "tool_call";

export const hasFailed = (row: Row): boolean => isCall(row) && callStatusOf(row) === "failed";

const callKey = (runId: string | null, callId: string): string => `${runId?.length}:${runId}${callId}`;

/** Pairs each call's rows, and puts a subagent's calls under the call that launched it. */
export function entriesOf(rows: readonly Row[]): Entry[] {
  const entries: Entry[] = [];
  const calls = new Map<string, Entry>();
  let lastAt: number | undefined;
  for (const row of rows) {
    const at = Date.parse(row.at);
    const quietMs = lastAt !== undefined && at - lastAt >= QUIET_MS ? at - lastAt : undefined;
    lastAt = Math.max(at, lastAt ?? at);

    const known = isCall(row) ? calls.get(callKey(row.runId, row.callId)) : undefined;
    if (known) {
      known.seqs.push(row.seq);
      // A start that came after its receipt may be the only row that names the call.
      if (row.type === "tool_call") known.row = row;
      else if (isCall(row) && isCall(known.row) && known.row.args === null) {
        known.row = { ...known.row, tool: row.tool, args: row.args, argsDropped: row.argsDropped };
      }
      continue;
    }
    const previous = entries.at(-1);
    // Most producers take a run's objective from its first instruction, and once is enough.
    if (row.type === "command" && previous?.row.type === "run_start" && previous.row.objective === row.content) {
      previous.row = { ...previous.row, objective: null };
    }
    const corrected = row.type === "run_end" && row.supersedes && entries.findLast(({ seq }) => seq === row.supersedes);
    if (corrected) corrected.isSuperseded = true;
    const seq = (row.type === "tool_call" && row.startSeq) || row.seq;
    const entry = {
      seq,
      row,
      seqs: [seq, row.seq],
      children: [],
      depth: 0,
      nested: 0,
      nestedFailed: 0,
      quietMs: seq < row.seq ? undefined : quietMs,
    };
    entries.push(entry);
    if (isCall(row)) calls.set(callKey(row.runId, row.callId), entry);
  }
  return inTreeOrder(
    entries.sort((a, b) => a.seq - b.seq),
    calls,
  );
}

function inTreeOrder(entries: Entry[], calls: Map<string, Entry>): Entry[] {
  const roots: Entry[] = [];
  for (const entry of entries) {
    const { row } = entry;
    const parent = isCall(row) && row.parentCallId ? calls.get(callKey(row.runId, row.parentCallId)) : undefined;
    // A producer can name any parent, so a link that would close a loop is left out.
    let ancestor = parent;
    while (ancestor && ancestor !== entry) ancestor = ancestor.parent;
    entry.parent = ancestor ? undefined : parent;
    (entry.parent?.children ?? roots).push(entry);
  }
  const ordered: Entry[] = [];
  const stack = roots.reverse();
  for (let entry = stack.pop(); entry; entry = stack.pop()) {
    entry.depth = entry.parent ? entry.parent.depth + 1 : Number(isCall(entry.row) && Boolean(entry.row.parentCallId));
    ordered.push(entry);
    for (const child of entry.children.toReversed()) stack.push(child);
  }
  for (const { parent, row, nested, nestedFailed } of ordered.toReversed()) {
    if (!parent) continue;
    parent.nested += nested + 1;
    parent.nestedFailed += nestedFailed + Number(hasFailed(row));
  }
  return ordered;
}
