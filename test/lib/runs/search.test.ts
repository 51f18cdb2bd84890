import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import { searchPage } from "../../../lib/contract/search.ts";
import { search } from "../../../lib/runs/search/search.ts";
import { useClockwork } from "../../support/clockwork.ts";
import { command, engineError, pane, range, result, runEnd, runStart, start, text } from "../../support/events.ts";

const service = useClockwork();

async function find(q: string, query = "", api = service.api) {
  const hits = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await api.ok("GET", `/v1/search?q=${encodeURIComponent(q)}${query}${cursor && `&cursor=${cursor}`}`);
    hits.push(...searchPage.parse(page).hits);
    cursor = page.nextCursor;
  }
  return hits;
}
const marked = ({ excerpt, match }) => excerpt.slice(match.start, match.end);
const placesOf = (hits) => hits.map(({ runId, seq, field }) => `${runId} ${seq} ${field}`);

describe("a search", () => {
  beforeAll(async () => {
    const session = service.api.session("laptop");
    await session.append(
      runStart({ runId: "old", at: "2025-01-01", objective: "Ship the parser", labels: { repo: "acme/app" } }),
      command("Then tidy C:\\src\\app.ts"),
      start("a", { args: { command: 'git commit -m "fix it" && git push --force' } }),
      result("a", { result: "remote: forced update" }),
      start("b", { args: { command: ["bash", "-lc", "rm -rf a.*"] } }),
      engineError("\u001b[31mquota\u001b[0m exceeded: 配额已用完"),
      text("chat_assistant", "All shipped"),
      pane("on the screen"),
      runEnd("failed"),
    );
    await session.append(runStart({ runId: "open" }), start("c", { args: "GIT PUSH --FORCE-with-lease" }));
    await service.run();
  });

  it.each([
    ["git push --force", ["open 13 args", "old 3 args"]],
    ['commit -m "fix it"', ["old 3 args"]],
    ["C:\\src\\app.ts", ["old 2 content"]],
    ["bash -lc rm", ["old 5 args"]],
    ["the PARSER", ["old 1 objective"]],
    ["repo=acme/app", ["old 1 labels"]],
    ["quota exceeded", ["old 6 message"]],
    ["配额", ["old 6 message"]],
    ["a.*", ["old 5 args"]],
    ["git.*force", []],
    ['\\"fix', []],
    ["31m", []],
  ])("for %s finds it as a person sees it, newest run first", async (q, expected) => {
    const hits = await find(q);
    expect(placesOf(hits)).toEqual(expected);
    for (const hit of hits) expect(marked(hit).toLowerCase()).toBe(q.toLowerCase());
  });

  it.each(["forced update", "all shipped", "on the screen"])("finds %s only among results", async (q) => {
    expect([(await find(q)).length, (await find(q, "&in=results")).length]).toEqual([0, 1]);
  });

  it("takes the filters of the run list, and links to the row", async () => {
    expect(await find("git push", "&status=failed")).toMatchObject([
      { runId: "old", url: "https://runfeed.invalid/#/sessions/laptop/s1/3" },
    ]);
  });

  it("finds a call that was reported after its run had ended", async () => {
    await service.api.session("laptop").append(result("late", { runId: "old", tool: "Bash", args: "make belated" }));
    await service.run();
    expect(await find("make belated")).toMatchObject([{ runId: "old" }]);
  });

  it.each(["q=", "q=%20", `q=${"x".repeat(5_000)}`, "", "q=a&in=all", "q=a&cursor=nonsense"])(
    "refuses what it cannot look for (%#)",
    async (query) => {
      const { status, body } = await service.api.send("GET", `/v1/search?${query}`);
      expect([status, body.detail]).toEqual([400, expect.stringMatching(/^(q|in|cursor): /)]);
    },
  );
});

describe("what is never found", () => {
  const saying = (word) => [runStart(), start("c", { args: word }), result("c", { result: word }), runEnd()];
  const count = async (q, api?) => (await find(q, "", api)).length + (await find(q, "&in=results", api)).length;

  it("an erased session, from the moment of its erasure", async () => {
    const session = service.api.session();
    await session.append(runStart({ objective: "forgotten", labels: { a: "forgotten" } }), ...saying("forgotten"));
    await service.run();
    expect(await count("forgotten")).toBeGreaterThan(0);
    await service.api.ok("DELETE", session.path);
    expect(await count("forgotten")).toBe(0);
  });

  it("a withheld body", async () => {
    const tenant = await service.api.withKey({ scopes: ["admin"], tenant: "withholding" });
    await tenant.ok("PATCH", "/v1/settings", { storeBodies: false });
    await tenant.session().append(runStart({ objective: "stated" }), pane("private"), ...saying("private"));
    await service.run();
    expect([await count("stated", tenant), await count("private", tenant)]).toEqual([2, 0]);
  });

  it("a scrubbed secret", async () => {
    const secret = "k3Jd8sLq0ZpX7vBn2MwR";
    await service.api.session().append(...saying(`deploy with API_TOKEN=${secret}`));
    await service.run();
    expect([await count("deploy with"), await count(secret), await count(secret.slice(0, 8))]).toEqual([3, 0, 0]);
  });

  it("another tenant's run, or for a pinned key another instance's", async () => {
    await service.api.session("ours").append(...saying("fenced"));
    await service.run();
    const keys = [{ instanceId: "ours" }, { instanceId: "theirs" }, { tenant: "other" }];
    const readers = await Promise.all(keys.map((key) => service.api.withKey({ scopes: ["read"], ...key })));
    expect(await Promise.all(readers.map((reader) => count("fenced", reader)))).toEqual([3, 0, 0]);
  });
});

