import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { HookedAgent } from "../../../lib/agents/agent.ts";
import { SessionFollower } from "../../../lib/agents/follow.ts";
import { type AgentEvent, isToolEvent } from "../../../lib/capture/adapter.ts";
import { type HookRun, hookEvents } from "../../../lib/capture/hooks/events.ts";
import { type Missed, missedByHooks } from "../../../lib/capture/hooks/missed.ts";
import { toResourceId } from "../../../lib/capture/identity.ts";
import { type Json, parseJson } from "../../../lib/capture/json.ts";
import { repoLabels } from "../../../lib/capture/repo.ts";
import { promptKey } from "../../../lib/capture/same-turn.ts";
import { Batch } from "../../../lib/client/batches.ts";
import { capture } from "../../../lib/client/capture.ts";
import type { Session } from "../../../lib/client/client.ts";
import { enqueue } from "../../../lib/client/enqueue.ts";
import { ApiError } from "../../../lib/client/errors.ts";
import { queueOf } from "../../../lib/client/spool.ts";
import { scrub } from "../../../lib/scrub/scrub.ts";
import { ALREADY_ANSWERED, RUN_ENDED, readInbox, resultOf, stopIn, TAKEN } from "../../control/inbox.ts";
import { homePath } from "../../home.ts";
import { canStop, type RecordOptions, withOptions } from "../../session/options.ts";
import { homeSpool, knownSecrets, sendInBackground } from "../../session/spool.ts";
import { type Origin, Tracer } from "../../sharing/origin.ts";
import { currentLevels } from "../../sharing/rules.ts";
import { quietly, readStamped, removeOld, writeStamped } from "../../system/files.ts";
import type { HookMessage } from "./mailbox.ts";

const KEEP_MS = 7 * 86_400_000;

interface HookState {
  run?: HookRun;
  origin?: Origin;
  /** The run's prompt and start, to find its turn in the session's file by. */
  prompt?: string;
  startedAt?: number;
  /** The file's id for the last turn that was filled in. */
  lastTurn?: string;
  /** Events dropped from a full spool that the timeline has not been told of. */
  untold?: number;
}

/** Records a session from its hooks' payloads, where nothing can follow its file. Each hook is a process of its own. */
export class PayloadRecorder {
  readonly session: Session;
  readonly #stateFile: string;
  /** Hooks for parallel calls run at once, so they only append, and to a file of its own. */
  readonly #callsFile: string;

  constructor(
    private readonly agent: HookedAgent,
    sessionId: string,
    private readonly options: RecordOptions,
  ) {
    this.session = { instanceId: options.instance ?? agent.name, sessionId: toResourceId(sessionId) };
    this.#stateFile = homePath("hooks", `${queueOf(this.session)}.json`);
    this.#callsFile = homePath("hooks", `${queueOf(this.session)}.calls`);
    mkdirSync(homePath("hooks"), { recursive: true, mode: 0o700 });
  }

