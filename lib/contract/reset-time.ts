import { MAX_NOTE_CHARS } from "./limits.ts";

const DAY_MS = 86_400_000;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const CUE = String.raw`(?:resets?|regain access|try again|retry|available again|until)\b[^\d\n]{0,30}?`;
/** In a provider's JSON, or after a bar as older versions of Claude Code put it. */
const EPOCH = /(?:resets?_?at\\*"\s*:\s*|limit reached\|)(\d{13}|\d{10})\b/i;
/** `2027-01-01 at 00:00 UTC`, or ISO 8601 with a zone. */
const NUMERIC = new RegExp(
  String.raw`${CUE}(\d{4}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z\b|(?:UTC|GMT)\b(?![+-])|[+-]\d\d:?\d\d)`,
  "i",
);
/** `Jan 5, 3:30pm (Europe/Paris)`, with or without a year. */
const WORDED = new RegExp(
  String.raw`${CUE}\b(${MONTHS.join("|")})[a-z]* (\d\d?)(?:st|nd|rd|th)?(?:, (\d{4}))?(?:,| at)? (\d\d?)(?::(\d\d))? ?([ap]m) \(([\w/+-]+)\)`,
  "i",
);

/** How far a zone is ahead of UTC at an instant. NaN for a name that is no zone. */
function offsetMs(timeZone: string, at: number): number {
  try {
    const name = new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" }).format(at);
    return -Date.parse(`1970-01-01T00:00${/GMT([+-]\d\d:\d\d)/.exec(name)?.[1] ?? "Z"}`);
  } catch {
    return Number.NaN;
  }
}

function wordedTime([, month = "", day, year, hour, minute, half = "", zone = ""]: string[], saidAt: number): number {
  const hours = (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0);
  const inYear = (each: number): number =>
    Date.UTC(each, MONTHS.indexOf(month.toLowerCase()), Number(day), hours, Number(minute ?? 0));
  // With no year, it is the next such date.
  const from = new Date(saidAt - DAY_MS).getUTCFullYear();
  const clock = inYear(year ? Number(year) : from + (inYear(from) < saidAt - DAY_MS ? 1 : 0));
  return clock - offsetMs(zone, clock - offsetMs(zone, clock));
}

/**
 * When an error's text says that a limit resets, if it states an instant. A time with no zone is none, and nor is one
 * with no date, since a weekly limit is worded like a daily one.
 */
export function resetTimeIn(message: string, saidAt = Date.now()): number | undefined {
  const start = message.slice(0, MAX_NOTE_CHARS);
  const epoch = EPOCH.exec(start)?.[1];
  if (epoch) return Number(epoch.padEnd(13, "0"));
  const [, date, time, zone = ""] = NUMERIC.exec(start) ?? [];
  const worded = WORDED.exec(start);
  const at = date
    ? Date.parse(`${date}T${time}${/^[+-]/.test(zone) ? zone : "Z"}`)
    : worded && wordedTime(worded, saidAt);
  return at && at > 0 && at < Date.UTC(10_000, 0) ? at : undefined;
}
