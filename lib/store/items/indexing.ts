import type { DueMark } from "../table/due.ts";
import type { Revised } from "../table/revise.ts";
import type { ItemKey } from "../table/schema.ts";

export const INDEXING_PREFIX = "indexing#";

/** How far a tenant's sessions from earlier formats have been indexed. The item is due for as long as it exists. */
export interface IndexingItem extends Revised, DueMark {
  /** The format of the release that last wrote it. */
  v?: number;
  cursor?: string;
  /** A worker holds the job until this time. */
  leasedUntil: number;
}

export const indexingKey = (tenant: string): ItemKey => ({ pk: INDEXING_PREFIX + tenant, sk: "sessions" });
