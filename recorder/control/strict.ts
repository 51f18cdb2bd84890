import { isTransient } from "../../lib/client/errors.ts";
import type { CheckResult, Checks } from "../../lib/contract/checks.ts";
import type { Inbox } from "../../lib/contract/controls.ts";
import { CHECK_NAMES } from "../../lib/view/checks.ts";
import type { RunWriter, Warn } from "../session/run-writer.ts";
import { whyUnsent } from "../session/spool.ts";
import { readInbox } from "./inbox.ts";

const EXIT_FAILED = 1;
const EXIT_BROKEN = 3;
const EXIT_UNKNOWN = 4;
const VERDICT_WAIT_MS = 20_000;

export interface StrictEnding {
  code: number;
  reasons: string[];
}

/** What the recorder found for itself. */
export interface OwnFindings {
  verified?: CheckResult;
  /** Limits that were passed. They count where the service gives no verdict. */
  breaches?: CheckResult[];
  /** The service answered, and would not take the run. */
  isRefused?: boolean;
}

/** `runs` are the service's word on each run of the command, the last one last. Undefined if it gave none. */
export function judgeStrictly(
  succeeded: boolean,
  stated: Checks | undefined,
  runs: Inbox[] | undefined,
  { verified, breaches = [], isRefused }: OwnFindings = {},
): StrictEnding {
  // A later turn can make a command pass that an earlier one left failing.
  const served = runs?.flatMap(({ checks }, index, all) =>
    checks.filter(({ check }) => check !== "verify" && (check !== "mustPass" || index === all.length - 1)),
  );
  const verdicts = [...(served ?? breaches), ...(verified ? [verified] : [])];
  const told = (those: CheckResult[]): string[] =>
    those.map(({ check, result, detail }) => `${CHECK_NAMES[check]}: ${result}. ${detail}`);
  const broken = verdicts.filter(({ result }) => result === "broken");
  if (broken.length > 0) return { code: EXIT_BROKEN, reasons: told(broken) };
  const status = runs?.at(-1)?.status;
  if (!succeeded || (status && status !== "succeeded"))
    return { code: EXIT_FAILED, reasons: ["The run did not succeed."] };
  if (!status) {
    const isAlone = Object.entries(stated ?? {}).every(([name, value]) => name === "verify" || value === false);
    if (verified?.result === "met" && isAlone && !runs && !isRefused)
      return { code: 0, reasons: ["The service could not be reached, so the instance's checks were not judged."] };
    const doubts = told(verified?.result === "unobserved" ? [verified] : []);
    return { code: EXIT_UNKNOWN, reasons: [...doubts, "The service gave no verdict on the run."] };
  }

  // Loops are looked for unasked, and a program that makes no calls is not held to that.
  const unobserved = verdicts.filter(({ check, result }) => result !== "met" && (check !== "noLoop" || stated?.noLoop));
  const unjudged = Object.entries(stated ?? {})
    .filter(([name, value]) => value !== false && !verdicts.some(({ check }) => check === name))
    .map(([name]) => `The service did not judge ${name}.`);
  const reasons = [...told(unobserved), ...unjudged];
  return { code: reasons.length > 0 ? EXIT_UNKNOWN : 0, reasons };
}

/** The exit code that `--strict` asks for. It warns of the reasons. */
export async function strictCode(writer: RunWriter, stated: Checks | undefined, warn: Warn): Promise<number> {
  const faults: Error[] = [];
  const read = (): Promise<Inbox[]> =>
    Promise.all([...writer.tallies.keys()].map((runId) => readInbox(writer.session, runId, VERDICT_WAIT_MS)));
  const isSent = await writer.flush(VERDICT_WAIT_MS);
  const runs = isSent ? await read().catch((error) => void faults.push(error)) : undefined;
  const tallies = [...writer.tallies.values()];
  const { code, reasons } = judgeStrictly(writer.run.status === "succeeded", stated, runs, {
    verified: tallies.at(-1)?.verified,
    breaches: tallies.flatMap((tally) => tally.breaches(stated)),
    isRefused: isSent ? !faults.every(isTransient) : writer.isRefused,
  });
  for (const reason of [...reasons, ...faults.map(whyUnsent)]) warn(reason);
  return code;
}
