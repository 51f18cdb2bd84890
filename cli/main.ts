#!/usr/bin/env node
import { usePriceFile } from "../lib/capture/spend/own-prices.ts";
import { usePriceList } from "../lib/capture/spend/price-list.ts";
import { homePath } from "../recorder/home.ts";
import { loadProgram } from "./program.ts";

usePriceFile(homePath("prices.json"));
usePriceList(homePath("price-list.json"));
const program = await loadProgram(process.argv[2]);

try {
  await program.parseAsync();
} catch (error) {
  console.error(`runfeed: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
