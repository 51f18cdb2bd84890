import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { parseJson } from "../lib/capture/json.ts";
import { homePath } from "./home.ts";

export interface Connection {
  url: string;
  key: string;
}

const LOCAL_FILE = "local.json";
const HEALTH_TIMEOUT_MS = 1_000;

function readLocalConnection(): Connection | undefined {
  const file = homePath(LOCAL_FILE);
  return existsSync(file) ? (parseJson(readFileSync(file, "utf8")) as Connection | undefined) : undefined;
}

function saveLocalConnection(connection: Connection): void {
  mkdirSync(homePath(), { recursive: true, mode: 0o700 });
  const draft = homePath(`${LOCAL_FILE}.${process.pid}`);
  writeFileSync(draft, JSON.stringify(connection), { mode: 0o600 });
  renameSync(draft, homePath(LOCAL_FILE));
}

/**
 * Leaves a local service's address where the other commands look for it. Returns what to call once it has stopped,
 * which points them back at the service before it, if that still answers.
 */
export function announceLocalService(connection: Connection): () => Promise<void> {
  const earlier = readLocalConnection();
  saveLocalConnection(connection);
  return async () => {
    if (!earlier || earlier.url === connection.url) return;
    const health = await fetch(`${earlier.url}/health`, { signal: AbortSignal.timeout(HEALTH_TIMEOUT_MS) }).catch(
      () => {},
    );
    if (health?.ok && readLocalConnection()?.url === connection.url) saveLocalConnection(earlier);
  };
}

/** `RUNFEED_URL` and `RUNFEED_KEY`, else the service that `runfeed serve` last started here. */
export function findConnection(): Connection {
  const url = process.env.RUNFEED_URL?.trim().replace(/\/+$/, "");
  const key = process.env.RUNFEED_KEY?.trim();
  if (url && key) return { url, key };

  const local = readLocalConnection();
  // The local key is never sent to another address.
  if (url && url !== local?.url) throw new Error("RUNFEED_URL is set but RUNFEED_KEY is not. Set both.");
  if (!local) throw new Error("No service found. Start one with `runfeed serve`, or set RUNFEED_URL and RUNFEED_KEY.");
  return { url: local.url, key: key || local.key };
}
