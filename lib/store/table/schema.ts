/** Stamped on every item as `v`. Raise it, with a migration, when what is stored changes meaning. */
export const FORMAT_VERSION = 3;

export interface ItemKey {
  pk: string;
  sk: string;
}

export type Item = ItemKey & Record<string, unknown>;

/** Epoch seconds after which DynamoDB may delete an item. It does so late, so readers check it too. */
export const TTL_ATTRIBUTE = "expiresAt";

/** Far longer than a writer that is already under way can take. */
const TOMBSTONE_SECONDS = 86_400;

/** The expiry of an item that exists only to fail a slow writer's condition. */
export const tombstoneExpiry = (now: number): object => ({
  [TTL_ATTRIBUTE]: Math.floor(now / 1000) + TOMBSTONE_SECONDS,
});

export interface IndexSpec {
  partition: string;
  sort: string;
  sortType: "S" | "N";
}

/** All sparse and keys only. They are eventually consistent, so a reader confirms each hit against the item. */
export const INDEXES = {
  /** Everything owed, by when. */
  due: { partition: "dueShard", sort: "dueAt", sortType: "N" },
  /** A tenant's sessions, instances or keys, by creation, and its ended runs, by their end. */
  byTenant: { partition: "tenantList", sort: "listedAs", sortType: "S" },
  /** An instance's sessions, by creation. */
  byInstance: { partition: "instanceList", sort: "listedAs", sortType: "S" },
  /**
   * A tenant's sessions that have not ended, its open runs, and the commits that its run records do not reflect yet.
   */
  open: { partition: "openList", sort: "listedAs", sortType: "S" },
  /** An instance's sessions, ranked so that the one that a reader most likely means comes last. */
  current: { partition: "instanceList", sort: "currentRank", sortType: "S" },
} as const satisfies Record<string, IndexSpec>;

export type IndexName = keyof typeof INDEXES;
