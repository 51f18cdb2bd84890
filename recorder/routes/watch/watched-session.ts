import type { AgentEvent } from "../../../lib/capture/adapter.ts";
import { time } from "../../../lib/capture/json.ts";
import { sessionRefKey } from "../../../lib/capture/sessions/subagents.ts";
import { ChangeTracker } from "../../git/tracker.ts";
import { isClaimedBy, type RecordingTarget, TurnPlacer } from "../../session/claims.ts";
import { ABANDONED_MS, decideEnding } from "../../session/ending.ts";
import { SessionRecorder } from "../../session/session-recorder.ts";
import type { Chosen } from "../../sharing/origin.ts";
import { refreshTenantPrices } from "../../tenant-prices.ts";
import { importIfNeeded } from "../import/import-file.ts";
import { AgentObserver, type Observing, type Tick } from "./agent-observer.ts";
import type { Bookmarks } from "./bookmarks.ts";
import { Outbox, type Service } from "./outbox.ts";
import type { FoundSession } from "./scanner.ts";

/** Bounds the memory that a long file takes while the service is slow. */
const READ_EVENTS = 100;
const HEARTBEAT_MS = 20_000;
/** A recorder holds its session's state, which is rebuilt by reading the file again. */
const KEEP_IDLE_MS = 3_600_000;
/** A file of old records may still be arriving, as in a slow copy, until it has been still for this long. */
const ARRIVING_MS = 5_000;

export interface Watching extends Observing {
  service: Service;
  bookmarks: Bookmarks;
  instance: string | undefined;
  chosen: Chosen;
}

/** Gives a session's recorder what `watch` can see of its agent, and sends what is new. */
export class WatchedSession {
  /** Nothing more is expected until the session changes. */
  isDone = false;
  readonly #session: SessionRecorder;
  readonly #agent: AgentObserver;
  readonly #placer: TurnPlacer;
  readonly #outbox: Outbox;
  readonly #changes: ChangeTracker;
  /** The turns whose events notify. The others are history. */
  readonly #live = new Set<unknown>();
  /** The bookmark's turn was live. */
  readonly #wasLive: boolean;
  #readAt = Date.now();
  #changedAt: number;
  /** Changes whenever something is read. Undefined before the first reading. */
  #progress: string | undefined;
  /** Whether an import has stored the first reading. Undefined until the service has been asked. */
  #isImported: boolean | undefined;
  #target: RecordingTarget | undefined;
  #beatAt = 0;
  /** The change of the file for which prices were last refreshed, so that an idle session asks for none. */
  #pricedFor: number | undefined;

  constructor(
    public found: FoundSession,
    private readonly watching: Watching,
  ) {
    const { agent, path, id, modifiedAt } = found;
    const { position, open } = watching.bookmarks.get(found) ?? {};
    this.#changes = new ChangeTracker(sessionRefKey(found));
    const onEarlier = (event: AgentEvent): void => this.#changes.see(event);
    this.#session = new SessionRecorder(agent, { path, id }, { from: position, onEarlier, chosen: watching.chosen });
    this.#placer = new TurnPlacer(this.#session, watching.instance, true);
    this.#outbox = new Outbox(watching.service, sessionRefKey(found));
    this.#wasLive = open?.isLive ?? false;
    this.#isImported = position && false;
    this.#changedAt = modifiedAt;
    this.#agent = new AgentObserver(this.#session, watching, open?.hadWriter ?? false);
  }

  /** Whether it has only history to give, which can wait for the sessions that are being written. */
  get isHistory(): boolean {
    return this.#progress === undefined && !this.#wasLive && this.found.modifiedAt < this.#liveFrom;
  }

  /** A turn is live if it has an event from then on. A slow read, as in an outage, does not make it history. */
  get #liveFrom(): number {
    return Math.max(this.found.firstWatchedAt, this.#readAt - ABANDONED_MS);
  }

