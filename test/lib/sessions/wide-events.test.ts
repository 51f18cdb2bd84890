import { afterEach, expect, it, vi } from "vitest";
import { inputEvent } from "../../../lib/contract/events.ts";
import { checkEvents } from "../../../lib/sessions/write/validate.ts";
import { note, range } from "../../support/events.ts";

const mapOf = (count, value) => Object.fromEntries(range(count).map((n) => [`k${n}`, value]));
const [map, list] = [mapOf(20_000, 1), Array(20_000).fill(1)];

afterEach(() => vi.restoreAllMocks());

it.each([
  ["labels", "run_start", mapOf(250_000, 1)],
  ["checks", "run_start", { forbid: list }],
  ["controls", "run_start", list],
  ["links", "run_end", [map]],
  ["changes", "run_end", { source: "git", files: list }],
  ["paths", "tool_call", list],
  ["models", "usage", map],
])("rejects very many bad %s before the schema sees them, and keeps the next event", (field, type, value) => {
  const parse = vi.spyOn(inputEvent, "safeParse");
  const { events, rejected } = checkEvents([{ type, [field]: value }, note("next")]);
  expect(rejected).toMatchObject([{ index: 0, code: "invalid_event", message: expect.stringMatching(`^${field}: `) }]);
  expect([events.length, parse.mock.calls.length]).toEqual([1, 1]);
});

it("refuses a request that spreads as many over its events", () => {
  const event = { type: "run_end", status: "failed", changes: { source: "git", more: list.slice(0, 9_000) } };
  expect(() => checkEvents(Array(30).fill(event))).toThrow(/Split it/);
});

it("takes any number of good labels, and arguments of any width", () => {
  const events = [
    { type: "run_start", labels: mapOf(20_000, "v") },
    { type: "tool_call", callId: "c", args: list, unknown: list },
  ];
  expect(checkEvents(events).rejected).toEqual([]);
});
