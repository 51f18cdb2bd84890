import { setTimeout as sleep } from "node:timers/promises";
import type { InputEvent } from "../contract/events.ts";
import { type Sent, sendBatch } from "./batches.ts";
import { createClient, type Session } from "./client.ts";
import { drain } from "./drain.ts";
import { isTransient, UnreachableError } from "./errors.ts";
import type { ClientOptions } from "./request.ts";
import { isLocked, lockFile, takeLock } from "./sender-lock.ts";
import { queueOf, type Spool, type SpoolEntry } from "./spool.ts";

const FIRST_RETRY_MS = 200;
const MAX_RETRY_MS = 5_000;

export interface SenderOptions {
  /** Asked before each attempt. May throw. */
  service(): ClientOptions;
  session: Session;
  spool: Spool;
  /** The session's part of it. */
  own: Spool;
  /** Where the spool is, if what is left in it outlives the process. */
  folder?: string;
  onSent(sent: Sent): void;
  onError(error: Error): void;
}

/** Empties a spool in the background, its own session first, and backs off while the service is away. */
export class Sender {
  readonly #stopped = new AbortController();
  #pass: Promise<Error | undefined> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #failures = 0;
  /** More was spooled after the current pass began. */
  #woken = false;
  /** What other sessions left has been sent, or tried. In a long spool that is done once. */
  #isSwept = false;

  constructor(private readonly options: SenderOptions) {}

  readonly #isOwn = (entry: SpoolEntry): boolean => !entry.foreign && entry.queue === queueOf(this.options.session);

  /** This session's events that are still in the spool. */
  get pending(): number {
    return this.options.own.list().reduce((sum, entry) => sum + entry.events, 0);
  }

  wake(): void {
    this.#woken = true;
    if (!this.#retry) void this.#send();
  }

  /** A heartbeat is about now, so it is never spooled or repeated, and never overtakes a backlog. */
  async beat(heartbeat: InputEvent): Promise<void> {
    await this.#pass;
    if (this.#pass || this.#retry || this.#stopped.signal.aborted) return;
    const options = { retry: { attempts: 1 }, signal: this.#stopped.signal };
    try {
      await sendBatch(createClient(this.options.service()), this.options.session, [heartbeat], options);
    } catch (error) {
      if (!options.signal.aborted) this.options.onError(error as Error);
    }
  }

  /** Resolves when all is sent, when more tries would not help, or after `timeoutMs`. */
  async settle(timeoutMs: number): Promise<void> {
    const over = new AbortController();
    const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal: over.signal }).catch(() => {});
    const tries = async (): Promise<void> => {
      await this.#pass;
      for (let delay = FIRST_RETRY_MS; !over.signal.aborted; delay = Math.min(delay * 2, MAX_RETRY_MS)) {
        const error = await this.#send();
        const isDown = error instanceof UnreachableError && error.neverSent;
        if (!isTransient(error) || (isDown && this.options.folder)) return;
        await pause(delay);
      }
    };
    await Promise.race([tries(), pause(timeoutMs)]);
    over.abort();
  }

  stop(): void {
    clearTimeout(this.#retry);
    this.#stopped.abort();
  }

  #send(): Promise<Error | undefined> {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#pass ??= this.#drain()
      .catch((error: Error) => error)
      .then((error) => {
        this.#pass = undefined;
        if (this.#stopped.signal.aborted) return undefined;
        this.#failures = error ? this.#failures + 1 : 0;
        if (error) {
          this.options.onError(error);
          const delay = Math.min(FIRST_RETRY_MS * 2 ** this.#failures, MAX_RETRY_MS) * (0.5 + Math.random() / 2);
          this.#retry = setTimeout(() => this.#send(), delay).unref();
        } else if (this.#woken) this.wake();
        return error;
      });
    return this.#pass;
  }

  async #drain(): Promise<Error | undefined> {
    const { spool, own, folder, onSent } = this.options;
    const service = this.options.service();
    const client = createClient(service);
    const call = { retry: { attempts: 1 }, signal: this.#stopped.signal };
    this.#woken = false;
    const error = await drain(client, own, { ...call, onSent });
    if (error) return error;
    // What earlier commands left is sent too, but this session neither waits behind it nor answers for it.
    const isLeftOver = (entry: SpoolEntry): boolean => !this.#woken && !entry.foreign && !this.#isOwn(entry);
    if (!folder || this.#woken || (this.#isSwept && spool.isLong())) return;
    this.#isSwept = true;
    if (!spool.list().some(isLeftOver) || isLocked(lockFile(folder, "flush", service))) return;
    const lock = takeLock(lockFile(folder, "writer", service));
    if (lock) await drain(client, spool, { ...call, only: isLeftOver }).finally(lock.release);
    // A write cut the pass short.
    if (this.#woken) this.#isSwept = false;
  }
}
