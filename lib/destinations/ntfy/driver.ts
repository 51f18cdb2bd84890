import { type Driver, outcomeOf, postJson } from "../driver.ts";
import { reportOf } from "../report.ts";
import type { ntfy } from "./kind.ts";
import { messageOf } from "./message.ts";

/** The error code of a day's messages used up. Any other limit gives a request back every few seconds. */
const DAILY_QUOTA = /"code":\s*42908\b/;
const QUOTA_WAIT_MS = 3_600_000;
const RATE_WAIT_MS = 10_000;

/** As JSON to the server's root, so that none of a run's text is in a header. */
export const send: Driver<typeof ntfy> = async ({ url, token }, sending) => {
  const [, root = "", topic] = /^(.*\/)([^/]+)\/?$/.exec(url) ?? [];
  const body = { topic, ...messageOf(reportOf(sending.message)) };
  const reply = await postJson(sending, root, body, token ? { authorization: `Bearer ${token}` } : {});
  const outcome = outcomeOf(reply);
  if (reply.status === 400 || reply.status === 413) return { result: "undeliverable", reply };
  if (reply.status !== 429) return outcome;
  if (!DAILY_QUOTA.test(reply.body.toString()))
    return { ...outcome, retryAfterMs: outcome.retryAfterMs ?? RATE_WAIT_MS };
  const error = "daily_quota: used up, and counted by the sender's address unless the account has a paid tier";
  return { ...outcome, error, retryAfterMs: outcome.retryAfterMs ?? QUOTA_WAIT_MS };
};
