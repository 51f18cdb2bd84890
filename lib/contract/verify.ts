import { hash, randomBytes } from "node:crypto";
import type { CheckResult } from "./checks.ts";

/** The `source` of the call in which a wrapper runs the `verify` command. No other check looks at that call. */
export const VERIFY_SOURCE = "verify";

export type ByResult = Record<CheckResult["result"], string>;

export const hashOfToken = (token: string): string => hash("sha256", token, "hex");

/**
 * A wrapper states `hashes` when its run starts, and later sends the one token of the result that it found. With a
 * token for each result, a process that reads `broken` in the spool cannot turn it into `met`.
 */
export function newVerifyTokens(): { tokens: ByResult; hashes: ByResult } {
  const token = (): string => randomBytes(32).toString("hex");
  const [met, broken, unobserved] = [token(), token(), token()];
  return {
    tokens: { met, broken, unobserved },
    hashes: { met: hashOfToken(met), broken: hashOfToken(broken), unobserved: hashOfToken(unobserved) },
  };
}
