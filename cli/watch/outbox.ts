import { setTimeout as sleep } from "node:timers/promises";
import type { AgentEvent } from "../../lib/capture/adapter.ts";
import { Batch, sendBatch } from "../../lib/client/batches.ts";
import { capture } from "../../lib/client/capture.ts";
import { type Client, createClient, type Session } from "../../lib/client/client.ts";
import { ApiError, isTransient } from "../../lib/client/errors.ts";
import { findConnection } from "../../recorder/connection.ts";
import { knownSecrets } from "../record/spool.ts";
import type { Reporter } from "./reporter.ts";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5_000;

/** The service, for as long as it takes. Nothing is spooled, since the agents' own files hold what is unsent. */
export class Service {
  readonly secrets = knownSecrets();

  constructor(readonly reporter: Reporter) {}

  /** Throws only what is the fault of this one request. The service is found again each time, as it may have moved. */
  async use<T>(call: (client: Client) => Promise<T>): Promise<T> {
    for (let delay = FIRST_RETRY_MS; ; delay = Math.min(delay * 2, LONGEST_RETRY_MS)) {
      try {
        const result = await call(createClient({ ...findConnection(), retry: { attempts: 1 } }));
        this.reporter.serviceUp();
        return result;
      } catch (error) {
        if (!isTransient(error) && !(error instanceof ApiError && error.status === 401)) throw error;
        this.reporter.serviceDown(error as Error);
        await sleep(delay);
      }
    }
  }
}

/** Sends one session's events in order, in as few requests as their destinations allow. */
export class Outbox {
  readonly #batch = new Batch();
  #to: (Session & { notify: boolean }) | undefined;

  constructor(
    private readonly service: Service,
    private readonly name: string,
  ) {}

  async add(event: AgentEvent, { instanceId, sessionId }: Session, notify: boolean): Promise<void> {
    const to = this.#to;
    if (to?.instanceId !== instanceId || to.sessionId !== sessionId || to.notify !== notify) await this.flush();
    this.#to = { instanceId, sessionId, notify };
    if (this.#batch.add(capture(event, this.service.secrets))) await this.flush();
  }

  async flush(): Promise<void> {
    const events = this.#batch.take();
    if (!this.#to || events.length === 0) return;
    const { notify, ...session } = this.#to;
    const { refused } = await this.service.use((client) => sendBatch(client, session, events, { notify }));
    if (refused[0]) this.service.reporter.problem(this.name, `The service refused an event: ${refused[0].reason}`);
  }
}
