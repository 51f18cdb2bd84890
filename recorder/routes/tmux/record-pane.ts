import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { freshText } from "../../../lib/capture/pane-text.ts";
import { repoLabels } from "../../../lib/capture/repo.ts";
import { snapshotOf } from "../../../lib/capture/screen.ts";
import { TreeObserver } from "../../git/observer.ts";
import { ChangeTracker } from "../../git/tracker.ts";
import { decideEnding, type Ending } from "../../session/ending.ts";
import type { RecordOptions } from "../../session/options.ts";
import { ProcessRecorder, type WrappedProcess, type WrapperListener } from "../../session/process-recorder.ts";
import { knownSecrets } from "../../session/spool.ts";
import { agentNamedIn, agentsUnder } from "../../system/agents.ts";
import { readProcesses } from "../../system/processes.ts";
import { Pane, type PaneView } from "./pane.ts";
import { isShell, lastLine, PaneObserver, type PaneTask, readScreen } from "./pane-facts.ts";
import { stopPane } from "./stop.ts";

const LOOK_MS = 250;
const SNAPSHOT_MS = 1_000;
/** How long typed text, and then Enter, may take to show. */
const ECHO_MS = 2_000;
const REACTION_MS = 5_000;
/** An agent drops the keys that come before its prompt is up. */
const START_UP_MS = 30_000;

/** Undefined once the pane has been closed. */
type View = PaneView | undefined;

export interface PaneOptions extends RecordOptions, PaneTask {
  target: string;
  socket?: string;
}

export interface PaneListener extends WrapperListener {
  found(pane: { id: string; hasAgent: boolean }): void;
}

/** Records a pane to the end of one piece of work. `code` is the exit code that `--strict` asks for. */
export async function recordPane(options: PaneOptions, listener: PaneListener): Promise<Ending & { code?: number }> {
  const { send, target } = options;
  const pane = await Pane.find(target, options.socket);
  const release = await pane.hold();
  const [running] = agentsUnder(readProcesses(), pane.pid);
  const joinFrom = running?.processes[0].startedAt;
  const isAtShell = isShell(await pane.describe("#{pane_current_command}"));
  const [cwd, session] = [await pane.describe("#{pane_current_path}"), randomUUID()];
  const observer = send === undefined ? undefined : new TreeObserver({ cwd, session });
  await observer?.beforeStart();
  const task: PaneOptions & { why?: string } = { ...options };
  const wrapped: WrappedProcess = {
    clues: {
      since: Date.now(),
      joinFrom,
      words: send ? [send] : [],
      shown: () => pane.shown,
      chosen: { choice: "named" },
    },
    expected: running?.agent ?? (isAtShell ? agentNamedIn(send?.split(/\s/, 1) ?? []) : undefined),
    own: { instanceId: "tmux", objective: send ?? `tmux pane ${target}`, labels: repoLabels(cwd), folder: cwd },
    changes: new ChangeTracker(session, { cwd, observer }),
    stop(why) {
      task.why ??= why;
      return true;
    },
  };
  const recorder = new ProcessRecorder(wrapped, { ...options, isInstructed: send !== undefined }, listener);
  listener.found({ id: pane.id, hasAgent: wrapped.expected !== undefined });
  if (!wrapped.expected) recorder.begin();

  const fail = ({ message }: Error): Ending => recorder.end({ status: "failed", detail: message });
  const ending = await follow(pane, recorder, task).catch(fail);
  await release();
  const code = await recorder.finish(options.strict);
  await observer?.close();
  return { ...ending, code };
}

/** The pane once `isReady` holds of it, or as it is after `timeoutMs`. */
async function awaited(pane: Pane, timeoutMs: number, isReady: (view: PaneView) => boolean): Promise<View> {
  for (const deadline = Date.now() + timeoutMs; ; ) {
    await sleep(LOOK_MS / 2);
    const view = await pane.view();
    if (!view || view.dead || isReady(view) || Date.now() > deadline) return view;
  }
}

const differs = (a: PaneView, b: PaneView): boolean => a.text !== b.text || a.command !== b.command;

/** Types an instruction and enters it. Gives the pane's text with its echo. */
async function instruct(pane: Pane, before: PaneView, send: string, recorder: ProcessRecorder): Promise<string> {
  const screen = readScreen(before.text, recorder);
  // Enter would choose the first answer.
  if (screen?.shows === "question") throw new Error(`Nothing was typed, since the agent is asking: ${screen.detail}`);
  await pane.type(send);
  const echo = (await awaited(pane, ECHO_MS, (view) => differs(view, before)))?.text ?? before.text;
  await pane.press("Enter");
  const after = await awaited(pane, REACTION_MS, (view) => differs(view, { ...before, text: echo }));
  if (after && !after.dead && !differs(after, before))
    throw new Error(`The pane did not change, so the instruction was not taken. Its last line: ${lastLine(before)}`);
  return echo;
}

async function follow(pane: Pane, recorder: ProcessRecorder, options: PaneOptions & { why?: string }): Promise<Ending> {
  const { send, signal } = options;
  const secrets = knownSecrets();
  recorder.look(pane.pid);
  const isUp = (view: PaneView): boolean => signal.aborted || readScreen(view.text, recorder) !== undefined;
  const first = recorder.seeker?.agent.screen && send ? await awaited(pane, START_UP_MS, isUp) : await pane.view();
  if (!first || (first.dead && send)) throw new Error("The pane's command has already exited");

  let recorded = { text: "", at: 0 };
  const record = (whole: string): void => {
    // The calls and errors of earlier tasks are still on the screen, and are not this run's.
    const text = send === undefined ? whole : freshText(first.text, whole);
    if (text && text !== recorded.text) {
      const snapshot = snapshotOf(text, recorded.text ? freshText(recorded.text, text).length : 0, secrets);
      recorder.write([{ type: "terminal", source: recorder.seeker ? "screen" : undefined, ...snapshot }]);
    }
    recorded = { text, at: Date.now() };
  };
  record(first.text);

  // The echo is part of the baseline, or an instruction that quotes --until would end its own run.
  let baseline = first.text;
  if (send !== undefined && !signal.aborted) {
    baseline = await instruct(pane, first, send, recorder);
    recorder.write([{ type: "command", content: send }]);
    // Only the echo separates this task from the session's last, which may have printed the very same lines.
    record(baseline);
  }

  const observer = new PaneObserver(recorder, options, first, baseline);
  for (; ; await sleep(LOOK_MS)) {
    const { why } = options;
    if (why) await stopPane(pane, recorder);
    const view = await pane.view();
    recorder.look(pane.pid);
    const facts = observer.facts(view);
    if (facts.pane) facts.pane.isLeft = signal.aborted;
    if (why) facts.stop = { why, wasDone: false, isOver: true };
    if (decideEnding(facts) || Date.now() - recorded.at >= SNAPSHOT_MS) record(pane.shown);
    const ending = recorder.conclude(facts);
    if (ending) return ending;
  }
}
