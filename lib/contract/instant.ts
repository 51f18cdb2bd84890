import * as z from "zod";
import { EARLIEST_TIME, LATEST_TIME } from "./time.ts";

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** Epoch milliseconds, or NaN. A time with no zone is UTC, whatever the machine's zone is. */
function parseInstant(value: string | number): number {
  if (typeof value === "number") return value >= 0 ? Math.floor(value) : Number.NaN;
  const [, day, time = "00:00", zone = "Z"] = TIMESTAMP.exec(value) ?? [];
  // Date.parse would roll 30 February over into March.
  if (!day || new Date(day).getUTCDate() !== Number(day.slice(8))) return Number.NaN;
  return Date.parse(`${day}T${time}${zone.length === 3 ? `${zone}:00` : zone}`);
}

const EXPECTED = "expected ISO 8601, epoch milliseconds or YYYY-MM-DD HH:MM:SS";

/** As seconds, these are the years 2008 to 2128. As milliseconds, they are a few weeks of 1970. */
const looksLikeSeconds = (epoch: number): boolean => epoch >= 1.2e9 && epoch < 5e9;

/** A time as producers may write it, read as epoch milliseconds. */
export const instant = z
  .union([z.string(), z.number()], { error: EXPECTED })
  .transform(parseInstant)
  .pipe(
    z
      .number({ error: EXPECTED })
      .refine((ms) => ms >= EARLIEST_TIME && ms <= LATEST_TIME, "expected a time in the years 0000 to 9999")
      .refine((ms) => !looksLikeSeconds(ms), "this looks like epoch seconds; send milliseconds"),
  );