  async step(tick: Tick): Promise<void> {
    const session = this.#session;
    const { agent, path, id, modifiedAt } = this.found;
    const startedAt = Date.now();
    let isGuessed = false;
    if (modifiedAt !== this.#pricedFor) await refreshTenantPrices();
    this.#pricedFor = modifiedAt;
    try {
      do {
        // Events that wait for another route are no reason to read further.
        if (!session.hasQueued) session.read(READ_EVENTS);
        if (this.#wasLive) this.#live.add(session.continuedRunId);
        if (!session.hasMore) this.#noteProgress(tick);
        if (await this.#send(tick)) continue;
        this.#progress ??= "";
        return;
      } while (session.hasMore);
      this.#agent.lookForQuestions(tick, this.#live.has(session.turn?.runId) && !this.#isImported);
      isGuessed = this.#conclude(tick);
      await this.#send(tick);
      await this.#beatIfTakenOver();
      await this.#outbox.flush();
    } catch (error) {
      session.close();
      this.#agent.close();
      await this.#changes.close();
      throw error;
    }
    this.#readAt = startedAt;
    this.#isImported &&= false;

    const turn = session.openTurn;
    const open = turn && { isLive: this.#live.has(turn.runId), hadWriter: this.#agent.wasSeen };
    // An ending that is held back for a wrapper has not been sent.
    if (!turn?.fileEnding && !session.hasQueued) {
      const { bookmarks } = this.watching;
      const hasUnshared = session.hasUnshared || bookmarks.get(this.found)?.hasUnshared;
      bookmarks.set({ agent: agent.name, path, id, modifiedAt, position: session.file.position, open, hasUnshared });
    }
    const { listener } = this.watching.service;
    listener.read(agent, sessionRefKey(this.found), session.file);
    if (this.#live.size > 0 && this.#target) listener.following(agent, this.#target);
    this.isDone =
      isGuessed || (!turn && Date.now() - this.#changedAt > (this.#live.size > 0 ? KEEP_IDLE_MS : ARRIVING_MS));
    if (!this.isDone) return;
    this.#agent.close();
    await this.#changes.close();
  }

  #noteProgress(tick: Tick): void {
    const { file, turn } = this.#session;
    const progress = JSON.stringify([file.position, turn?.heardAt]);
    if (this.#progress && progress !== this.#progress) this.#changedAt = Date.now();
    this.#progress = progress;

    this.#agent.lookAtProcesses(tick, (turn?.startedAt ?? 0) >= this.#liveFrom);
    // Its agent is running now, so the turn's end is news however long the turn has been silent.
    if (turn && !turn.fileEnding && this.#agent.isCertain) this.#live.add(turn.runId);
  }

  /** Returns whether it ended the turn by a guess. The file is then read afresh if it grows. */
  #conclude({ table }: Tick): boolean {
    const session = this.#session;
    const [turn, facts] = [session.openTurn, session.facts().turn];
    if (!turn || !facts) return false;
    // A copied file is new on this disk, so once it has arrived, history is dated by its own records.
    const isCurrent = this.#live.has(turn.runId) || Date.now() - this.#changedAt < ARRIVING_MS;
    const changedAt = isCurrent ? this.#changedAt : Math.min(turn.lastAt, this.#changedAt);
    if (!decideEnding({ ...this.#agent.facts, stop: turn.stop, turn: { ...facts, quietMs: Date.now() - changedAt } }))
      return false;
    // A wrapper sees how the process exits, so the ending is the wrapper's to give.
    if (isClaimedBy("wrapper", session.agent.name, session.id, table)) return false;
    const isGuess = !turn.fileEnding && !turn.stop;
    if (isGuess) session.readToEnd();
    session.conclude({ lastLook: facts.ending.detail ?? "The recording stops" });
    return isGuess;
  }

  /** Returns false if events still wait for another route. */
  async #send({ table }: Tick): Promise<boolean> {
    const { service, instance, chosen } = this.watching;
    const options = { instance, chosen, secrets: service.secrets };
    for (const { event: read, target, runId } of this.#session.take((startedAt) =>
      this.#placer.place(startedAt, table),
    )) {
      // The route that claimed a turn observes the tree for it.
      const event = await this.#changes.pass(read, !target.isClaimed && this.#isNews(read));
      this.#isImported ??= await service.use((client) => importIfNeeded(this.found, target, { ...options, client }));
      if (this.#isNews(event)) this.#live.add(runId);
      this.#target = target;
      this.#agent.sent(event, target);
      if (!this.#isImported) await this.#outbox.add(event, target, this.#live.has(runId));
    }
    if (this.#session.hasQueued) await this.#outbox.flush();
    return !this.#session.hasQueued;
  }

  #isNews({ type, at }: AgentEvent): boolean {
    return (time(at) ?? (type === "run_start" ? this.found.modifiedAt : 0)) >= this.#liveFrom;
  }

  /** The service calls a run offline when its heartbeats stop, so a run that another route began needs them. */
  async #beatIfTakenOver(): Promise<void> {
    const [turn, target] = [this.#session.openTurn, this.#target];
    const isDue = this.#agent.facts.process === "running" && Date.now() - this.#beatAt >= HEARTBEAT_MS;
    if (!turn || !target?.isClaimed || !isDue) return;
    this.#beatAt = Date.now();
    await this.#outbox.add({ type: "heartbeat", runId: target.foldedInto ?? turn.runId }, target, true);
  }
}
