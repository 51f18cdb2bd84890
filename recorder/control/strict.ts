import type { Checks, Verdict } from "../../lib/contract/checks.ts";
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

/** `runs` are the service's word on each run of the command, the last one last. Undefined if it gave none. */
export function judgeStrictly(succeeded: boolean, stated: Checks | undefined, runs: Inbox[] | undefined): StrictEnding {
  // A later turn can make a command pass that an earlier one left failing.
  const verdicts = (runs ?? []).flatMap(({ checks }, index, all) =>
    checks.filter(({ check }) => check !== "mustPass" || index === all.length - 1),
  );
  const told = (those: Verdict[]): string[] =>
    those.map(({ check, result, detail }) => `${CHECK_NAMES[check]}: ${result}. ${detail}`);
  const broken = verdicts.filter(({ result }) => result === "broken");
  if (broken.length > 0) return { code: EXIT_BROKEN, reasons: told(broken) };
  const status = runs?.at(-1)?.status;
  if (!succeeded || (status && status !== "succeeded"))
    return { code: EXIT_FAILED, reasons: ["The run did not succeed."] };
  if (!status) return { code: EXIT_UNKNOWN, reasons: ["The service gave no verdict on the run."] };

  // Loops are looked for unasked, and a program that makes no calls is not held to that.
  const unobserved = verdicts.filter(({ check, result }) => result !== "met" && (check !== "noLoop" || stated?.noLoop));
  const unjudged = Object.entries(stated ?? {})
    .filter(([name, value]) => value !== false && !verdicts.some(({ check }) => check === name))
    .map(([name]) => `The service did not judge ${name}.`);
  const reasons = [...told(unobserved), ...unjudged];
  return { code: reasons.length > 0 ? EXIT_UNKNOWN : 0, reasons };
}

/** The exit code that `--strict` asks for. It warns of the reasons for any but 0. */
export async function strictCode(writer: RunWriter, stated: Checks | undefined, warn: Warn): Promise<number> {
  const faults: string[] = [];
  const read = (): Promise<Inbox[]> =>
    Promise.all(writer.runIds.map((runId) => readInbox(writer.session, runId, VERDICT_WAIT_MS)));
  const isSent = await writer.flush(VERDICT_WAIT_MS);
  const runs = isSent ? await read().catch((error) => void faults.push(whyUnsent(error))) : undefined;
  const { code, reasons } = judgeStrictly(writer.run.status === "succeeded", stated, runs);
  for (const reason of [...reasons, ...faults]) warn(reason);
  return code;
}
