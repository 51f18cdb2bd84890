import { type ItemKey, TTL_ATTRIBUTE } from "../table/schema.ts";
import { IF_ABSENT, type Table } from "../table/table.ts";
import type { InstanceRef } from "./tenants.ts";

/** As long as a silent run stays open by default. A memo that outlives this does no harm. */
const KEEP_SECONDS = 86_400;

export interface TraceRef extends InstanceRef {
  /** A trace's id, or `session#` and an agent's id for its conversation. */
  traceId: string;
}

export interface SavedMemo<Memo> {
  memo: Partial<Memo>;
  /** 0 when there is none. */
  revision: number;
}

const itemKey = ({ tenant, instanceId, traceId }: TraceRef): ItemKey => ({
  pk: `trace#${tenant}#${instanceId}#${traceId}`,
  sk: "trace",
});

export async function loadTraceMemo<Memo>(table: Table, ref: TraceRef): Promise<SavedMemo<Memo>> {
  return (await table.get<SavedMemo<Memo>>(itemKey(ref))) ?? { memo: {}, revision: 0 };
}

/** False if another request has changed the memo since it was at `revision`. */
export function saveTraceMemo(
  table: Table,
  ref: TraceRef,
  { memo, revision }: SavedMemo<object>,
  now: number,
): Promise<boolean> {
  const item = {
    ...itemKey(ref),
    memo,
    revision: revision + 1,
    [TTL_ATTRIBUTE]: Math.floor(now / 1000) + KEEP_SECONDS,
  };
  return table.put(
    item,
    revision ? { condition: "#revision = :revision", values: { ":revision": revision } } : IF_ABSENT,
  );
}