it("finds what a plain scan of the same texts finds, a few hits to a page", async () => {
  const PIECES = ["git", "Push", " ", "--force", '"', "\\", "\\n", "/", "'", "日本", "語", "É", "é", "😀", ".*", "x"];
  const words = fc.array(fc.constantFrom(...PIECES), { minLength: 2, maxLength: 9 });
  const coloured = (pieces) => pieces.map((piece, at) => (at % 3 ? piece : `\u001b[1;32m${piece}\u001b[0m`)).join("");
  const api = await service.api.withKey({ scopes: ["admin"], tenant: "scanned" });

  const samples = fc.sample(words, { seed: 20_261_226, numRuns: 60 }).map((pieces) => ["~", ...pieces, "~"]);
  const written = [];
  for (const run of range(12)) {
    const own = samples.slice(run * 5, run * 5 + 5);
    const events = own.map((pieces, at) => {
      const said = at % 2 ? coloured(pieces) : pieces.join("");
      return at < 3 ? start(`c${at}`, { args: { 1: said } }) : command(said);
    });
    const opening = runStart({ runId: `r${run}`, objective: "-", at: Date.UTC(2025, 0, 1 + run * 9) });
    await api.session("i", `s${run}`).append(opening, ...events, ...(run % 4 ? [runEnd()] : []));
    written.unshift(...own.map((pieces, at) => ({ place: `r${run} ${at + 2}`, seen: pieces.join("").toLowerCase() })));
  }
  await service.run();

  // Each text is between tildes, so that a match holds no part of the JSON around an argument.
  const inside = fc.tuple(fc.constantFrom(...samples), fc.nat(8), fc.integer({ min: 1, max: 4 }));
  const queries = fc.oneof(
    inside.map(([pieces, from, length]) => pieces.slice(from, from + length)),
    words.map((pieces) => pieces.slice(0, 3)),
  );
  const asked = queries.map((pieces) => pieces.join("")).filter((q) => /[^" ]/.test(q) && !/^"~|~"$/.test(q));
  const property = fc.asyncProperty(asked, async (q) => {
    const hits = await find(q, "&limit=7", api);
    const expected = written.filter(({ seen }) => seen.includes(q.toLowerCase())).map(({ place }) => place);
    expect(hits.map(({ runId, seq }) => `${runId} ${seq}`)).toEqual(expected);
  });
  await fc.assert(property, { seed: 20_261_226, numRuns: 40 });
});

it("hands back a cursor when its time is up, within a run too, and repeats or skips no hit", async () => {
  const api = await service.api.withKey({ scopes: ["admin"], tenant: "slow" });
  const calls = range(3).flatMap((n) => [start(`c${n}`, { args: "needle" }), result(`c${n}`, { result: "needle" })]);
  for (const _ of range(2)) await api.session().append(runStart({ objective: "needle" }), ...calls, runEnd());
  await service.run();

  const pages = [];
  const request = { tenant: "slow", text: "needle", withResults: true, limit: 40, budgetMs: -1 };
  do pages.push(await search(service.services(), { ...request, cursor: pages.at(-1)?.nextCursor }));
  while (pages.at(-1).nextCursor);
  const whole = await find("needle", "&in=results", api);
  expect([whole.length, pages.length >= 16]).toEqual([14, true]);
  expect(placesOf(pages.flatMap(({ hits }) => hits))).toEqual(placesOf(whole));
  expect(await find("needle", "&in=results&limit=1", api)).toEqual(whole);
});

it("finds a late call that lies too far past its run's end to be in the run's filter", async () => {
  const session = service.api.session();
  await session.append(runStart({ runId: "early" }), runEnd(), runStart({ runId: "long" }));
  await service.run();
  for (const _ of range(3)) await session.append(...range(700).map(() => text("system", "filler")));
  await session.append(result("late", { runId: "early", tool: "Bash", args: "make far-belated" }));
  await service.run();
  expect(await find("far-belated")).toMatchObject([{ runId: "early" }]);
});
