import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../../lib/agents/agent.ts";
import type { SessionFollower } from "../../../lib/agents/follow.ts";
import type { AgentEvent } from "../../../lib/capture/adapter.ts";
import { Batch, sendBatch } from "../../../lib/client/batches.ts";
import { capture } from "../../../lib/client/capture.ts";
import { type Client, createClient, type Session } from "../../../lib/client/client.ts";
import { drain } from "../../../lib/client/drain.ts";
import { ApiError, isTransient } from "../../../lib/client/errors.ts";
import { queueOf } from "../../../lib/client/spool.ts";
import type { RecordingTarget } from "../../session/claims.ts";
import { homeSpool, knownSecrets } from "../../session/spool.ts";
import { Tracer } from "../../sharing/origin.ts";
import { recorderService } from "../../sharing/send.ts";
import type { Folder } from "./scanner.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

/** What `watch` has to tell its user. It may be told the same thing many times. */
export interface WatchListener {
  watching(folder: Folder, recentSessions: number | undefined): void;
  historyRead(sessions: number): void;
  read(agent: Agent, where: string, file: Pick<SessionFollower, "unknown" | "unreadable">): void;
  following(agent: Agent, session: Session): void;
  problem(where: string, what: string): void;
  /** Undefined when the service has answered. */
  serviceFault(error: Error | undefined): void;
}

/** Retries requests for as long as it takes. Nothing is spooled, since the agents' own files hold what is unsent. */
export class Service {
  readonly secrets = knownSecrets();

  constructor(readonly listener: WatchListener) {}

  /** Throws only what is the fault of this one request. The service is found again each time, as it may have moved. */
  async use<T>(call: (client: Client) => Promise<T>): Promise<T> {
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LONGEST_RETRY_MS)) {
      try {
        const result = await call(createClient({ ...recorderService(), retry: { attempts: 1 } }));
        this.listener.serviceFault(undefined);
        return result;
      } catch (error) {
        if (!isTransient(error) && !(error instanceof ApiError && error.status === 401)) throw error;
        this.listener.serviceFault(error as Error);
        await sleep(delay);
      }
    }
  }
}

/** Sends one session's events in order, in as few requests as their targets allow. */
export class Outbox {
  readonly #batch = new Batch();
  readonly #tracer = new Tracer();
  #to: { target: RecordingTarget; notify: boolean } | undefined;

  constructor(
    private readonly service: Service,
    private readonly name: string,
  ) {}

  async add(event: AgentEvent, target: RecordingTarget, notify: boolean): Promise<void> {
    const to = this.#to;
    if (to && (queueOf(to.target) !== queueOf(target) || to.notify !== notify)) await this.flush();
    this.#to = { target: { ...target, isClaimed: target.isClaimed || to?.target.isClaimed }, notify };
    if (this.#batch.add(capture(this.#tracer.trace(event), this.service.secrets))) await this.flush();
  }

  async flush(): Promise<void> {
    const events = this.#batch.take();
    if (!this.#to || events.length === 0) return;
    const { target, notify } = this.#to;
    const { refused } = await this.service.use(async (client) => {
      // The route that claimed the turn saw more of it, so what that route spooled goes first.
      const only = ({ queue, foreign }: { queue: string; foreign: boolean }): boolean =>
        !foreign && queue === queueOf(target);
      const error = target.isClaimed && (await drain(client, homeSpool(), { only }));
      if (isTransient(error)) throw error;
      return sendBatch(client, target, events, { notify });
    });
    if (refused[0]) this.service.listener.problem(this.name, `The service refused an event: ${refused[0].reason}`);
  }
}
