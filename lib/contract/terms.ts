import * as z from "zod";

export const errorClass = z.enum([
  "usage_limit",
  "rate_limit",
  "auth",
  "billing",
  "overloaded",
  "context_overflow",
  "invalid_request",
  "network",
  "timeout",
  "crash",
  "unknown",
]);
export const runStatus = z.enum(["succeeded", "failed", "cancelled", "lost"]);
export const waitReason = z.enum(["human", "engine_limit"]);
export const engineMood = z.enum(["working", "idle"]);
export const toolKind = z.enum(["shell", "edit", "read", "wait", "other"]);
export const contentType = z.enum(["brain", "command", "terminal", "chat_user", "chat_assistant", "system", "outcome"]);

export const labels = z.record(z.string(), z.string());
export const links = z.union([labels, z.array(z.union([z.string(), labels]))], {
  error: "expected a map of names to URLs, or a list of URLs",
});
export const usage = z.record(z.string(), z.unknown());

export type ErrorClass = z.infer<typeof errorClass>;
export type RunStatus = z.infer<typeof runStatus>;
export type WaitReason = z.infer<typeof waitReason>;
export type EngineMood = z.infer<typeof engineMood>;
export type ToolKind = z.infer<typeof toolKind>;
export type Labels = z.infer<typeof labels>;
export type Links = z.infer<typeof links>;
