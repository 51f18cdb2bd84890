/** The service's last answer to a session whose batches stay in the spool. */
export interface Hold {
  instanceId: string;
  status: number;
  code: string;
  detail: string;
}

/**
 * The bytes that one key has in a spool. The sessions that the service turns away are `stuck`, and have a room of their
 * own, so that what cannot be sent never crowds out what can.
 */
export interface Usage {
  sendable: number;
  stuck: number;
  stuckQueues: string[];
  /** The instances that the key may not write to. */
  stuckInstances: string[];
}

export function usageOf(entries: readonly { queue: string; bytes: number; foreign: boolean; held?: Hold }[]): Usage {
  const bytes = { sendable: 0, stuck: 0 };
  const [queues, instances] = [new Set<string>(), new Set<string>()];
  for (const { queue, held, ...entry } of entries.filter(({ foreign }) => !foreign)) {
    // A 401 holds all of a key's batches alike.
    const isStuck = held !== undefined && held.status !== 401;
    bytes[isStuck ? "stuck" : "sendable"] += entry.bytes;
    if (isStuck) queues.add(queue);
    if (held?.status === 403) instances.add(held.instanceId);
  }
  return { ...bytes, stuckQueues: [...queues], stuckInstances: [...instances] };
}

/** Which room a session's batches take. */
export const roomOf = ({ stuckQueues, stuckInstances }: Usage, queue: string, instanceId = ""): "sendable" | "stuck" =>
  stuckQueues.includes(queue) || stuckInstances.includes(instanceId) ? "stuck" : "sendable";
