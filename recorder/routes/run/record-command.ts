import { basename } from "node:path";
import { CommandOutput } from "../../../lib/agents/command-output.ts";
import type { AgentEvent } from "../../../lib/capture/adapter.ts";
import { toResourceId } from "../../../lib/capture/identity.ts";
import { repoLabels } from "../../../lib/capture/repo.ts";
import { stopCommand } from "../../control/stop.ts";
import { type EndingFacts, toldEnding } from "../../session/ending.ts";
import { canStop, type RecordOptions } from "../../session/options.ts";
import { ProcessRecorder, type WrappedProcess, type WrapperListener } from "../../session/process-recorder.ts";
import { knownSecrets } from "../../session/spool.ts";
import { agentNamedIn } from "../../system/agents.ts";
import { type ChildListener, type Exit, runChild } from "../../system/child.ts";
import { RUN_VARIABLE } from "../../system/signals.ts";

const LOOK_MS = 200;
const SNAPSHOT_MS = 1_000;
/** How long a run's start waits to learn what the command is, if it prints nothing. */
const PROGRAM_WAIT_MS = 1_000;
const AGENT_WAIT_MS = 30_000;
/** How far an agent's session file may be behind its output. */
const FILE_LAG_MS = 3_000;

/** Records a command from its output and, where it is or starts an agent, from that agent's session file. */
class CommandRun {
  readonly #output: CommandOutput;
  readonly #startedAt = Date.now();
  /** What the stream has said while it is not known whether a file will say the same. */
  #undecided: AgentEvent[] = [];
  #undecidedSince: number | undefined;
  #streamError: { event: AgentEvent; at: number } | undefined;
  #snapshotAt = Date.now();
  #printed = false;
  #stop: EndingFacts["stop"];

  constructor(private readonly recorder: ProcessRecorder) {
    this.#output = new CommandOutput(recorder.ownRunId, knownSecrets());
  }

  stdout(text: string): void {
    this.#printed = true;
    this.#take(this.#output.stdout(text));
  }

  stderr(text: string): void {
    this.#output.stderr(text);
  }

  /** Call it a few times a second. */
  look(pid: number | undefined): void {
    if (Date.now() - this.#snapshotAt >= SNAPSHOT_MS) {
      this.#snapshotAt = Date.now();
      this.#take(this.#output.tick());
    }
    this.#read(pid, false);
    if (this.recorder.isTurnTheRun) this.recorder.conclude({ ...this.#facts(), exit: "awaited" });
  }

  /** Call it when runfeed itself begins to stop the command. */
  stopping(why: string): void {
    const told = this.recorder.isTurnTheRun || this.#output.agent ? toldEnding(this.#facts()) : undefined;
    this.#stop = { why, wasDone: told?.status === "succeeded" && !told.inferred, isOver: false };
  }

  end(exit: Exit): void {
    this.#take(this.#output.drain());
    this.#read(undefined, true);
    if (this.#stop) this.#stop.isOver = true;
    const { isAgent } = this.recorder;
    this.recorder.conclude({ ...this.#facts(), exit: { ...exit, isAgent, output: this.#output.lastErrors() } });
  }

  #facts(): EndingFacts {
    const { agent, ending } = this.#output;
    return { ...this.recorder.facts(), stream: agent && { ending }, stop: this.#stop };
  }

  get #usesFile(): boolean {
    return !this.recorder.isStreamed && this.recorder.session?.turn !== undefined;
  }

  #take(events: AgentEvent[]): void {
    for (const event of events) {
      if (event.type === "terminal") {
        if (!this.recorder.isTurnTheRun) this.#undecided.push(event);
      } else if (this.recorder.isStreamed) this.recorder.write([event]);
      else if (this.#usesFile) this.#addToFile(event);
      else {
        this.#undecided.push(event);
        this.#undecidedSince ??= Date.now();
      }
    }
  }

  /** Of a stream, only an error that the file leaves out is news. */
  #addToFile(event: AgentEvent): void {
    if (event.type === "engine_error") this.#streamError = { event, at: Date.now() };
    if (event.type === "tool_start" || event.type === "chat_assistant") this.#streamError = undefined;
  }

  #read(pid: number | undefined, isLast: boolean): void {
    const { recorder } = this;
    const { agent, sessionId } = this.#output;
    if (agent) recorder.told(agent, sessionId);
    recorder.look(pid, isLast);

    const isOver = (since: number, waitMs: number): boolean => isLast || Date.now() - since >= waitMs;
    if (!this.#usesFile && !recorder.isStreamed) {
      const startWaitMs = recorder.wrapped.expected ? AGENT_WAIT_MS : this.#printed ? 0 : PROGRAM_WAIT_MS;
      if (agent && isOver(this.#undecidedSince ?? Infinity, recorder.hasLiveAgent ? FILE_LAG_MS : 0)) {
        recorder.useStream(agent, sessionId);
      } else if (isOver(this.#startedAt, startWaitMs)) recorder.begin(agent, sessionId, agent !== undefined);
    }
    if (!recorder.writer) return;
    for (const event of this.#undecided.splice(0)) {
      if (event.type !== "terminal") this.#take([event]);
      else if (!recorder.isTurnTheRun) recorder.write([event]);
    }
    if (this.#streamError && isOver(this.#streamError.at, FILE_LAG_MS)) {
      recorder.addError({ ...this.#streamError.event, runId: undefined });
      this.#streamError = undefined;
    }
  }
}

/** Runs a command and records it. Gives the way that runfeed is to exit. */
export async function recordCommand(words: string[], options: RecordOptions, listener: WrapperListener): Promise<Exit> {
  const [command = ""] = words;
  const objective = words.map((word) => (/^[^\s"']+$/.test(word) ? word : `"${word}"`)).join(" ");
  let pid: number | undefined;
  let stopping: Promise<void> | undefined;
  const wrapped: WrappedProcess = {
    clues: { since: Date.now(), words },
    expected: agentNamedIn(words),
    own: { instanceId: toResourceId(basename(command)), objective, labels: repoLabels(process.cwd()) },
    stop(why) {
      if (!pid || stopping) return pid !== undefined;
      run.stopping(why);
      listener.warn(why);
      stopping = stopCommand(pid, recorder.isAgent, [RUN_VARIABLE, recorder.ownRunId]);
      return true;
    },
  };
  const recorder = new ProcessRecorder(wrapped, options, listener);
  const run = new CommandRun(recorder);

  const looks = setInterval(() => run.look(pid), LOOK_MS);
  let exit: Exit;
  try {
    const child: ChildListener = {
      started: (started) => (pid = started),
      exited: () => (pid = undefined),
      stdout: (text) => run.stdout(text),
      stderr: (text) => run.stderr(text),
    };
    const mark = canStop(options) && { [RUN_VARIABLE]: recorder.ownRunId };
    exit = await runChild(words, child, { ...process.env, ...mark });
    await stopping;
    run.end(exit);
  } catch (error) {
    // The codes that a shell gives for a command it cannot find, and for one it cannot run.
    const isMissing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const detail = `Cannot run ${command}: ${isMissing ? "command not found" : (error as Error).message}`;
    listener.warn(detail);
    recorder.end({ status: "failed", detail });
    exit = { code: isMissing ? 127 : 126, signal: null, interrupted: false };
  }
  clearInterval(looks);
  // A shell stops a loop or a script only for a command that died of its Ctrl-C.
  const code = await recorder.finish(options.strict && !(exit.interrupted && exit.signal));
  return code === undefined ? exit : { ...exit, code, signal: null };
}
