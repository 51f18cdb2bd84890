import { type Sent, sendBatch } from "./batches.ts";
import type { Client } from "./client.ts";
import { ApiError } from "./errors.ts";
import type { CallOptions } from "./request.ts";
import type { Spool, SpoolEntry, SpooledBatch } from "./spool.ts";

/** A bad id and an erased session. A wrong key or address can be put right, so those batches stay. */
const REFUSED_FOR_GOOD = new Set([400, 410, 422]);

/** An unknown key, a key for another instance, and a fault with one session. Waiting fixes none of them. */
const HOLDS = new Set([401, 403, 500]);

export interface DrainOptions extends CallOptions {
  /** Which batches to send. Default: those captured under this key. */
  only?(entry: SpoolEntry): boolean;
  onSent?(sent: Sent): void;
}

async function send(client: Client, batch: SpooledBatch, options: CallOptions): Promise<Sent> {
  try {
    return await sendBatch(client, batch, batch.events, options);
  } catch (error) {
    if (!(error instanceof ApiError && REFUSED_FOR_GOOD.has(error.status))) throw error;
    return { accepted: 0, duplicates: 0, refused: batch.events.map((event) => ({ event, reason: error.detail })) };
  }
}

/**
 * Sends the batches that are in `spool` now, each session's in order, and returns the error that held any back.
 * An error that may be one session's own does not hold up the others.
 */
export async function drain(client: Client, spool: Spool, options: DrainOptions = {}): Promise<Error | undefined> {
  const { only = (entry) => !entry.foreign, onSent, ...call } = options;
  const heldQueues = new Set<string>();
  const forbidden = new Map<string, ApiError>();
  let failure: Error | undefined;
  for (const entry of spool.list()) {
    if (heldQueues.has(entry.queue) || !only(entry)) continue;
    let batch: SpooledBatch | undefined;
    try {
      batch = entry.read();
      if (!batch) continue;
      // A key is refused for a whole instance, so its other sessions need not ask.
      if (forbidden.has(batch.instanceId)) throw forbidden.get(batch.instanceId);
      const sent = await send(client, batch, call);
      if (sent.refused.length > 0) spool.setAside(batch, sent.refused);
      entry.remove();
      onSent?.(sent);
    } catch (error) {
      failure ??= error as Error;
      if (!(batch && error instanceof ApiError && HOLDS.has(error.status))) break;
      noteHold(entry, batch, error);
      if (error.status === 401) break;
      if (error.status === 403) forbidden.set(batch.instanceId, error);
      heldQueues.add(entry.queue);
    }
  }
  try {
    spool.recount();
  } catch (error) {
    failure ??= error as Error;
  }
  return failure;
}

function noteHold(entry: SpoolEntry, { instanceId }: SpooledBatch, { status, code, detail }: ApiError): void {
  try {
    if (entry.held?.code !== code) entry.hold({ instanceId, status, code, detail });
  } catch {
    // With no room on the disk for the note, the other sessions are still to be sent.
  }
}
