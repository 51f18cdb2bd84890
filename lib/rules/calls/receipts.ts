import { iso } from "../../contract/time.ts";
import type { Input, ResultBody, StartInput } from "../commit/input.ts";
import type { PendingCommit } from "../commit/pending-commit.ts";
import { type Body, type CallDetails, type CallRow, type Stored, UNKNOWN_TOOL } from "../commit/state.ts";

type Receipt = Body<Stored<"tool_call">>;

/** The receipt of a call whose result was never seen. It claims nothing but how long the call stood open. */
export function syntheticReceipt(start: Stored<"tool_start">, at: number): Receipt {
  const { seq, runId, at: startedAt, createdAt, id, ...call } = start;
  return {
    ...call,
    type: "tool_call",
    derived: true,
    settled: "synthetic",
    ok: null,
    result: null,
    startedAt,
    endedAt: null,
    durationMs: null,
    startSeq: seq,
    openMs: Math.max(0, at - Date.parse(startedAt)),
  };
}

/** Each detail from the result if it states it, and otherwise from the call's start. */
function mergedDetails(result: ResultBody, start: CallDetails = {}): CallDetails {
  const kind = result.kind ?? start.kind;
  if (result.bodies === "withheld") return { kind };
  const { command, commandDropped } = result.command === undefined ? start : result;
  const { cwd, cwdDropped } = result.cwd === undefined ? start : result;
  const { paths, pathsDropped } = result.paths === undefined ? start : result;
  return { kind, command, commandDropped, cwd, cwdDropped, paths, pathsDropped };
}

/** The receipt for a reported result. `earlier` is the call's start or its synthetic receipt. */
export function reportedReceipt(
  pending: PendingCommit,
  input: Input<ResultBody>,
  earlier: CallRow | undefined,
  isSecondary: boolean,
): Receipt & { endedAt: string } {
  const { body } = input;
  const synthetic = earlier?.type === "tool_call" ? earlier : undefined;
  const earlierStart = synthetic ? synthetic.startedAt : earlier?.at;
  const startedAt = body.startedAt ?? (earlierStart ? Date.parse(earlierStart) : undefined);
  const endedAt = body.endedAt ?? input.at ?? pending.now;
  const withArgs = body.args === null && body.bodies === "stored" && earlier ? earlier : body;

  // If neither event stated a time and both came in one request, the duration is unknown, not zero.
  const isUntimed = input.at === undefined && body.startedAt === undefined && startedAt === pending.now;
  const measured = startedAt === undefined || endedAt < startedAt || isUntimed ? null : endedAt - startedAt;

  return {
    type: "tool_call",
    id: body.id,
    source: body.source,
    derived: body.derived,
    callId: body.callId,
    tool: body.tool ?? earlier?.tool ?? UNKNOWN_TOOL,
    parentCallId: body.parentCallId ?? earlier?.parentCallId,
    bodies: body.result === null ? withArgs.bodies : body.bodies,
    args: withArgs.args,
    argsDropped: withArgs.argsDropped,
    inputCut: withArgs.inputCut,
    ...mergedDetails(body, earlier),
    hidden: body.hidden,
    undeclared: earlier?.undeclared,
    ok: body.ok,
    denied: body.denied,
    result: body.result,
    resultDropped: body.resultDropped,
    outputCut: body.outputCut,
    settled: synthetic || isSecondary ? "recovered" : "observed",
    startedAt: startedAt === undefined ? null : iso(startedAt),
    endedAt: iso(endedAt),
    durationMs: body.durationMs === undefined ? measured : body.durationMs,
    startSeq: synthetic ? synthetic.startSeq : earlier?.seq,
    supersedes: synthetic?.seq,
  };
}

/** Completes a result from its start, which comes later in the same batch. */
export function namedBy({ body: start, at }: StartInput, result: Input<ResultBody>): Input<ResultBody> {
  const { tool = start.tool, parentCallId = start.parentCallId, startedAt = at, args, bodies } = result.body;
  const startsArgs = args === null && bodies === "stored" && { args: start.args, argsDropped: start.argsDropped };
  const details = mergedDetails(result.body, start);
  return { ...result, body: { ...result.body, tool, parentCallId, startedAt, ...startsArgs, ...details } };
}
