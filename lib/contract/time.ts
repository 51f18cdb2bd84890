import * as z from "zod";

/** A time as the service writes it. */
export const timestamp = z.string().meta({ format: "date-time" });

export const DAY_MS = 86_400_000;

/** The years 0000 to 9999, whose ISO forms sort as text. */
export const EARLIEST_TIME = -62_167_219_200_000;
export const LATEST_TIME = 253_402_300_799_999;

export const iso = (epochMs: number): string => new Date(epochMs).toISOString();
