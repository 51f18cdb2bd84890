import { digest } from "../../contract/digest.ts";
import { RunRebuilder } from "../../rules/commit/rebuild.ts";
import { type Run, runsInState } from "../../rules/commit/state.ts";
import type { Table } from "../table/table.ts";
import { type CommitItem, commitKeyAt, commitKeyPast, firstSeqAt, readCommit } from "./commit.ts";
import type { LogView } from "./log.ts";
import { expiredThrough, type SessionCommit, type SessionContent } from "./session-log.ts";

async function* commits(
  table: Table,
  head: SessionCommit,
  range: { from: string; to?: string; backward?: boolean; limit?: number },
  onDamaged?: (seq: number) => void,
): AsyncGenerator<SessionContent> {
  const { from, to = head.sk, ...order } = range;
  const values = { ":pk": head.pk, ":from": from, ":to": [to, head.sk].sort()[0] };
  const keys = "pk = :pk AND sk BETWEEN :from AND :to";
  for await (const item of table.each<CommitItem>({ keys, values, ...order })) {
    const commit = readCommit<SessionContent>(item);
    if (commit) yield commit.content;
    else onDamaged?.(firstSeqAt(item.sk));
  }
}

/** Every run that starts at or after the commit `from`, as of `head`. It reads all of the log from there. */
export async function rebuildRuns(
  table: Table,
  head: SessionCommit,
  from = commitKeyAt(expiredThrough(head) + 1),
): Promise<Run[]> {
  const rebuilder = new RunRebuilder();
  const holes: number[] = [];
  for await (const content of commits(table, head, { from }, (seq) => holes.push(seq))) rebuilder.add(content);
  const seated = runsInState(head.content.state).map(({ id }) => id);
  return rebuilder.runs().map((run) => {
    // A run that has left the state has ended. If it has no `run_end` row, that row was in a damaged commit.
    const seq = run.end || seated.includes(run.id) ? undefined : holes.find((hole) => hole > run.startSeq);
    return seq ? { ...run, end: { seq, at: run.lastProgressAt, status: "lost" } } : run;
  });
}

/** A run that the session's state no longer holds. Undefined if the session never had it. */
export async function loadEarlierRun(
  table: Table,
  { head, pointer }: LogView<SessionContent>,
  runId: string,
): Promise<Run | undefined> {
  const [startSeq, storedAt] = ["run", "state"].map((kind) => pointer(digest([kind, runId])));
  if (!head || !startSeq) return undefined;
  const isIt = ({ id }: Run): boolean => id === runId;

  if (storedAt) {
    // Several commits with no rows can share a seq. The newest one that holds the run has its latest state.
    const range = { from: commitKeyAt(storedAt), to: commitKeyPast(storedAt), backward: true, limit: 2 };
    for await (const { earlier } of commits(table, head, range)) if (earlier?.some(isIt)) return earlier.find(isIt);
  }
  const range = { from: commitKeyAt(1), to: commitKeyPast(startSeq), backward: true, limit: 1 };
  for await (const { rows } of commits(table, head, range)) {
    return (await rebuildRuns(table, head, commitKeyAt(rows[0]?.seq ?? 1))).find(isIt);
  }
  return undefined;
}
