import * as z from "zod";
import { iso } from "../../contract/time.ts";
import type { Driver, Sending, SendResult } from "../driver.ts";
import { reportOf } from "../report.ts";
import { call, type Github, judge } from "./api.ts";
import type { github } from "./kind.ts";
import { commentOf } from "./message.ts";
import { labelledThread, openedPullRequest } from "./thread.ts";

const COMMENTS_A_PAGE = 100;
const MAX_PAGE_BYTES = 8 * 1024 * 1024;
const CLOCK_MARGIN_MS = 5 * 60_000;

const comments = z.array(z.object({ body: z.string().nullish() }));

export const send: Driver<typeof github> = (destination, sending) =>
  sending.message.type === "subscription.test" ? checkAccess(destination, sending) : comment(destination, sending);

/** A test has no issue to comment on, so it asks whether the token can see each repository. */
async function checkAccess(destination: Github, sending: Sending): Promise<SendResult> {
  for (const repo of destination.repos) {
    const outcome = judge(await call(destination, sending, `/repos/${repo}`));
    if (outcome.result !== "delivered") return { ...outcome, error: `no_access: ${repo}` };
  }
  return { result: "delivered" };
}

async function comment(destination: Github, sending: Sending): Promise<SendResult> {
  const { message } = sending;
  const labels = "labels" in message.data ? message.data.labels : {};
  const opened = openedPullRequest(destination, message);
  const thread = opened ?? labelledThread(destination, labels);
  if ("error" in thread) return { result: "undeliverable", error: thread.error };
  // A number that the agent chose could be that of an issue which has been transferred to another repository.
  const mayMove = !opened;

  // GitHub has no idempotency key, and an earlier attempt may have been taken although its reply was lost.
  const marker = `<!-- runfeed:${message.id} -->`;
  const path = `/repos/${thread.repo}/issues/${thread.number}/comments`;
  const since = iso(Date.parse(message.timestamp) - CLOCK_MARGIN_MS).replace(/\.\d+/, "");
  for (let page = 1, isLast = false; !isLast; page++) {
    const query = `?since=${since}&per_page=${COMMENTS_A_PAGE}&page=${page}`;
    const reply = await call(destination, sending, path + query, { maxBytes: MAX_PAGE_BYTES, mayMove });
    if (reply.status >= 300) return judge(reply);
    sending.signal.throwIfAborted();
    const listed = comments.parse(JSON.parse(reply.body.toString()));
    if (listed.some(({ body }) => body?.startsWith(marker))) return { result: "delivered" };
    isLast = listed.length < COMMENTS_A_PAGE;
  }
  const body = JSON.stringify({ body: `${marker}\n${commentOf(reportOf(message))}` });
  return judge(await call(destination, sending, path, { body, mayMove }));
}
