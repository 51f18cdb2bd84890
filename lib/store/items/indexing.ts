import type { DueMark } from "../table/due.ts";
import type { Revised } from "../table/revise.ts";
import type { ItemKey } from "../table/schema.ts";

export const INDEXING_PREFIX = "indexing#";

/** How far a tenant's sessions from format 1 have been indexed. It is due for as long as it exists. */
export interface IndexingItem extends Revised, DueMark {
  cursor?: string;
  /** A worker has it until then. */
  leasedUntil: number;
}

export const indexingKey = (tenant: string): ItemKey => ({ pk: INDEXING_PREFIX + tenant, sk: "sessions" });
