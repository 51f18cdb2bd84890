import { randomUUID } from "node:crypto";
import type { InputEvent } from "../contract/events.ts";
import { jsonBytes } from "../contract/text.ts";
import { DEFAULT_SPOOL_BYTES, queueOf, type Spool, type SpooledBatch } from "./spool.ts";
import { roomOf } from "./spool-usage.ts";

/** The share of a spool that is kept for the events that say how runs went. */
const RESERVED_SHARE = 1 / 8;
const ESSENTIAL = new Set(["run_start", "run_end", "outcome", "engine_error", "usage", "control_result"]);

export interface Enqueued {
  /** Events of this batch that there was no room for. */
  dropped: number;
  /** Dropped events that the timeline has yet to be told of. Pass it to the next call. */
  untold: number;
}

/** Spools what there is room for. A gap is stated in the timeline, by the next batch that fits. */
export function enqueue(spool: Spool, batch: SpooledBatch, untold: number, maxBytes = DEFAULT_SPOOL_BYTES): Enqueued {
  const usage = spool.usage();
  const used = usage[roomOf(usage, queueOf(batch), batch.instanceId)];
  const roomy = used + jsonBytes(batch) <= maxBytes * (1 - RESERVED_SHARE);
  const events = roomy ? batch.events : batch.events.filter(({ type }) => ESSENTIAL.has(type));
  const dropped = batch.events.length - events.length;
  const [first] = events;
  if (!first || used + jsonBytes(events) > maxBytes)
    return { dropped: batch.events.length, untold: untold + batch.events.length };

  // The note cannot go before a run's start, which would open the run in its place.
  const noteAt = first.type === "run_start" ? 1 : 0;
  const content = `${untold + dropped} events were not recorded, because the producer's spool was full.`;
  const note: InputEvent = {
    type: "system",
    id: randomUUID(),
    runId: first.runId,
    at: first.at,
    source: first.source,
    ...("origin" in first && { origin: first.origin }),
    content,
    droppedEvents: untold + dropped,
  };
  spool.put({ ...batch, events: untold + dropped > 0 ? events.toSpliced(noteAt, 0, note) : events });
  return { dropped, untold: 0 };
}
