import * as z from "zod";
import { MAX_EXPECTED_SECONDS } from "./check-limits.ts";
import { defaultChecks } from "./checks.ts";
import { MAX_DECLARED_TOOLS, MAX_NAME_CHARS } from "./limits.ts";

/** What an admin says of an instance. A field that is left out stays as it is, and null clears it. */
export const instancePolicy = z.strictObject({
  tools: z
    .array(z.string().min(1).max(MAX_NAME_CHARS))
    .max(MAX_DECLARED_TOOLS)
    .nullish()
    .describe("The tools that the instance is meant to use"),
  checks: defaultChecks.nullish().describe("The checks of each run that does not state its own"),
  expectRunEverySeconds: z
    .number()
    .positive()
    .max(MAX_EXPECTED_SECONDS)
    .nullish()
    .describe("Sends instance.silent when no run has started for this long"),
});

export type InstancePolicy = z.infer<typeof instancePolicy>;
