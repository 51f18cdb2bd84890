import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../../lib/client/client.ts";
import { type DrainOptions, drain } from "../../lib/client/drain.ts";
import { lockFile, type SenderLock, takeLock } from "../../lib/client/sender-lock.ts";
import type { Spool, SpoolEntry } from "../../lib/client/spool.ts";
import { findConnection } from "../../recorder/connection.ts";
import { spoolFolder } from "../record/spool.ts";

/** Longer than a request may take, so the other sender has had an answer or tried again. */
const WAIT_FOR_OTHER_MS = 40_000;
const LOOK_EVERY_MS = 50;

interface SendOptions extends DrainOptions {
  only(entry: SpoolEntry): boolean;
  /** The process that started this one took the lock for it. */
  wasPassed: boolean;
}

/** `drain` as the one sender, which also sends what is spooled meanwhile, since no other is started for that. */
export async function sendAlone(spool: Spool, { wasPassed, ...options }: SendOptions): Promise<Error | undefined> {
  const connection = findConnection();
  const file = lockFile(spoolFolder(), "flush", connection);
  let lock = takeLock(file, { wasPassed }) ?? (await waitForLock(file));
  if (!lock) return new Error(`Another runfeed process is sending them, and is still waiting for ${connection.url}.`);

  let error: Error | undefined;
  while (lock) {
    const seen = new Set(spool.list().map(({ id }) => id));
    error = await drain(createClient(connection), spool, options).finally(lock.release);
    // After the release: a hook that found the lock taken had spooled its batch by then.
    const hasNews = spool.list().some((entry) => options.only(entry) && !seen.has(entry.id));
    lock = hasNews ? takeLock(file) : undefined;
  }
  return error;
}

async function waitForLock(file: string): Promise<SenderLock | undefined> {
  let lock: SenderLock | undefined;
  for (const deadline = performance.now() + WAIT_FOR_OTHER_MS; !lock && performance.now() < deadline; ) {
    await sleep(LOOK_EVERY_MS);
    lock = takeLock(file);
  }
  return lock;
}
