import { modelPrice, price, tenantPrices } from "../../contract/prices.ts";
import { Problem } from "../../contract/problem.ts";
import { readPrices, savePrice } from "../../store/items/prices.ts";
import { type Route, route } from "../route.ts";

export const priceRoutes: Route[] = [
  route({
    name: "listPrices",
    method: "GET",
    path: "/v1/prices",
    summary: "List the tenant's own prices",
    scope: "any",
    replies: { 200: tenantPrices },
    handle: async ({ services, caller }) => ({ json: { prices: await readPrices(services.table, caller.tenant) } }),
  }),
  route({
    name: "setPrice",
    method: "PUT",
    path: "/v1/prices/{model}",
    summary: "Set the tenant's price for a model",
    scope: "admin",
    body: price,
    replies: { 200: modelPrice },
    async handle({ services, caller, params: { model }, body }) {
      await savePrice(services.table, caller.tenant, model, body);
      return { json: { model, ...body } };
    },
  }),
  route({
    name: "removePrice",
    method: "DELETE",
    path: "/v1/prices/{model}",
    summary: "Remove the tenant's price for a model",
    scope: "admin",
    replies: { 204: null },
    async handle({ services: { table }, caller: { tenant }, params: { model } }) {
      if (!(await readPrices(table, tenant)).some((each) => each.model === model)) {
        throw new Problem(404, "price_not_found", "The tenant has no price for that model.");
      }
      await savePrice(table, tenant, model, undefined);
      return { status: 204 };
    },
  }),
];
