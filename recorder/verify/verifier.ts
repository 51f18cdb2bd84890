import { randomUUID } from "node:crypto";
import type { InputEvent } from "../../lib/contract/events.ts";
import { type ByResult, newVerifyTokens, VERIFY_SOURCE } from "../../lib/contract/verify.ts";
import type { Observation } from "../git/observer.ts";
import { judgeVerify, type LineOutcome, type VerifyFacts, type VerifyResult } from "./judge.ts";
import { type LineRun, runLine } from "./line.ts";
import { testChangesOf } from "./test-changes.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

export interface VerifyOptions {
  line: string;
  timeoutSeconds?: number;
  allowTestChanges?: boolean;
}

export interface Verification extends VerifyResult, Pick<LineRun, "interruptedBy"> {
  outcome: LineOutcome;
}

type Write = (events: InputEvent[]) => void;

/** One wrapper's `verify` check: it runs the line, judges it, and alone can tell the service the result. */
export class Verifier {
  /** For the `run_start`. */
  readonly hashes: ByResult;
  readonly #tokens: ByResult;
  readonly #stop = new AbortController();

  constructor(
    private readonly options: VerifyOptions,
    private readonly env: NodeJS.ProcessEnv,
    private readonly secrets: readonly string[],
  ) {
    ({ hashes: this.hashes, tokens: this.#tokens } = newVerifyTokens());
  }

  /** Stops the line, or keeps it from starting. */
  stop(why: string): void {
    this.#stop.abort(why);
  }

  /** For a run that did not succeed. */
  skip(write: Write): Verification {
    return this.#conclude({ type: "notRun", why: "the run did not succeed" }, { unseen: "" }, write);
  }

  /** `observation` is of all that the command changed. */
  async run(observation: Observation, write: Write): Promise<Verification> {
    const { line, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = this.options;
    // Before the line runs, since it may rewrite what the agent left.
    const tests =
      "diff" in observation
        ? await testChangesOf(line, observation.diff).catch(({ message }: Error) => ({ unseen: message }))
        : observation;
    const { signal } = this.#stop;
    if (signal.aborted) return this.#conclude({ type: "stopped", why: signal.reason }, tests, write);

    const callId = `verify:${randomUUID()}`;
    const call = { callId, tool: "verify", source: VERIFY_SOURCE, kind: "shell", command: line } as const;
    const startedAt = Date.now();
    write([{ type: "tool_start", ...call, args: { command: line }, at: startedAt }]);
    const { env, secrets } = this;
    const ran = await runLine(line, { env, secrets, signal, timeoutMs: timeoutSeconds * 1000 });
    const { outcome, output: result, dropped, interruptedBy } = ran;
    const ok = outcome.type === "stopped" ? null : outcome.type === "exited" && outcome.code === 0;
    write([
      { type: "tool_call", ...call, ok, result, resultDropped: dropped || undefined, startedAt, endedAt: Date.now() },
    ]);
    return { ...this.#conclude(outcome, tests, write, callId), interruptedBy };
  }

  #conclude(outcome: LineOutcome, tests: VerifyFacts["tests"], write: Write, callId?: string): Verification {
    const { line, allowTestChanges = false } = this.options;
    const { result, detail } = judgeVerify({ line, outcome, tests, allowTestChanges });
    write([{ type: "verify_result", result, token: this.#tokens[result], detail, callId }]);
    return { result, detail, outcome };
  }
}
