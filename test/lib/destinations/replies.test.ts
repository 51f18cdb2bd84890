import { describe, expect, it } from "vitest";
import { useClockwork } from "../../support/clockwork.ts";
import { LABELS, subscribeStandIn } from "../../support/stand-ins/index.ts";
import { failedEntry, snsError } from "../../support/stand-ins/programs.ts";
import { finishRuns } from "../../support/subscriber.ts";

const clockwork = useClockwork();

async function afterReplies(kind: string, replies, labels = LABELS) {
  const subscriber = await subscribeStandIn(clockwork, kind);
  subscriber.force(...(typeof replies === "function" ? replies(subscriber) : replies));
  await finishRuns(subscriber.api, 1, {}, { labels });
  await clockwork.run();
  return { ...subscriber, delivery: (await subscriber.deliveries())[0], state: await subscriber.read() };
}

it.each([
  ["discord", [404, { message: "Unknown Webhook", code: 10015 }], "subscription_disabled"],
  ["discord", [401, { message: "Invalid Webhook Token", code: 50027 }], "subscription_disabled"],
  ["discord", [404, "a proxy's page"], "pending"],
  ["discord", [400, { code: 50035 }], "undeliverable"],
  ["slack", [400, "invalid_payload"], "undeliverable"],
  ["slack", [403, "action_prohibited"], "undeliverable"],
  ["slack", [404, "no_service"], "subscription_disabled"],
  ["slack", [404, "a proxy's page"], "pending"],
  ["slack", [500, "rollup_error"], "pending"],
  ["ntfy", [400, { code: 40010 }], "undeliverable"],
  ["ntfy", [403, { code: 40301 }], "pending"],
  ["sns", snsError(400, "InvalidParameter"), "undeliverable"],
  ["sns", snsError(403, "AuthorizationError"), "pending"],
  ["eventbridge", failedEntry("InternalFailure"), "pending"],
  ["eventbridge", failedEntry("MalformedDetail"), "undeliverable"],
  ["eventbridge", [400, { __type: "AccessDeniedException" }], "pending"],
])("%s answering %j leaves the delivery %s", async (kind, reply, fate) => {
  const { delivery, state } = await afterReplies(kind, [reply]);
  expect([delivery.reason ?? delivery.status, delivery.attempts[0].ok]).toEqual([fate, false]);
  expect([state.enabled, state.missed]).toEqual([fate !== "subscription_disabled", fate === "pending" ? 0 : 1]);
});

it.each([
  ["discord", [429, { retry_after: 1.5 }, { "retry-after": "1" }], 1.5],
  ["discord", [200, {}, { "x-ratelimit-remaining": "0", "x-ratelimit-reset-after": "7.25" }], 7.25],
  ["discord", [200, {}, { "x-ratelimit-remaining": "4", "x-ratelimit-reset-after": "2" }], 0],
  ["ntfy", [429, { code: 42901 }], 10],
  ["ntfy", [429, { code: 42908 }], 3_600],
  ["webhook", [503, "", { "retry-after": "120" }], 120],
  ["webhook", [502], 5],
  ["webhook", [500], 0],
])("%s answering %j pauses the subscription for %d s", async (kind, reply, seconds) => {
  const { pausedUntil } = (await afterReplies(kind, [reply])).state;
  expect(pausedUntil ? Date.parse(pausedUntil) - clockwork.now() : 0).toBe(seconds * 1000);
});

describe("a redirect", () => {
  it("is followed to a GitHub repository that has moved, and the comment is made once", async () => {
    const { delivery, taken } = await afterReplies("github", [], { ...LABELS, repo: "acme/old-name" });
    expect(delivery).toMatchObject({ status: "delivered", attempts: [{ status: 201 }] });
    expect(taken).toMatchObject([{ url: "/repositories/7/issues/42/comments" }]);
  });

  it("from GitHub to another origin is neither followed nor retried", async () => {
    const other = await subscribeStandIn(clockwork, "webhook");
    const { delivery } = await afterReplies("github", [[301, {}, { location: other.url }]]);
    expect(delivery).toMatchObject({ reason: "undeliverable", attempts: [{ error: "redirect: not followed" }] });
    expect(other.requests).toEqual([]);
  });

  it("from GitHub that goes round in a circle ends", async () => {
    const { delivery, requests } = await afterReplies("github", Array(9).fill([301, {}, { location: "/again" }]));
    expect([delivery.reason, requests.length]).toEqual(["undeliverable", 4]);
  });

  it.each(["slack", "discord", "ntfy"])("from %s, whose docs ask for none, is not followed", async (kind) => {
    const { delivery, requests } = await afterReplies(kind, [[307, "", { location: "/elsewhere" }]]);
    expect([delivery.attempts[0].error, requests.length]).toEqual(["redirect: not followed", 1]);
  });
});

it("names no version of GitHub's API, which could be retired", async () => {
  const { requests } = await afterReplies("github", []);
  expect(requests.map(({ headers }) => headers["x-github-api-version"])).toEqual([undefined, undefined]);
});

it("keeps the thread that a Discord URL names", async () => {
  expect((await afterReplies("discord", [])).requests[0].url).toMatch(/\?thread_id=7&wait=true$/);
});

it("gives ntfy a priority, the timeline to tap, and the run's links as buttons", async () => {
  const { api, taken } = await subscribeStandIn(clockwork, "ntfy");
  const links = Object.fromEntries(["pr", "ci", "logs", "diff"].map((name) => [name, `https://git.invalid/${name}`]));
  await finishRuns(api, 1, { status: "failed", links });
  await clockwork.run();
  expect(taken[0]).toMatchObject({ priority: 4, click: expect.stringContaining("https://runfeed.invalid/#/") });
  expect(taken[0].actions.map(({ label }) => label)).toEqual(
    ["pr", "ci", "logs"].map((name) => `${name} (git.invalid)`),
  );
  expect(taken[0].message).toMatch(/\nLinks not shown: 1$/);
});

it("gives a FIFO topic one group for a session, and a new deduplication id for a replay", async () => {
  const { api, taken, replay, deliveries } = await subscribeStandIn(clockwork, "sns", {}, "runs.fifo");
  await finishRuns(api);
  await clockwork.run();
  await replay({ eventId: (await deliveries())[0].eventId });
  await clockwork.run();
  const distinct = (name) => new Set(taken.map((message) => message[name])).size;
  expect(["Message", "MessageGroupId", "MessageDeduplicationId"].map(distinct)).toEqual([1, 1, 2]);
});
