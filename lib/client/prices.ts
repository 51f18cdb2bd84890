import type { ModelPrice, Price } from "../contract/prices.ts";
import { type CallOptions, type ClientOptions, request } from "./request.ts";

/** The tenant's own prices. Any key can list them, and an admin key change them. */
export interface PriceCalls {
  list(options?: CallOptions): Promise<ModelPrice[]>;
  set(model: string, price: Price, options?: CallOptions): Promise<ModelPrice>;
  remove(model: string, options?: CallOptions): Promise<void>;
}

const pricePath = (model: string): string => `/v1/prices/${encodeURIComponent(model)}`;

export const priceCalls = (client: ClientOptions): PriceCalls => ({
  list: async (call) =>
    (await request<{ prices: ModelPrice[] }>(client, "GET", "/v1/prices", { ...call, expects: "prices" })).prices,
  set: (model, body, call) => request(client, "PUT", pricePath(model), { ...call, body, expects: "model" }),
  remove: (model, call = {}) => request(client, "DELETE", pricePath(model), call),
});
