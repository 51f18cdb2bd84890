import type { Disposition, Input } from "./input.ts";
import type { PendingCommit } from "./pending-commit.ts";

/** Puts on record, as a `system` row, an event that is not acted on. A true repeat of it is a duplicate. */
export function keepAsNote(pending: PendingCommit, input: Input, runId: string | null, why: string): Disposition {
  const { id, source, type, ...fields } = input.body as Input["body"] & { id?: string };
  const content = `${why}, so this ${type} was kept and not acted on: ${JSON.stringify(fields)}`;
  const key = ["kept", runId, content];
  if (pending.pointer(key)) return "duplicate";
  pending.setPointer(key, pending.add({ type: "system", id, source, content }, runId, input.at).seq);
  return "accepted";
}
