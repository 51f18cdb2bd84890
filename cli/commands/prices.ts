import { type Command, InvalidArgumentError } from "commander";
import { machinePrices } from "../../lib/capture/spend/own-prices.ts";
import { createClient } from "../../lib/client/client.ts";
import type { ModelPrice, Price } from "../../lib/contract/prices.ts";
import { plural } from "../../lib/contract/words.ts";
import { findConnection } from "../../recorder/connection.ts";
import { updatePriceList } from "../../recorder/price-list.ts";
import { jsonLine, openOutput } from "../read/output.ts";
import { cellText, tableOf } from "../read/table.ts";

interface Output {
  json?: boolean;
}

const HEADINGS = ["MODEL", "SOURCE", "INPUT", "CACHED", "CACHE WRITE", "1-HOUR WRITE", "OUTPUT"];

function dollarsOption(value: string): number {
  if (/^\$?\d{0,9}\.?\d{1,9}$/.test(value)) return Number(value.replace("$", ""));
  throw new InvalidArgumentError("Expected US dollars a million tokens, 0 or more, such as 5 or 0.30.");
}

export function register(program: Command): void {
  const prices = program.command("prices").description("list, set and update the prices of models");
  prices
    .command("list", { isDefault: true })
    .description("list the tenant's prices and this machine's, which both outrank the built-in list")
    .option("--json", "print each as a line of JSON")
    .action(list);
  prices
    .command("set")
    .description("set the tenant's price for a model, in US dollars a million tokens")
    .argument("<model>", "its name, as `runfeed stats --by model` shows it")
    .requiredOption("--input <dollars>", "for input tokens", dollarsOption)
    .requiredOption("--output <dollars>", "for output tokens", dollarsOption)
    .option("--cached <dollars>", "for tokens read from the cache (default: as input)", dollarsOption)
    .option("--cache-write <dollars>", "for tokens written to the cache (default: as input)", dollarsOption)
    .option("--cache-write-hour <dollars>", "for those kept for an hour (default: as cache-write)", dollarsOption)
    .option("--json", "print the price as JSON")
    .action(async (model: string, { json, ...price }: Price & Output) => {
      await show([{ ...(await createClient(findConnection()).prices.set(model, price)), source: "tenant" }], json);
    });
  prices
    .command("remove")
    .description("remove the tenant's price for a model")
    .argument("<model>", "its name")
    .action((model: string) => createClient(findConnection()).prices.remove(model));
  prices
    .command("update")
    .description("fetch the maintained price list for this machine, from RUNFEED_PRICES_URL or else its publisher")
    .option("--json", "print the result as JSON")
    .action(async ({ json }: Output) => {
      const { url, models } = await updatePriceList();
      console.log(json ? jsonLine({ url, models }) : `Fetched the prices of ${plural(models, "model")} from ${url}`);
    });
}

async function list({ json }: Output): Promise<void> {
  const tenant = await createClient(findConnection()).prices.list();
  const prices = [
    ...[...machinePrices()].map(([model, price]) => ({ model, ...price, source: "machine" })),
    ...tenant.map((price) => ({ ...price, source: "tenant" })),
  ];
  if (prices.length > 0) await show(prices, json);
  else console.error("No prices are set, so only the built-in list's are used. Add one with `runfeed prices set`.");
}

function show(prices: (ModelPrice & { source: string })[], json: boolean | undefined): Promise<void> {
  const rows = prices.map(
    ({ model, source, input, cached = input, cacheWrite = input, cacheWriteHour = cacheWrite, output }) => [
      cellText(model),
      source,
      ...[input, cached, cacheWrite, cacheWriteHour, output].map((rate) => `$${rate}`),
    ],
  );
  return openOutput()(json ? prices.map(jsonLine) : tableOf(HEADINGS, rows));
}
