import type { Notification } from "../../contract/notifications.ts";
import { CLEAR_DUE } from "../table/due.ts";
import type { ItemKey } from "../table/schema.ts";
import { IF_PRESENT, type Table } from "../table/table.ts";
import { type Commit, compress, readCommit } from "./commit.ts";
import { Log } from "./log.ts";
import { FEED_STAND_INS } from "./unreadable.ts";

export const FEED_PREFIX = "feed#";

export interface NotificationContent {
  rows: Notification[];
}

export type NotificationCommit = Commit<NotificationContent>;

export const feedKey = (tenant: string): string => FEED_PREFIX + tenant;
export const tenantOfFeed = (pk: string): string => pk.slice(FEED_PREFIX.length);

/** Each tenant's feed of notifications. */
export class NotificationLog extends Log<NotificationContent> {
  constructor(table: Table) {
    super(table, { isRewritten: true, standIns: FEED_STAND_INS });
  }

  /** Clears a commit's debt: its deliveries exist. */
  async markHandled(key: ItemKey): Promise<void> {
    await this.table.update(key, { update: CLEAR_DUE, ...IF_PRESENT });
  }

  /** Replaces one notification in place. The commit's token is removed, so a late retry of its put cannot undo this. */
  async rewrite(tenant: string, seq: number, change: (notification: Notification) => Notification): Promise<void> {
    for (;;) {
      const item = await this.itemAt(feedKey(tenant), seq);
      const commit = item && readCommit<NotificationContent>(item);
      if (!item || !commit) return;
      const rows = commit.content.rows.map((row) => (row.seq === seq ? change(row) : row));
      const revision = item.revision ?? 0;
      const rewritten = await this.table.update(item, {
        update: "SET body = :body, revision = :next REMOVE #token",
        condition: "attribute_not_exists(revision) OR revision = :revision",
        values: { ":body": compress(JSON.stringify({ rows })), ":revision": revision, ":next": revision + 1 },
      });
      if (rewritten) return;
    }
  }
}
