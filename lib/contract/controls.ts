import * as z from "zod";
import { MAX_REASON_CHARS } from "./check-limits.ts";
import { checkResult, controlAction } from "./checks.ts";
import { MAX_NAME_CHARS } from "./limits.ts";
import { runStatus } from "./terms.ts";

export const controlResult = z.enum(["taken", "too_late", "refused"]);

export const controlRequest = z
  .strictObject({
    action: controlAction,
    runId: z.string().min(1).max(MAX_NAME_CHARS),
    waitSeq: z.int().positive().optional().describe("The waiting row that an allow or a deny answers"),
    reason: z.string().max(MAX_REASON_CHARS).optional(),
  })
  .refine(({ action, waitSeq }) => action === "stop" || waitSeq !== undefined, {
    path: ["waitSeq"],
    error: "an allow or a deny needs the seq of the waiting row that it answers",
  });

/** A request and how far it has got. Its two rows carry this too. */
export const control = z.object({
  id: z.string(),
  state: z.enum(["sent", ...controlResult.options]),
  action: controlAction,
  runId: z.string(),
  waitSeq: z.int().optional(),
  reason: z.string().optional(),
  keyId: z.string().describe("The key that asked, or `root`"),
  detail: z.string().optional().describe("What the producer said of the result"),
});

/** All that a producer may read back, and only of a run that its own key started. */
export const inbox = z.lazy(() =>
  z.object({
    status: runStatus.nullable(),
    controls: z
      .array(
        control.pick({ id: true, action: true, waitSeq: true, reason: true }).extend({
          waitId: z.string().optional().describe("The event id of the waiting row that is answered"),
        }),
      )
      .describe("Those with no result yet, oldest first"),
    checks: z.array(checkResult),
    pollAfterMs: z.int(),
  }),
);

export type ControlRequest = z.infer<typeof controlRequest>;
export type Control = z.infer<typeof control>;
export type Inbox = z.infer<typeof inbox>;
