import * as z from "zod";
import { resourceId } from "./ids.ts";
import { timestamp } from "./time.ts";

export const scope = z.enum(["ingest", "read", "control", "admin"]);

export const newKey = z
  .strictObject({
    scopes: z.array(scope).min(1),
    tenant: resourceId.optional().describe("Only the root key may name another tenant"),
    instanceId: resourceId.optional().describe("Pins the key to one instance"),
    name: z.string().max(200).optional(),
  })
  .refine((key) => !(key.instanceId && key.scopes.includes("admin")), {
    path: ["instanceId"],
    error: "an admin key cannot be pinned to an instance; give it the ingest, read or control scopes instead",
  });

export const keyEntry = z.object({
  id: z.string(),
  tenant: z.string(),
  scopes: z.array(scope),
  instanceId: z.string().nullable(),
  name: z.string().nullable(),
  createdAt: timestamp,
});
export const createdKey = keyEntry.extend({ key: z.string().describe("Shown only here") });
export const ownKey = keyEntry.pick({ tenant: true, scopes: true, instanceId: true }).extend({
  storeBodies: z.boolean().describe("False if the service would withhold arguments, results and pane text"),
});
export const keyList = z.object({ keys: z.array(keyEntry) });

export type Scope = z.infer<typeof scope>;
export type NewKey = z.infer<typeof newKey>;
export type KeyEntry = z.infer<typeof keyEntry>;
export type CreatedKey = z.infer<typeof createdKey>;

/** Whoever sent a request. */
export interface Caller {
  /** `root` for the root key. */
  keyId: string;
  tenant: string;
  scopes: readonly Scope[];
  /** The one instance that the key may touch, if it is pinned. */
  instanceId: string | null;
  isRoot: boolean;
}
