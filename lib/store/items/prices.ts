import { MAX_TENANT_PRICES, type ModelPrice, type Price } from "../../contract/prices.ts";
import { Problem } from "../../contract/problem.ts";
import { type Revised, revise } from "../table/revise.ts";
import type { ItemKey } from "../table/schema.ts";
import type { Table } from "../table/table.ts";

/** All of a tenant's prices are one item, since every reader wants them all. */
interface PricesItem extends Revised {
  /** JSON, since DynamoDB's numbers have a narrower range than a double's. */
  prices: string;
}

const pricesKey = (tenant: string): ItemKey => ({ pk: `tenant#${tenant}`, sk: "prices" });

const pricesIn = (item: PricesItem | undefined): ModelPrice[] => (item ? JSON.parse(item.prices) : []);

/** By model. */
export const readPrices = async (table: Table, tenant: string): Promise<ModelPrice[]> =>
  pricesIn(await table.get<PricesItem>(pricesKey(tenant)));

/** Sets a model's price, or removes it. */
export async function savePrice(table: Table, tenant: string, model: string, price: Price | undefined): Promise<void> {
  const key = pricesKey(tenant);
  await revise<PricesItem>(table, key, await table.get<PricesItem>(key), (item) => {
    const prices = pricesIn(item).filter((each) => each.model !== model);
    if (price && prices.push({ model, ...price }) > MAX_TENANT_PRICES) {
      throw new Problem(400, "invalid_body", `A tenant can have ${MAX_TENANT_PRICES} prices. Remove one first.`);
    }
    return { ...key, prices: JSON.stringify(prices.sort((a, b) => (a.model < b.model ? -1 : 1))) };
  });
}
