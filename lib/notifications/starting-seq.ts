import { setTimeout as sleep } from "node:timers/promises";
import type { Uses } from "../platform/services.ts";
import { COMMIT_PREFIX, readCommit } from "../store/log/commit.ts";
import { SESSION_PREFIX, type SessionCommitItem, type SessionContent } from "../store/log/session-log.ts";
import { dueBy, shardsOf } from "../store/table/due.ts";
import type { ItemKey } from "../store/table/schema.ts";
import { settled } from "../store/table/settled.ts";
import type { Table } from "../store/table/table.ts";
import { lastSeqOf } from "./publish.ts";

const MAX_WAIT_MS = 3_000;
const LOOK_EVERY_MS = 50;
const MAX_LISTED = 1_000;

/**
 * The seq after which a new subscription's notifications start. What has already happened may still be on its way to
 * the feed, so that is given a moment to arrive. Any that is later than that is sent: too much is better than too little.
 */
export async function startingSeq(
  services: Uses<"table" | "notifications" | "config" | "now">,
  tenant: string,
): Promise<number> {
  const { table, config, now } = services;
  const deadline = performance.now() + MAX_WAIT_MS;
  await settled(
    shardsOf("owed").map(async (shard) => {
      let listed = 0;
      for await (const key of dueBy(table, shard, now() + config.ringAgainAfterMs)) {
        if (listed++ === MAX_LISTED) return;
        if (!key.pk.startsWith(`${SESSION_PREFIX}${tenant}#`) || !key.sk.startsWith(COMMIT_PREFIX)) continue;
        while (performance.now() < deadline && (await owesNotices(table, key))) await sleep(LOOK_EVERY_MS);
      }
    }),
  );
  return lastSeqOf(services, tenant);
}

async function owesNotices(table: Table, key: ItemKey): Promise<boolean> {
  const item = await table.get<SessionCommitItem>(key);
  return item?.dueAt !== undefined && !!item.body && !!readCommit<SessionContent>(item)?.content.notices?.length;
}
