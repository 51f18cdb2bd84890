import { object } from "../capture/json.ts";
import type { InputEvent } from "../contract/events.ts";
import { jsonBytes } from "../contract/text.ts";
import type { AppendOptions, Client, Session } from "./client.ts";
import { ApiError } from "./errors.ts";

/** Well inside the service's limits, so that a request is quick and cheap to repeat. */
const MAX_BATCH_EVENTS = 500;
const MAX_BATCH_BYTES = 1_000_000;

export interface Refusal {
  event: InputEvent;
  reason: string;
}

export interface Sent {
  accepted: number;
  duplicates: number;
  refused: Refusal[];
}

/** Collects events until they fill a request. */
export class Batch {
  #events: InputEvent[] = [];
  #bytes = 0;

  /** Returns whether the batch is now full. */
  add(event: InputEvent): boolean {
    this.#bytes += jsonBytes(event);
    return this.#events.push(event) >= MAX_BATCH_EVENTS || this.#bytes >= MAX_BATCH_BYTES;
  }

  take(): InputEvent[] {
    this.#bytes = 0;
    return this.#events.splice(0);
  }
}

/** Appends what the client's gate allows of `events`. Throws unless each one was stored or refused on its own account. */
export async function sendBatch(
  client: Client,
  session: Session,
  events: InputEvent[],
  options: AppendOptions,
): Promise<Sent> {
  const append = (allowed: InputEvent[]): Promise<Sent> => sendInHalves(client, session, allowed, options);
  if (client.gate) return client.gate(events, append, options);
  if (events.some((event) => "origin" in event && Array.isArray(object(event.origin).places))) {
    throw new Error("These events are the recorder's, and its sharing rules apply. Send them with `runfeed flush`.");
  }
  return append(events);
}

/** Splits a batch that the service finds too large. */
async function sendInHalves(
  client: Client,
  session: Session,
  events: InputEvent[],
  options: AppendOptions,
): Promise<Sent> {
  if (events.length === 0) return { accepted: 0, duplicates: 0, refused: [] };
  const refusals = (rejected: { index: number; message: string }[]): Refusal[] =>
    rejected.flatMap(({ index, message }) => (events[index] ? [{ event: events[index], reason: message }] : []));
  try {
    const { accepted, duplicates, rejected } = await client.append(session, events, options);
    return { accepted, duplicates, refused: refusals(rejected) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.rejected) return { accepted: 0, duplicates: 0, refused: refusals(error.rejected) };
    if (error.status !== 413) throw error;
    if (events.length === 1)
      return { accepted: 0, duplicates: 0, refused: refusals([{ index: 0, message: error.detail }]) };
  }
  const half = Math.ceil(events.length / 2);
  const first = await sendInHalves(client, session, events.slice(0, half), options);
  return addSent(first, await sendInHalves(client, session, events.slice(half), options));
}

export const addSent = (a: Sent, b: Sent): Sent => ({
  accepted: a.accepted + b.accepted,
  duplicates: a.duplicates + b.duplicates,
  refused: [...a.refused, ...b.refused],
});
