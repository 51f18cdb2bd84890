import { expect, it } from "vitest";
import { newVerifyTokens } from "../../lib/contract/verify.ts";
import { runEnd, runStart } from "../support/events.ts";
import { useStack } from "../support/stack.ts";
import { newTenant } from "../support/subscriber.ts";
import { eventually, indexed, useVisits } from "./visit.ts";

const stack = useStack();
const visit = useVisits(stack);

const MARKUP = "<img src=x onerror=alert(1)>";
const PULL_REQUEST = "https://github.com/acme/app/pull/7";

it("finds the run that made a commit, and shows its proof and its changes as text", async () => {
  const api = await newTenant(stack);
  const { tokens, hashes } = newVerifyTokens();
  const changes = {
    ...{ source: "git", base: "a".repeat(40), branch: "fix-add", overlaps: true, pullRequests: [PULL_REQUEST] },
    files: [
      { path: "src/add.ts", status: "modified", added: 40, removed: 7 },
      { path: MARKUP, from: "logo.png", status: "renamed", added: null, removed: null },
    ],
    commits: [{ sha: "3f9a2c1".padEnd(40, "0"), subject: MARKUP }],
  };
  await api.session().append(runStart({ objective: "Another" }), runEnd());
  await api
    .session()
    .append(
      runStart({ objective: "Fix add", checks: { verify: "npm test" }, verifyHashes: hashes }),
      { type: "verify_result", result: "met", token: tokens.met, detail: "`npm test` passed." },
      runEnd("succeeded", { changes }),
    );
  await indexed(api, 2);

  const page = await visit("#/?commit=3f9a2c1", { key: api.key });
  await eventually(() => page.locator("a.item").allInnerTexts()).toEqual([expect.stringContaining("2 files, +40 −7")]);
  await page.locator("a.item").click();
  await page.locator(".checks").getByText("`npm test` passed.").waitFor();
  await page.locator(".changes summary").click();
  const shown = await page.locator(".changes").innerText();
  for (const text of ["on fix-add from aaaaaaa", "src/add.ts +40 −7", `logo.png → ${MARKUP} binary`, "Another run"])
    expect(shown).toContain(text);
  expect(await page.locator(".changes img").count()).toBe(0);
  expect(await page.locator(".changes a").getAttribute("href")).toBe(PULL_REQUEST);
});
