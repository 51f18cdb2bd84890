import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { contended } from "./errors.ts";
import type { ItemKey } from "./schema.ts";
import type { Table } from "./table.ts";

const MAX_CONFLICTS = 20;
const JITTER_MS = 10;

export interface Revised extends ItemKey {
  /** New with each write. */
  revision?: string;
}

/** Puts `next` if the table still holds `known`, or nothing if `known` is undefined. Returns it if so. */
export async function replace<T extends Revised>(table: Table, known: T | undefined, next: T): Promise<T | undefined> {
  const item = { ...next, revision: randomBytes(9).toString("base64url") };
  const isStored = await table.put(item, {
    // The second clause is for the SDK's retry of this same call.
    condition: `${known ? "revision = :known" : "attribute_not_exists(pk)"} OR revision = :mine`,
    values: { ":known": known?.revision, ":mine": item.revision },
  });
  return isStored ? item : undefined;
}

/**
 * Applies `change` to the stored item, trying `known` first, and returns what the table then holds. `change` returns
 * undefined to leave the item alone. It must be idempotent: after a lost reply, it may be given its own result.
 */
export async function revise<T extends Revised>(
  table: Table,
  key: ItemKey,
  known: T | undefined,
  change: (item: T | undefined) => T | undefined,
): Promise<T | undefined> {
  const { item } = await untilStored(async (conflicts) => {
    const current = conflicts ? await table.get<T>(key) : known;
    const next = change(current);
    if (!next) return { item: current };
    const stored = await replace(table, current, next);
    return stored && { item: stored };
  });
  return item;
}

/** Retries a conditional write, with jitter, for as long as `attempt` returns undefined to report a conflict. */
export async function untilStored<T>(attempt: (conflicts: number) => Promise<T | undefined>): Promise<T> {
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const result = await attempt(conflicts);
    if (result !== undefined) return result;
    if (conflicts) await sleep(Math.random() * JITTER_MS * conflicts);
  }
  throw contended();
}
