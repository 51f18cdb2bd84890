import { expect, it } from "vitest";
import { resetTimeIn } from "../../../lib/contract/reset-time.ts";

it.each([
  ["API Error: 400 You will regain access on 2027-01-01 at 00:00 UTC.", "2027-01-01T00:00Z"],
  ["Your quota will reset at 2027-01-02T03:04:05+02:00.", "2027-01-02T01:04:05Z"],
  ['429 {"error":{"type":"usage_limit_reached","resets_at":1800000000}}', "2027-01-15T08:00Z"],
  ["Claude AI usage limit reached|1800000000", "2027-01-15T08:00Z"],
  ["You've hit your weekly limit · resets Jan 5, 3pm (Europe/Paris)", "2027-01-05T14:00Z"],
  ["You've hit your weekly limit · resets Dec 31 at 12:30am (UTC)", "2026-12-31T00:30Z"],
  ["You've hit your limit · resets Jul 4, 2027, 9am (America/New_York)", "2027-07-04T13:00Z"],
  ["You've hit your limit · resets Jan 5, 3pm (Nowhere/Land)", undefined],
  ["You've hit your session limit · resets 11:50am (UTC)", undefined],
  ["Try again at Jan 5th, 2027 1:00 PM.", undefined],
  ["Try again at 2027-01-01 00:00 UTC+8", undefined],
  ["You will regain access on 2027-13-45 at 00:00 UTC.", undefined],
  ["The request failed at 2026-12-30T07:00:00Z", undefined],
])("reads the reset time in %j as %s", (message, expected) => {
  expect(resetTimeIn(message, Date.parse("2026-12-30T07:00Z"))).toBe(expected && Date.parse(expected));
});
