import { findCall } from "../calls/call-index.ts";
import type { Disposition, Input, VerifyReport } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import type { Body, Run, Stored } from "../commit/state.ts";
import { beginChecks, reportBreaches } from "./evidence.ts";

/** The first start that states both a command and its hashes decides who can verify the run. */
export function acceptVerifier(pending: PendingCommit, run: Run, { checks, hidden }: Body<Stored<"run_start">>): void {
  if (!run.seen || run.verifyHashes || run.verified || !hidden?.verifyHashes || checks?.verify === undefined) return;
  run.verifyHashes = hidden.verifyHashes;
  if (pending.row<Stored<"run_start">>(run.startSeq).checks?.verify === checks.verify) return;
  run.checks = { ...run.checks, verify: checks.verify };
  beginChecks(pending, run);
}

/** A result counts only with the token that the verifier made for that result, and only once. */
export function recordVerifyResult(pending: PendingCommit, { runId, body, at }: Input<VerifyReport>): Disposition {
  const run = runId === undefined ? pending.state.run : pending.run(runId);
  const { result, detail, callId, tokenHash } = body;
  if (!run || run.verifyHashes?.[result] !== tokenHash) return "duplicate";
  const call = callId === undefined ? undefined : findCall(pending, callId, run.id);
  run.verified = { result, detail, seqs: call ? [call.seq] : [] };
  delete run.verifyHashes;
  reportBreaches(pending, run, at ?? pending.now);
  return "accepted";
}
