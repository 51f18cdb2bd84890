import { expect, it } from "vitest";
import { capture } from "../../../lib/client/capture.ts";
import { pane, result, runEnd, start } from "../../support/events.ts";
import { pureSession } from "../../support/pure.ts";
import { storedText } from "../../support/raw.ts";
import { FAKE_TOKENS } from "../../support/secrets.ts";
import { useStack } from "../../support/stack.ts";

const stack = useStack();
const DETAILS = { kind: "shell", command: "make private", cwd: "/private/app", paths: ["private.c"] };

it.each([
  ["its start", [start("a", DETAILS), result("a")]],
  ["a start that it overtook", [result("a"), start("a", DETAILS)]],
  ["its start, if no result comes", [start("a", DETAILS), runEnd()]],
])("gives a receipt the details of %s", (_, events) => {
  const session = pureSession();
  session.append(...events);
  expect(session.rows("tool_call")).toMatchObject([DETAILS]);
});

it("withholds a call's command, folder and paths with its bodies, and keeps its kind", async () => {
  const api = await stack.api.withKey({ tenant: "careful", scopes: ["admin"] });
  await api.ok("PATCH", "/v1/settings", { storeBodies: false });
  const session = api.session();
  await session.append(start("a", DETAILS), result("a", DETAILS));
  expect(await session.rows("tool_call")).toMatchObject([{ kind: "shell", bodies: "withheld" }]);
  expect(storedText(await stack.scan())).not.toContain("private");
});

it.each([
  ["the service", (event) => event],
  ["the client", (event) => capture(event, [])],
])("has %s scrub and bound the details, and state each cut", (who, send) => {
  const token = FAKE_TOKENS.GitHub;
  const paths = [`/tmp/${token}`, ...Array.from({ length: 999 }, (_, n) => `src/file-${n}.ts`)];
  const events = [
    { type: "run_start", cwd: `/home/${token}` },
    start("a", { command: `echo ${token}`, cwd: `/srv/${token}`, paths }),
    start("b", { command: "x ".repeat(5_000), cwd: "/a".repeat(600) }),
  ].map(send);
  const session = pureSession();
  session.append(...events);
  expect(JSON.stringify(who === "the client" ? events : session.rows())).not.toContain(token);
  const [a, b] = session.rows("tool_start");
  expect(a.pathsDropped).toBeGreaterThan(0);
  expect(a.paths.length + a.pathsDropped).toBe(1_000);
  expect(b).toMatchObject({ commandDropped: 10_000 - 8_192, cwdDropped: 1_200 - 1_024 });
});

it("shows that a run is interactive, whichever of its starts says so", () => {
  const session = pureSession();
  session.append({ type: "run_start", runId: "a", interactive: true }, runEnd());
  session.append({ type: "run_start", runId: "b" }, { type: "run_start", runId: "b", interactive: true }, runEnd());
  session.append({ type: "run_start", runId: "c", interactive: false }, runEnd());
  const expected = [true, true, undefined];
  expect(session.records().map((run) => run.interactive)).toEqual(expected);
  expect(session.notifications("run.finished").map(({ data }) => data.interactive)).toEqual(expected);
});

it("stores a system event's droppedEvents and paused, and reads nothing from its wording", () => {
  const session = pureSession();
  session.append({ type: "run_start" }, { type: "system", content: "3 events were not recorded" }, runEnd());
  session.append({ type: "run_start" }, { type: "system", content: "", droppedEvents: 3, paused: true }, runEnd());
  expect(session.rows("system").at(-1)).toMatchObject({ droppedEvents: 3, paused: true });
  expect(session.records().map(({ checks }) => checks[0].result)).toEqual(["met", "unobserved"]);
});

it("takes an error's reset time from its text, in an event or a pane, unless the event states one", () => {
  const message = "You've hit your usage limit. It resets at 2026-06-02T09:00:00Z";
  const session = pureSession();
  session.append({ type: "run_start" }, { type: "engine_error", message }, pane(`[error] ${message}`, ""));
  session.append({ type: "engine_error", message, resetsAt: "2026-06-03T00:00:00Z" });
  const days = session.rows("engine_error").map(({ resetsAt }) => resetsAt?.slice(0, 13));
  expect(days).toEqual(["2026-06-02T09", "2026-06-02T09", "2026-06-03T00"]);
});
