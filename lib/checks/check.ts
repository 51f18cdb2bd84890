// A check's descriptor is loaded by the service, by hooks and by the console. So it imports no library and nothing of
// Node's: zod is passed to its schema, and `RuleTools` to its rule.
import type * as z from "zod";
import type { Call } from "./calls.ts";
import type { Script } from "./script.ts";

/** All that there is to a check. `Value` is what a run states, and `Evidence` is what the check keeps between calls. */
export interface Check<
  Name extends string = string,
  Value = unknown,
  Evidence = object,
  Option extends string = string,
> {
  /** Its field in `checks`, and its name in results. */
  name: Name;
  schema(zod: typeof z): z.ZodType<Value, Value>;
  /** The value for a run that states none. Without one, such a run is not judged. */
  default?: Value;
  /** Its flag on every command that takes checks. A check without one cannot be an instance's default either. */
  flag?: Flag<Value, Option>;

  title: string;
  /** What a broken one means. A title such as "No loop" would read as good news. */
  breach: string;
  /** A stated value in words, such as `at most $5`. */
  describe(value: Value): string;

  /** Its evidence depends on the order of calls, which a transcript that fills in missed ones does not keep. */
  needsOrder?: true;
  /**
   * Adds what a call's start or receipt shows to the evidence. All of a run's checks share that object, so each uses
   * keys of its own. Every commit carries it, so it must stay small however long the run is.
   */
  note?(value: Value, evidence: Evidence, call: Call, tools: RuleTools): void;
  /** Undefined if this value turns the check off. */
  judge(value: Value, evidence: Evidence, run: RunFacts): Finding | undefined;
}

/** `option` is the flag's name in camel case: `maxCost` for `--max-cost`. */
export type Flag<Value, Option extends string = string> = { option: Option; help: string } & (
  | {
      argument: string;
      /** Throws an error that says what was expected. `earlier` is the value so far, if the flag is repeated. */
      parse(text: string, earlier: Value | undefined): Value;
      /** The arguments that would give this value, one for each use of the flag. */
      format(value: Value): string[];
    }
  /** A switch, which `--no-` turns off. */
  | { helpOff: string }
);

/** Where a path is, seen from the run's folder. `top` is that folder itself. */
export type Location = "top" | "inside" | "outside" | "unknown";

export interface RuleTools {
  /** Reads a shell script, or a program with its arguments. Undefined if it has a syntax error. */
  parse(command: string | readonly string[]): Script | undefined;
  /** Follows each path from the one before it, starting in the run's folder. An undefined path is not known. */
  locate(paths: readonly (string | undefined)[]): Location;
  /** The path that these lead to, from the run's folder and with forward slashes. */
  relative(paths: readonly string[]): string;
  checksum(text: string): number;
}

/** What a run shows, apart from its calls. */
export interface RunFacts {
  startSeq: number;
  end?: { seq: number; isLost: boolean };
  /** So far, if it is open. Null if its start was never seen. */
  durationMs: number | null;
  /** The sum of the prices that are known. Null if none is. */
  costUsd: number | null;
  /** If a model that it used has no price: its cost at an assumed rate that errs high, and a sentence on that rate. */
  assumed?: { costUsd: number; explanation: string };
  callsVisible: boolean;
  /** A row near which calls may be missing from the log. */
  gapSeq?: number;
  /** What its wrapper found when it ran the `verify` command. */
  verified?: Finding;
}

export interface Finding {
  result: "met" | "broken" | "unobserved";
  detail: string;
  /** The rows that show it. */
  seqs: number[];
}

const finding =
  (result: Finding["result"]) =>
  (detail: string, ...seqs: (number | undefined)[]): Finding => ({
    result,
    detail,
    seqs: [...new Set(seqs)].filter((seq) => seq !== undefined),
  });

export const met = finding("met");
export const broken = finding("broken");
export const unobserved = finding("unobserved");

/** Nothing is met before the run has been seen to its end. */
export function unfinished({ end }: RunFacts): Finding | undefined {
  if (!end) return unobserved("The run is still open");
  return end.isLost ? unobserved("The run was lost, so its last events may be missing", end.seq) : undefined;
}

/** A check of calls is not met unless the log has all of them. */
export function callsMissing(run: RunFacts): Finding | undefined {
  if (!run.callsVisible) return unobserved("The run's calls are not visible");
  return unfinished(run) ?? (run.gapSeq ? unobserved("Some of the run's calls may be missing", run.gapSeq) : undefined);
}
