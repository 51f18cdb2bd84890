import * as z from "zod";
import { rejection } from "./events.ts";

/** An RFC 9457 error body. */
export const problemBody = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  code: z.string().describe("Stable: branch on this"),
  detail: z.string(),
  rejected: z.array(rejection).optional(),
  sessionId: z.string().optional().describe("With session_required: the instance's current session"),
  expired: z.literal(true).optional().describe("With session_erased: retention erased it, and it takes new events"),
  retryAfterSeconds: z.int().optional().describe("With rate_limited: the same as Retry-After"),
});
export type ProblemBody = z.infer<typeof problemBody>;
