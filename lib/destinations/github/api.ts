import { outcomeOf, type Sending, type SendResult } from "../driver.ts";
import type { HttpReply } from "../http.ts";
import type { FieldsOf } from "../kind.ts";
import { github } from "./kind.ts";

export type Github = FieldsOf<typeof github>;

/** What GitHub asks for when a rate limit names no time. */
const RATE_LIMIT_WAIT_MS = 60_000;
const REDIRECTS = [301, 302, 307, 308];
const MAX_REDIRECTS = 3;

/** GitHub asks that a moved repository be followed. The token goes along, so that is only done within its origin. */
export async function call(
  { token, apiUrl = github.fields.apiUrl.fallback }: Github,
  { http, signal }: Sending,
  path: string,
  { mayMove = true, ...options }: { body?: string; maxBytes?: number; mayMove?: boolean } = {},
): Promise<HttpReply> {
  // No API version is named, since each is retired in time and older Enterprise servers lack the newer ones. GitHub
  // then uses its oldest supported version, and all that is relied on here is a comment's `body`.
  const headers = {
    accept: "application/vnd.github+json",
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
  };
  let url = new URL(apiUrl.replace(/\/+$/, "") + path);
  for (let hops = 0; ; hops++) {
    const reply = await http({ method: options.body ? "POST" : "GET", url: url.href, headers, signal, ...options });
    const { location = "" } = reply.headers;
    const isMoved = mayMove && REDIRECTS.includes(reply.status) && location && URL.canParse(location, url.href);
    const next = isMoved ? new URL(location, url) : undefined;
    if (next?.origin !== url.origin || hops === MAX_REDIRECTS) return reply;
    next.search ||= url.search;
    url = next;
  }
}

export function judge(reply: HttpReply): SendResult {
  const { status, headers, body } = reply;
  // Here it means that one issue is gone, which says nothing of the subscription.
  if (status === 410) return { result: "undeliverable", reply };
  const outcome = outcomeOf(reply);
  if (REDIRECTS.includes(status)) return { ...outcome, result: "undeliverable" };
  if (outcome.retryAfterMs !== undefined) return outcome;
  if (headers["x-ratelimit-remaining"] === "0") {
    const untilResetMs = Number(headers["x-ratelimit-reset"]) * 1000 - Date.now();
    return { ...outcome, retryAfterMs: untilResetMs > 0 ? untilResetMs : RATE_LIMIT_WAIT_MS };
  }
  const isLimited = status === 429 || (status === 403 && body.includes("rate limit"));
  return isLimited ? { ...outcome, retryAfterMs: RATE_LIMIT_WAIT_MS } : outcome;
}
