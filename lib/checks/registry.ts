import type { Check } from "./check.ts";
import { forbid } from "./forbid.ts";
import { maxCost } from "./max-cost.ts";
import { maxSeconds } from "./max-seconds.ts";
import { mustPass } from "./must-pass/index.ts";
import { noLoop } from "./no-loop/index.ts";
import { verify } from "./verify.ts";

/** A new check is added here, and nowhere else. Results are listed in this order. */
const REGISTERED = [noLoop, maxCost, maxSeconds, forbid, mustPass, verify] as const;

export type RegisteredCheck = (typeof REGISTERED)[number];
export type ValueOf<C extends RegisteredCheck> = Parameters<C["describe"]>[0];

export const CHECKS: readonly Check<RegisteredCheck["name"]>[] = REGISTERED;
