import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Gives a runfeed folder the rule that `runfeed share add --all` would have left long ago, for the service at `url`. */
export function shareAll(home: string, url: string) {
  const file = join(home, "sharing.json");
  const rules = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { version: 1, shares: [], exclusions: [] };
  rules.shares.push({ service: url.replace(/\/+$/, ""), addedAt: 0 });
  mkdirSync(home, { recursive: true });
  writeFileSync(file, JSON.stringify(rules));
}
