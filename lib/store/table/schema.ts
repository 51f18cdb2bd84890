/** Stamped on every item as `v`. Raise it, with a migration, when what is stored changes meaning. */
export const FORMAT_VERSION = 2;

export interface ItemKey {
  pk: string;
  sk: string;
}

export type Item = ItemKey & Record<string, unknown>;

/** Epoch seconds after which DynamoDB may delete an item. It does so late, so readers check it too. */
export const TTL_ATTRIBUTE = "expiresAt";

export interface IndexSpec {
  partition: string;
  sort: string;
  sortType: "S" | "N";
}

/** All sparse and keys only. They lag, so they only say where to look: the item says what is so. */
export const INDEXES = {
  /** Everything owed, by when. */
  due: { partition: "dueShard", sort: "dueAt", sortType: "N" },
  /** A tenant's sessions, instances or keys, by creation. */
  byTenant: { partition: "tenantList", sort: "listedAs", sortType: "S" },
  /** An instance's sessions, by creation. */
  byInstance: { partition: "instanceList", sort: "listedAs", sortType: "S" },
  /** A tenant's sessions that have not ended, by creation, and its open runs, by their start. */
  open: { partition: "openList", sort: "listedAs", sortType: "S" },
  /** An instance's sessions, the one that a reader most likely means last. */
  current: { partition: "instanceList", sort: "currentRank", sortType: "S" },
} as const satisfies Record<string, IndexSpec>;

export type IndexName = keyof typeof INDEXES;
