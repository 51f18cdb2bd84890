import type { ItemKey } from "../../../lib/store/table/schema.ts";

/** dynalite keys an item by a hash, and then `pk` and `sk` in hex, with a slash after each. */
export function keyIn(dynaliteKey: string): ItemKey {
  const [, pk = "", sk = ""] = dynaliteKey.split("/").map((hex) => Buffer.from(hex, "hex").toString());
  return { pk, sk };
}
