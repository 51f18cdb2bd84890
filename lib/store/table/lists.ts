import { Problem } from "../../contract/problem.ts";
import { iso } from "../../contract/time.ts";
import { INDEXES, type IndexName, type ItemKey } from "./schema.ts";
import type { Table } from "./table.ts";

export const listKeys = {
  sessions: (tenant: string): string => `sessions#${tenant}`,
  instances: (tenant: string): string => `instances#${tenant}`,
  keys: (tenant: string): string => `keys#${tenant}`,
  sessionsOfInstance: (ref: { tenant: string; instanceId: string }): string => `${ref.tenant}#${ref.instanceId}`,
};

/** An item's sort key in its lists. It is unique and never changes, so paging neither repeats nor skips. */
export const listedAs = (createdAt: number, ...ids: string[]): string => [iso(createdAt), ...ids].join("#");

const LISTED_AS = /^\d{4}-\d\d-\d\dT[\d:.]{12}Z(#[\w.:-]{1,128}){1,2}$/;

export interface Listed extends ItemKey {
  /** Continues the list after this item. */
  cursor: string;
}

export interface ListRequest {
  index: IndexName;
  list: string;
  cursor?: string;
  /** Only the items whose `pk` starts with this. */
  within?: string;
  /** How many keys the first query fetches, and how many each later one does. */
  batch: number;
  laterBatch?: number;
}

/** The keys in a list, newest first. */
export async function* listed(
  table: Table,
  { index, list, cursor, within, batch, laterBatch = batch }: ListRequest,
): AsyncGenerator<Listed> {
  const before = cursor === undefined ? "~" : Buffer.from(cursor, "base64url").toString();
  if (cursor !== undefined && !LISTED_AS.test(before)) {
    throw new Problem(400, "invalid_cursor", "cursor: pass the nextCursor of an earlier reply, or leave it out.");
  }
  const { partition, sort } = INDEXES[index];
  const keys = `${partition} = :list AND ${sort} < :before`;
  const values = { ":list": list, ":before": before };
  const query = { index, keys, values, backward: true, limit: within ? undefined : batch };
  for await (const item of table.each(query, within ? undefined : laterBatch)) {
    if (within && !item.pk.startsWith(within)) continue;
    yield { pk: item.pk, sk: item.sk, cursor: Buffer.from(String(item[sort])).toString("base64url") };
  }
}