  get state(): HookState {
    return readStamped(this.#stateFile) ?? {};
  }

  /** Spools a payload's events. The one that ends a run also fills in from the file what the hooks missed. */
  record({ id, at, input }: HookMessage, callsVisible?: false): void {
    const { state } = this;
    const step = hookEvents(this.agent, input, state.run, id);
    let events: AgentEvent[] = step.events.map((event) => ({ ...event, at }));
    for (const { type, callId } of events.filter(isToolEvent)) {
      appendFileSync(this.#callsFile, `${JSON.stringify([type, callId])}\n`, { mode: 0o600 });
    }
    const end = events.find((event) => event.type === "run_end");
    if (end?.runId) {
      const own = new Set(events.map((event) => event.id));
      const missed = this.#missed(input.transcript, end.runId, state);
      state.lastTurn = missed.turnId ?? state.lastTurn;
      if (end.inferred && missed.ending.length > 0) {
        events = events.toSpliced(events.indexOf(end), 1, ...missed.ending.map((event) => ({ ...event, at })));
      }
      const news = missed.events.filter((event) => !event.id || !own.has(event.id));
      events = events.toSpliced(events[0]?.type === "run_start" ? 1 : 0, 0, ...news);
    }
    const start = events.find((event) => event.type === "run_start");
    if (start) {
      Object.assign(start, { callsVisible, labels: { ...start.labels, ...repoLabels(input.cwd ?? process.cwd()) } });
      state.prompt = promptKey(scrub(start.objective ?? "", knownSecrets()));
      state.startedAt = at;
    }
    this.spool(events, state, step.run, input.cwd);
  }

  /** Spools events, and saves what has changed of `state`. Hooks that changed nothing must not overwrite each other. */
  spool(events: AgentEvent[], state = this.state, run = state.run, folder?: string): void {
    const [spool, secrets, batch] = [homeSpool(), knownSecrets(), new Batch()];
    const [tracer, levelOf] = [new Tracer({ choice: "automatic" }, folder), currentLevels()];
    const traced = events.map((event) =>
      tracer.trace({ folder, ...event, origin: event.runId === state.run?.runId ? state.origin : undefined }),
    );
    const shared = traced.filter(({ origin }) => levelOf(origin) !== "none");
    let { untold } = state;
    shared.forEach((event, index) => {
      const isFull = batch.add(capture(withOptions(event, this.options, ["stop", "allow", "deny"]), secrets));
      if (!isFull && index < shared.length - 1) return;
      untold = enqueue(spool, { ...this.session, events: batch.take() }, untold ?? 0).untold || undefined;
    });
    const next = { ...state, run, untold, origin: traced.at(-1)?.origin ?? state.origin };
    if (JSON.stringify(next) !== JSON.stringify(state)) writeStamped(this.#stateFile, next);
  }

  #missed(path: string | undefined, runId: string, { prompt, startedAt, lastTurn }: HookState): Missed {
    const lines = quietly(() => readFileSync(this.#callsFile, "utf8").split("\n")) ?? [];
    const reports = lines.map(parseJson).filter(Array.isArray);
    const reported = new Set(reports.map((report) => report.join(" ")));
    rmSync(this.#callsFile, { force: true });
    removeOld(homePath("hooks"), KEEP_MS);
    const file = path ? new SessionFollower(this.agent, { path }) : undefined;
    const read = (): Missed =>
      missedByHooks(file?.end() ?? [], {
        ...{ runId, prompt, startedAt, afterTurn: lastTurn },
        callIds: new Set(reports.map(([, callId]) => callId)),
        reported: ({ type, callId }) => reported.has(`${type} ${callId}`) || reported.has(`tool_call ${callId}`),
      });
    // The run ends whether or not its file can be read.
    return quietly(read) ?? { events: [], ending: [] };
  }
}

/** The agent waits for this. */
const POLL_TIMEOUT_MS = 1_000;
/** At a prompt it is waiting anyway. */
const PROMPT_TIMEOUT_MS = 3_000;
/** A run's start can still be in the spool when its first prompt comes. */
const START_WAIT_MS = 5_000;
const START_POLL_MS = 250;

/** For a hook whose session no process follows: records its payload and, with control, reads the run's inbox. Gives its reply. */
export async function recordAlone(
  agent: HookedAgent,
  message: HookMessage,
  options: RecordOptions,
): Promise<Json | undefined> {
  const { id, payload, input } = message;
  const recorder = new PayloadRecorder(agent, input.sessionId, options);
  recorder.record(message);
  sendInBackground();
  if (!canStop(options) || input.type === "prompt" || input.type === "sessionEnd") return undefined;
  const report: PayloadRecorder["spool"] = (events, ...state) => {
    recorder.spool(events, ...state);
    if (events.length > 0) sendInBackground();
  };
  const { run: last, origin } = recorder.state;
  const runId = origin && currentLevels()(origin) === "none" ? undefined : last?.runId;
  const answers = options.allowControl && agent.hooks.answers?.canWait(payload, process.env) && agent.hooks.answers;

  while (runId) {
    const timeoutMs = answers ? PROMPT_TIMEOUT_MS : POLL_TIMEOUT_MS;
    const inbox = await readInbox(recorder.session, runId, timeoutMs).catch((error: Error) => error);
    if (inbox instanceof Error) {
      const isEarly = inbox instanceof ApiError && inbox.status === 404 && Date.now() - message.at < START_WAIT_MS;
      if (!answers || !isEarly) break;
      await sleep(START_POLL_MS);
      continue;
    }
    const { state } = recorder;
    const run = state.run?.runId === runId && state.run.open ? state.run : undefined;
    const stale = inbox.controls.filter(({ action, waitId }) => !run || (action !== "stop" && waitId !== run.waitId));
    report(stale.map((request) => resultOf(request, runId, run ? ALREADY_ANSWERED : RUN_ENDED)));
    if (!run) break;

    const stop = stopIn(inbox, options);
    const reply = stop && agent.hooks.stopReply?.(payload, stop.why);
    if (stop && reply) {
      const results = stop.request ? [resultOf(stop.request, runId, TAKEN)] : [];
      const end = { type: "run_end", runId, status: "cancelled", detail: stop.why, at: Date.now() } as const;
      report([...results, end], state, { ...run, open: false });
      return reply;
    }
    if (!answers || run.waitId !== id) break;
    const answer = inbox.controls.find(({ waitId }) => waitId === id);
    if (answer && answer.action !== "stop") {
      report([resultOf(answer, runId, TAKEN)]);
      return answers.reply({ action: answer.action, reason: answer.reason });
    }
    await sleep(inbox.pollAfterMs);
  }
  return undefined;
}
