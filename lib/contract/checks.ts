import * as z from "zod";
import { CHECKS, type RegisteredCheck, type ValueOf } from "../checks/registry.ts";

export type CheckName = RegisteredCheck["name"];
export type Checks = { [C in RegisteredCheck as C["name"]]?: ValueOf<C> };

const schemaOf = (some: typeof CHECKS): z.ZodType<Checks, Checks> =>
  z.strictObject(Object.fromEntries(some.map(({ name, schema }) => [name, schema(z).optional()])));

/** What a run must meet. */
export const checks = schemaOf(CHECKS);

/** The defaults of an instance. They never hold `verify`: the service must not choose what a machine runs. */
export const defaultChecks = schemaOf(CHECKS.filter(({ flag }) => flag));

export const checkName = z.enum(CHECKS.map(({ name }) => name));

export const checkResult = z.object({
  check: checkName,
  result: z.enum(["met", "broken", "unobserved"]),
  detail: z.string(),
  seqs: z.array(z.int()).describe("The rows that show it"),
});

export const controlAction = z.enum(["stop", "allow", "deny"]);

export type CheckResult = z.infer<typeof checkResult>;
export type ControlAction = z.infer<typeof controlAction>;
