import { randomBytes } from "node:crypto";
import { digest } from "../../contract/digest.ts";
import type { SessionRef } from "../../contract/ids.ts";
import { FORMAT_VERSION, type ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

/** Part of the stored format. With this many, the item stays within one write unit. */
const GROUPS = 64;

/**
 * A tenant's sessions fall into groups, each with a stamp that changes when a session in it changes state. One read
 * of the stamps tells a list which of its cached sessions are still valid.
 */
export type Stamps = (group: string) => unknown;

const stampsKey = (tenant: string): ItemKey => ({ pk: `tenant#${tenant}`, sk: "stamps" });

export const groupOf = ({ instanceId, sessionId }: SessionRef): string =>
  `g${Number.parseInt(digest([instanceId, sessionId], 2), 16) % GROUPS}`;

/** Call it after the change is stored. */
export async function restamp(table: Table, ref: SessionRef): Promise<void> {
  const values = { ":stamp": randomBytes(6).toString("base64url"), ":v": FORMAT_VERSION };
  await table.update(stampsKey(ref.tenant), { update: `SET ${groupOf(ref)} = :stamp, v = :v`, values });
}

/** Call it before reading the sessions. */
export async function readStamps(table: Table, tenant: string): Promise<Stamps> {
  const item = await table.get(stampsKey(tenant));
  return (group) => item?.[group];
}
