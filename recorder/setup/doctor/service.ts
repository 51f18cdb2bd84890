import { type Client, createClient } from "../../../lib/client/client.ts";
import { ApiError } from "../../../lib/client/errors.ts";
import type { KeyEntry } from "../../../lib/contract/keys.ts";
import { findConnection } from "../../connection.ts";

const TIMEOUT_MS = 10_000;

export interface ServiceFacts {
  url?: string;
  /** Why nothing can be sent to it. */
  fault?: string;
  /** Absent for a key that may not read, since it cannot be asked about. */
  key?: Pick<KeyEntry, "scopes" | "instanceId">;
  /** When the newest run of each agent started, or null if it has none. Absent for a key that may not read. */
  newestRuns?: Record<string, string | null>;
}

async function ownKey(client: Client): Promise<ServiceFacts["key"]> {
  try {
    return await client.request("GET", "/v1/keys/self", { expects: "scopes" });
  } catch (error) {
    if (error instanceof ApiError && error.code === "wrong_scope") return undefined;
    if (error instanceof ApiError && error.status === 401)
      throw new Error(`${client.url} does not know the key, or has revoked it. Set RUNFEED_KEY to one of its keys.`);
    throw error;
  }
}

async function newestRuns(client: Client, agents: string[]): Promise<ServiceFacts["newestRuns"]> {
  const newest = async (agent: string) => [agent, (await client.runs({ agent, limit: 1 })).runs[0]?.startedAt ?? null];
  return Object.fromEntries(await Promise.all(agents.map(newest)));
}

/** Only reads, and tries each request once. */
export async function examineService(agents: string[]): Promise<ServiceFacts> {
  let url: string | undefined;
  try {
    const connection = findConnection();
    url = connection.url;
    const client = createClient({ ...connection, retry: { attempts: 1 }, timeoutMs: TIMEOUT_MS });
    await client.request("GET", "/health", { expects: "status" });
    const key = await ownKey(client);
    return { url, key, newestRuns: key && (await newestRuns(client, agents)) };
  } catch (error) {
    return { url, fault: (error as Error).message };
  }
}
