import { describe, expect, it } from "vitest";
import { useClockwork } from "../../support/clockwork.ts";
import { LABELS, subscribeStandIn } from "../../support/stand-ins/index.ts";
import { withoutCode } from "../../support/stand-ins/stand-in.ts";
import { finishRuns } from "../../support/subscriber.ts";

const clockwork = useClockwork();

const file = (path: string, added: number, removed: number) => ({ path, status: "modified", added, removed });
const files = [file("a.ts", 30, 7), file("b.ts", 9, 0), file("c.ts", 1, 0)];
const PULL = "https://github.com/acme/app/pull/7";

it.each(["ntfy", "slack", "discord", "github"])("%s is told what a run changed, if that was seen", async (kind) => {
  const { api, taken } = await subscribeStandIn(clockwork, kind);
  for (const changes of [{ source: "git", files }, undefined]) {
    await finishRuns(api, 1, { changes }, { labels: LABELS });
    await clockwork.run(5);
  }
  expect(taken.map(({ shown }) => /Changes: `?([^`\n]*)/.exec(shown)?.[1])).toEqual(["3 files, +40 −7", undefined]);
});

it("does not give a run the credit for a tree that it shared", async () => {
  const { api, taken } = await subscribeStandIn(clockwork, "ntfy");
  await finishRuns(api, 1, { changes: { source: "git", files, overlaps: true } });
  await clockwork.run();
  expect(taken[0].shown).toContain("Changes: 3 files, +40 −7. Another run worked in this tree");
});

describe("a GitHub subscription with pullRequests", () => {
  async function afterRun(pullRequests: string[], labels: object = { repo: "acme/app" }, settings = {}, more = {}) {
    const subscriber = await subscribeStandIn(clockwork, "github", { pullRequests: true, ...settings });
    const changes = { source: "git", files, pullRequests, ...more.changes };
    await finishRuns(subscriber.api, 1, { changes, detail: more.text }, { labels, objective: more.text });
    await clockwork.run(5);
    return { ...subscriber, urls: subscriber.taken.map(({ url }) => url) };
  }

  it.each([
    ["the one that its run opened", [PULL], { repo: "Acme/App" }, {}, 7],
    ["the first in the run's own repository", ["https://github.com/acme/old-name/pull/3", PULL], undefined, {}, 7],
    ["the issue instead, if the run is labelled with one", [PULL], LABELS, {}, 42],
    ["its only repository, for a run with no repo label", [PULL], {}, { repos: ["acme/app"] }, 7],
  ])("comments on %s", async (_, opened, labels, settings, number) => {
    expect((await afterRun(opened, labels, settings)).urls).toEqual([`/repos/acme/app/issues/${number}/comments`]);
  });

  it.each([
    ["it is not switched on", [PULL], undefined, { pullRequests: undefined }],
    ["the run opened none", [], undefined, {}],
    ["the URL names a repository that is not allowed", ["https://github.com/acme/vault/pull/7"], undefined, {}],
    ["it names one that is allowed and not the run's", ["https://github.com/acme/old-name/pull/7"], undefined, {}],
    ["it names another host", ["https://git.invalid/acme/app/pull/7"], undefined, {}],
    ["it climbs out of the repository", ["https://github.com/acme/app/../vault/pull/7"], undefined, {}],
    ["the run's own repository is not allowed", ["https://github.com/a/b/pull/7"], { repo: "a/b" }, {}],
    ["the run has no repo label, and there are several to choose from", [PULL], {}, {}],
  ])("calls nobody and misses nothing when %s", async (_, opened, labels, settings) => {
    const { api, requests, read } = await afterRun(opened, labels, settings);
    expect(await api.readAll("/v1/events", "&types=run.finished")).toHaveLength(1);
    expect([requests, (await read()).missed]).toEqual([[], 0]);
  });

  it("follows no redirect, which could lead to another repository", async () => {
    const moved = await afterRun(["https://github.com/acme/old-name/pull/7"], { repo: "acme/old-name" });
    expect([moved.requests.length, (await moved.deliveries())[0].reason]).toEqual([1, "undeliverable"]);
  });

  it("makes no link, mention or HTML of an agent's words", async () => {
    const text = "``` `@octocat` #1 [a](https://a.invalid)\n\n<img src=x> -->\n```\nwww.a.invalid @team";
    const changes = { branch: "@octocat", files: [file(text, 1, 1)], commits: [{ sha: "abcdef1", subject: text }] };
    const { taken } = await afterRun([PULL], { repo: "acme/app", branch: text }, {}, { text, changes });
    expect(taken[0].shown).toContain(text);
    const outsideCode = withoutCode(taken[0].shown).replace(
      /^<!-- runfeed:\w+ -->|<https:\/\/runfeed\.invalid\/\S+>/g,
      "",
    );
    expect(outsideCode).not.toMatch(/[@<[`]|#\d|a\.invalid/);
  });
});
